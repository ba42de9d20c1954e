"""Claims: facts about a repository, drawn from the code map, git and other files.

Each provider extracts some kinds of claim, and `providers.BUILT_IN` lists them. `compiler` runs the
providers and caches what they find.
"""
