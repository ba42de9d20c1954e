"""`sb import host`: proposes other tools' instruction files and notes as a dream.

`sources.py` finds and reads the files, `sections.py` splits them, and `proposal.py` makes the
dream.
"""
