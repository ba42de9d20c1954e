"""Setting up, and seeing whether everything works."""
