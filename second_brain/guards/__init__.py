"""Checks on the agent's tool calls."""
