"""Learning from conversations: from archived turns to proposed changes.

Start at `pipeline.py`, which runs the other modules in order.
"""
