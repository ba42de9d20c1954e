"""Comparing a stored time with the present, when either may have come from a wrong clock.

A time that lies in the future was stored by a clock that was ahead, or is read by one that is
behind. Either way, nothing waits for it. `store.clock_jumps` guards what is deleted by age.
"""

DAY = 86400
# Another process may store a time just after this one has read the clock.
SLACK_SECONDS = 300


def age(then: float, now: float) -> float:
    """Seconds since `then`. A time in the future counts as longer ago than any limit."""
    return max(0.0, now - then) if then <= now + SLACK_SECONDS else float("inf")


def is_pending(until: float, now: float, longest: float) -> bool:
    """Whether a wait that was set to last at most `longest` seconds is still running."""
    return now < until <= now + longest + SLACK_SECONDS
