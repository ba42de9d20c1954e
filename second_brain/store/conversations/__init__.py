"""Conversations: reading the client's transcripts, and keeping a redacted archive of them."""
