"""Work in hand and work done: a session's task, attempts at a problem, and what they taught."""
