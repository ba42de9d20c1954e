"""The product measuring itself, on its user's own work."""
