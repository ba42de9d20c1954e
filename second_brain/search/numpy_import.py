"""numpy, imported without its pool of threads.

Starting the pool more than doubles the import's time, and its threads spin on the person's cores.
Our products of a matrix and one vector are limited by memory, and gain little from it.
"""

import os

_chosen = "OPENBLAS_NUM_THREADS" in os.environ
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np  # noqa: E402

if not _chosen:
    del os.environ["OPENBLAS_NUM_THREADS"]  # Programs that we start should not inherit it.

__all__ = ["np"]
