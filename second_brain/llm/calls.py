"""Asking a model for an answer of a given shape. It has no tools, and every call is paid for."""

import json
import sqlite3
from typing import TYPE_CHECKING, TypeVar

from second_brain.errors import Problem
from second_brain.llm import spend
from second_brain.redact import redact
from second_brain.settings import Settings

if TYPE_CHECKING:
    from pydantic import BaseModel

Shape = TypeVar("Shape", bound="BaseModel")
MAX_OUTPUT_TOKENS = 2000
TIMEOUT_SECONDS = 90


class Unreachable(Problem):
    """The call did not go through, and may later."""


class Refused(Unreachable):
    """The call will not go through until the person does something."""


class BadAnswer(Problem):
    """The model answered, and not in the shape that was asked for."""


def why_not(settings: Settings) -> str:
    """Why no model is called. Empty when one is."""
    if settings.llm in ("off", "claude"):
        return f"llm is {settings.llm}"
    return "" if settings.environ.get("ANTHROPIC_API_KEY") else "ANTHROPIC_API_KEY is not set"


def ask(
    db: sqlite3.Connection,
    settings: Settings,
    now: float,
    system: str,
    data: str,
    shape: type[Shape],
    *,
    purpose: str,
) -> Shape:
    model, data = settings.model_fast, redact(data)
    # No tokenizer is at hand. Two bytes a token is more than real text takes.
    most_in = len((system + data + json.dumps(shape.model_json_schema())).encode()) // 2
    booking = spend.reserve(
        db, model, most_in, MAX_OUTPUT_TOKENS, settings.daily_budget, now, purpose
    )

    import anthropic
    from pydantic import ValidationError

    key, url = (settings.environ.get(f"ANTHROPIC_{name}") for name in ("API_KEY", "BASE_URL"))
    try:
        # The worker backs off and retries by itself, within the budget.
        with anthropic.Anthropic(
            api_key=key, base_url=url, timeout=TIMEOUT_SECONDS, max_retries=0
        ) as client:
            reply = client.messages.parse(
                model=model,
                max_tokens=MAX_OUTPUT_TOKENS,
                system=system,
                messages=[{"role": "user", "content": data}],
                output_format=shape,
            )
    except ValidationError:
        raise BadAnswer(f"{model} did not answer in the form that was asked for.") from None
    except anthropic.APIError as error:
        if not isinstance(error, anthropic.APITimeoutError):
            spend.settle(db, booking, model, 0, 0)
        raise _explain(getattr(error, "status_code", None), model) from None
    spend.settle(db, booking, model, reply.usage.input_tokens, reply.usage.output_tokens)
    if reply.parsed_output is None:
        raise BadAnswer(f"{model} gave no answer.")
    return reply.parsed_output


def _explain(status: int | None, model: str) -> Unreachable:
    kept = "The conversations stay queued."
    if status in (401, 403):
        return Refused(f"The API refused the key ({status}); check ANTHROPIC_API_KEY. {kept}")
    if status == 404:
        return Refused(f"The API does not know {model}; `sb config set model_fast NAME`. {kept}")
    cause = f"answered {status}" if status else "could not be reached"
    return Unreachable(f"The API {cause}; it will be tried again. {kept}")
