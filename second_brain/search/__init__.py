"""The index, and the one ranking function."""
