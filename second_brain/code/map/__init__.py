"""The code map: a checkout's symbols and calls, kept in SQLite. `codemap.CodeMap` opens it."""
