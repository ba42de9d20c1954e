"""Measures how much Second Brain helps, on its user's own work.

- `retrieval.py` replays recorded searches.
- `code.py` tests the code pack against past commits.
- `uplift.py` has an agent do the same tasks with memory and without.
- `trial.py` withholds memory from half of the real sessions. `trials.py` has its tables.
"""
