"""Learning from conversations: from archived turns to proposed changes."""
