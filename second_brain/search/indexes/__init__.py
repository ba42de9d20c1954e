"""The indexes of pages, of conversations, and of skills and agents."""
