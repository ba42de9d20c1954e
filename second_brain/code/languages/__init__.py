"""What the code map knows about each programming language.

The languages are listed in one table, `PARSED_LANGUAGES` in `table.py`. To add one:

1. Declare its tree-sitter grammar in `pyproject.toml`, and run `scripts/lock`.
2. Write its query, `NAME.scm`, with the capture names that `parsing.reader` lists.
3. Subclass `base.Language`. `outlined.py` has short classes that only list definitions, and
   `go.py` a full one that also resolves imports and calls.
4. Add a row to the table, and take its extensions out of `UNPARSED_LANGUAGES` below it.

Finding a language's HTTP routes is separate and optional: see `claims.routes`.
"""
