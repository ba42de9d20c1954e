"""Attempts: claiming an approach to a task, recording its result, and learning from it."""
