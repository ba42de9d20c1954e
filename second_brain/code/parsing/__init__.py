"""Turning source files into facts, for any language.

`reader` records what one file defines and uses. `resolver` then follows those uses across files.
"""
