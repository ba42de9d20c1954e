"""Deep review. Subagents of the person's session do the reviewing, and this package the rest.

`planning.py` reads the change (`targets.py`, `diffs.py`), splits it (`units.py`) and writes a brief
for each reviewer (`briefs.py`). `progress.py` hands out the jobs. `folder.py` stores the answers,
and `findings.py` turns them into a report.
"""
