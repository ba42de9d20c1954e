"""What is kept: Markdown files, the journal and the state database."""
