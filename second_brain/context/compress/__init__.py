"""Shorten long command output before the model reads it."""
