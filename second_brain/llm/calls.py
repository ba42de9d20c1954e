"""The one way to ask a model: a tier, some data, and the answer's shape. Every call is capped."""

import json
import sqlite3
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeVar

from second_brain.llm import spend
from second_brain.llm.base import BadAnswer, Refused, Request, Unreachable
from second_brain.redact import scrub_fields
from second_brain.settings import Settings

if TYPE_CHECKING:
    from pydantic import BaseModel

Shape = TypeVar("Shape", bound="BaseModel")
Tier = Literal["fast", "balanced", "deep"]
# The client knows the current model of each family for whichever provider it is set up with.
ALIASES: dict[Tier, str] = {"fast": "haiku", "balanced": "sonnet", "deep": "opus"}
MAX_OUTPUT_TOKENS = 2000
BYTES_PER_TOKEN = 2  # No tokenizer is at hand, and real text takes fewer tokens than this says.


class Question(NamedTuple):
    purpose: str
    tier: Tier
    system: str
    data: str  # JSON.
    max_tokens: int = MAX_OUTPUT_TOKENS  # Of the answer.


def route(settings: Settings) -> str:
    """api, claude, or nothing. A key comes first, as it does in the client."""
    from second_brain.llm import quarantine

    if settings.llm in ("auto", "api") and settings.environ.get("ANTHROPIC_API_KEY"):
        return "api"
    if settings.llm in ("auto", "claude") and quarantine.program(settings.environ):
        return "claude"
    return ""


def why_not(settings: Settings) -> str:
    """Why no model is called. Empty when one is."""
    key, client = "ANTHROPIC_API_KEY is not set", "claude is not on PATH"
    reasons = {"off": "llm is off", "api": key, "claude": client, "auto": f"{key}, and {client}"}
    return "" if route(settings) else reasons[settings.llm]


def model_for(settings: Settings, tier: Tier, via: str) -> str:
    name, source = settings.values[f"model_{tier}"]
    return ALIASES[tier] if via == "claude" and source == "default" else name


def room(
    settings: Settings,
    tier: Tier,
    max_tokens: int = MAX_OUTPUT_TOKENS,
    spent: spend.Spent | None = None,
) -> int:
    """How many bytes of instructions and data one call may carry, after what is `spent` today."""
    via, spent = route(settings), spent or spend.Spent(0, 0, 0)
    model, (turns, overhead) = model_for(settings, tier, via), _costs(via)
    dollars = min(settings.call_budget, settings.daily_budget - spent.dollars) / turns
    tokens = min(settings.call_tokens, settings.daily_tokens - spent.tokens) / turns - max_tokens
    affordable = (dollars - spend.price(model, 0, max_tokens)) / spend.price(model, 1, 0)
    return int((min(tokens, affordable) - overhead) * BYTES_PER_TOKEN)


def _costs(via: str) -> tuple[int, int]:
    """How many turns a call may take by this route, and the tokens that it adds to each."""
    from second_brain.llm import quarantine

    return (quarantine.TURNS, quarantine.OVERHEAD_TOKENS) if via == "claude" else (1, 0)


def ask(
    db: sqlite3.Connection,
    settings: Settings,
    now: float,
    question: Question,
    shape: type[Shape],
    via: str = "",
) -> Shape:
    from pydantic import ValidationError

    if not (via := via or route(settings)):
        raise Refused(f"No model can be called: {why_not(settings)}. See `sb auth status`.")
    model, schema = model_for(settings, question.tier, via), shape.model_json_schema()
    request = Request(
        model,
        question.system,
        json.dumps(
            scrub_fields(json.loads(question.data)), ensure_ascii=False, separators=(",", ":")
        ),
        schema,
        question.max_tokens,
        settings.call_budget,
    )
    turns, overhead = _costs(via)
    size = len((request.system + request.data + json.dumps(schema)).encode())
    worst = (turns * (size // BYTES_PER_TOKEN + overhead), turns * question.max_tokens)
    booking = spend.reserve(db, settings, now, question.purpose, model, *worst)
    try:
        if via == "api":
            from second_brain.llm.api import call
        else:
            from second_brain.llm.quarantine import call
        reply = call(request, settings.environ)
    except Unreachable as failure:
        if failure.is_free:
            spend.settle(db, booking, model, 0, 0)
        raise
    if reply.tokens_in:  # Otherwise the worst case stays booked.
        spend.settle(db, booking, model, reply.tokens_in, reply.tokens_out, reply.dollars)
    try:
        return shape.model_validate(reply.answer)
    except ValidationError:
        raise BadAnswer(f"{model} did not answer in the form that was asked for.") from None
