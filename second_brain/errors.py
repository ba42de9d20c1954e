"""Failures that a person can act on."""


class UserError(Exception):
    """The message names the cause and the next step, and is shown as it is."""


class TooNew(UserError):
    """The stored data is a later version's, and no retry will change that."""


class Conflict(UserError):
    """A file is no longer what a change expected, so nothing was written."""
