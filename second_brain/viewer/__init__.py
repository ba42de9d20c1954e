"""`sb ui`: memory in a browser, for as long as the command runs."""
