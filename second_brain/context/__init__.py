"""What a session is given, and when."""
