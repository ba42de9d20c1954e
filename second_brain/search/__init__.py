"""Searching notes and conversations: the indexes, the ranking, and the test of relevance."""
