"""Bringing in what was said and written elsewhere."""
