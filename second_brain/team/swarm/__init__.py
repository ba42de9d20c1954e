"""`sb swarm`: several agents try to make the same tests pass, and share their failed attempts.

`starting.py` creates a run, `rounds.py` carries it out, and `outcome.py` delivers the result.
"""
