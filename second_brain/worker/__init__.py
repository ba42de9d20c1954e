"""The background worker. `drain.py` is its loop, and `jobs.py` has its scheduled upkeep."""
