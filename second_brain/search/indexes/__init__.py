"""The three indexes, each kept in step with what it indexes."""
