"""`sb share`: a project's pages, shared with a team as files in its repository.

`outgoing.py` writes the files, and `incoming.py` turns a teammate's files into a dream.
`sync_state.py` remembers which page belongs to which file.
"""
