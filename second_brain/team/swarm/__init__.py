"""Parallel debugging: workers try, the tests decide, and dead ends are shared."""
