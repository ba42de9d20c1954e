"""Storage: the Markdown files, the journal, the conversation archive and `state.db`."""
