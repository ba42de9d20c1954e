"""How sure a measured difference is."""

import random
from collections.abc import Sequence
from statistics import fmean

RESAMPLES = 2000


def paired(ours: Sequence[float], theirs: Sequence[float]) -> tuple[float, float]:
    """The 95% bootstrap interval of the mean difference, case by case. Seeded, so repeatable."""
    gains, chance = [a - b for a, b in zip(ours, theirs, strict=True)], random.Random(0)
    means = sorted(fmean(chance.choices(gains, k=len(gains))) for _ in range(RESAMPLES))
    return means[RESAMPLES // 40], means[-1 - RESAMPLES // 40]
