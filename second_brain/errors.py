"""Failures that a person can act on."""


class UserError(Exception):
    """A failure whose message is shown as it is. It names the cause and the next step."""


class TooNew(UserError):
    """The store was written by a later release, so trying again will not help."""


class Conflict(UserError):
    """A file is no longer what a change expected, so nothing was written."""
