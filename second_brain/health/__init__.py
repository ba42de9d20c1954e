"""Commands that set Second Brain up, upgrade or remove it, and check that it works."""
