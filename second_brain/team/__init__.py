"""Agents that work together: the swarm, the team and deep review."""
