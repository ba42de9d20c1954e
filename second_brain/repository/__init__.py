"""Questions about the code, answered from the map, git and the wiki together."""
