"""The Markdown files that notes are stored in: wiki pages and the hot tier."""
