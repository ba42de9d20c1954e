"""The request, the reply and the errors that both routes to a model have in common."""

import re
from typing import Any, Final, NamedTuple

from second_brain.errors import UserError

TIMEOUT_SECONDS = 120
# Thinking shares the token limit with the answer, and our questions are plain ones.
EFFORT: Final = "low"
CUT = ("max_tokens", "model_context_window_exceeded")
# Patterns for an error's message. Providers report both kinds as a 400, so the status cannot tell.
ABOUT_CONTENT = r"content filter|output blocked|(?:prompt|input) is too long|request too large"
ABOUT_SETUP = (
    r"organi[sz]ation|account|workspace|billing|subscription|api.key|credential|terms of|countr"
    r"|region|throughput|deployment|model (?:id|name)|\bmodel:|(?:invalid|unknown|no such) model"
    r"|model\b.{0,80}\b(?:not (?:exist|found|available|support)|retired|deprecated)"
)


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
    stop_reason: str = ""


class Unreachable(UserError):
    """The call did not go through, and may later. `is_free` if it is known to cost nothing."""

    def __init__(self, message: str, *, is_free: bool = True, retry_after: float = 0) -> None:
        super().__init__(message)
        self.is_free, self.retry_after = is_free, retry_after


class ModelRefused(Unreachable):
    """The call will not go through until the person does something."""


class NoCredit(ModelRefused):
    """The account cannot pay."""


class Unanswered(UserError):
    """This request gave nothing to use, and another may."""


class Cut(Unanswered):
    """The model reached its token limit. It may answer a smaller request."""


class Declined(Unanswered):
    """The model's safeguards refused something in the request."""


class Rejected(Unanswered):
    """The service turned this request down. `is_free` if no model had begun to answer it."""

    def __init__(self, message: str, *, is_free: bool) -> None:
        super().__init__(message)
        self.is_free = is_free


class BadAnswer(Unanswered):
    """The model answered, and not in the shape that was asked for."""


class OverBudget(UserError):
    pass


def billing_failure(status: object, said: str) -> ModelRefused | None:
    """Recognize a billing error by its message. Its status, 400 or 429, is that of
    other errors too.
    """
    if status == 402 or "credit balance" in said.lower():
        return NoCredit(f"The account cannot pay ({said}); add credit, then run `sb auth doctor`.")
    if "api usage limits" in said.lower() or "spend limit" in said.lower():
        return ModelRefused(f"The account has reached its spend limit ({said}).")
    return None


def request_failure(status: object, said: str) -> Rejected | ModelRefused | None:
    """Recognize an error that retrying will not fix. One in mid-answer may have no status."""
    is_about_content = status == 413 or re.search(ABOUT_CONTENT, said, re.IGNORECASE)
    if not is_about_content and status not in (400, 422):
        return None
    if not is_about_content and re.search(ABOUT_SETUP, said, re.IGNORECASE):
        return ModelRefused(
            f"The account or the model cannot be used ({said}); see `sb auth status`."
        )
    is_free = "output blocked" not in said.lower()
    return Rejected(f"The service turned the request down ({said}).", is_free=is_free)
