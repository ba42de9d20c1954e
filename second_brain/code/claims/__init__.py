"""The repository's brain: claims that providers compile from the code map, git and other files."""
