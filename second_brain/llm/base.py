"""What both routes to a model take, give and raise."""

from typing import Any, NamedTuple

from second_brain.errors import Problem

TIMEOUT_SECONDS = 120


class Request(NamedTuple):
    model: str
    system: str
    data: str
    schema: dict[str, Any]
    max_tokens: int
    max_dollars: float


class Reply(NamedTuple):
    answer: object  # Parsed JSON, not yet checked. None if there was none.
    tokens_in: int  # 0 if it is not known.
    tokens_out: int
    dollars: float = 0  # What the client reports. It knows which model an alias stood for.


class Unreachable(Problem):
    """The call did not go through, and may later. `is_free` if it is known to cost nothing."""

    def __init__(self, message: str, *, is_free: bool = True) -> None:
        super().__init__(message)
        self.is_free = is_free


class Refused(Unreachable):
    """The call will not go through until the person does something."""


class BadAnswer(Problem):
    """The model answered, and not in the shape that was asked for."""


class OverBudget(Problem):
    pass
