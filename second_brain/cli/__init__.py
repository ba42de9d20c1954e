"""The `sb` command: parse, one call, render."""
