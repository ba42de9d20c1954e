"""Imports from other tools, and shares pages through a repository.

- `instructions/` is `sb import host`: instruction files such as CLAUDE.md.
- `transcripts.py` and `history.py` are `sb import transcripts`: past conversations.
- `pages/` is `sb share`.

To add a source to import:

- For another tool's instruction files, add their names to `NAMES` or `RULES` in
  `instructions/sources.py`. Nothing else needs to change.
- For another format of conversation, teach `store/conversations/transcript.py` to read it as turns,
  and `transcripts.py` to find its files.
- For any other source, add a module here that builds `Change`s, passes them through
  `Memory.apply_trust_policy`, and puts them in a dream for review, as `instructions/proposal.py`
  does. Add its command to the `import` group in `cli/recall.py`.
"""
