"""Failures that a person can act on."""


class Problem(Exception):
    """The message names the cause and the next step, and is shown as it is."""


class TooNew(Problem):
    """The stored data is a later version's, and no retry will change that."""


class Conflict(Problem):
    """A file is no longer what a change expected, so nothing was written."""
