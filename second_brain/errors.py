"""Failures that a person can act on."""


class Problem(Exception):
    """The message names the cause and the next step, and is shown as it is."""


class Conflict(Problem):
    """A file is no longer what a change expected, so nothing was written."""
