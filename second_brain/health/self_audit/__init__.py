"""`sb doubt`, the self-audit: probes that try to break the installed plugin's promises.

A probe is a function in `safety.py`, `memory.py` or `surface.py`, and is listed in `layers.py`. It
runs in a scratch home. A broken promise is filed in memory as a finding (`findings.py`).
"""
