"""The route for an API key: the `anthropic` SDK, with structured output and no tools."""

import json
from collections.abc import Mapping

import anthropic
from anthropic.types import Message, OutputConfigParam

from second_brain.llm import models
from second_brain.llm.base import (
    EFFORT,
    TIMEOUT_SECONDS,
    ModelRefused,
    Rejected,
    Reply,
    Request,
    Unreachable,
    billing_failure,
    request_failure,
)
from second_brain.redact import scrub_line

NEVER_SENT = ("ConnectError", "ProxyError", "UnsupportedProtocol", "LocalProtocolError")


def call(request: Request, environ: Mapping[str, str]) -> Reply:
    key, url = (environ.get(f"ANTHROPIC_{name}") for name in ("API_KEY", "BASE_URL"))
    try:
        # The worker backs off and retries by itself, within the budget.
        with anthropic.Anthropic(
            api_key=key, base_url=url, timeout=TIMEOUT_SECONDS, max_retries=0
        ) as client:
            try:
                message = _create(client, request, with_effort=models.thinks(request.model))
            except anthropic.BadRequestError as error:
                # A name that we do not know may be that of a model with no such parameter.
                if "effort" not in error.message:
                    raise
                message = _create(client, request, with_effort=False)
    except anthropic.APITimeoutError:
        raise Unreachable("The API did not answer in time.", is_free=False) from None
    except anthropic.APIConnectionError as error:
        # A connection that broke after the request went out may have been billed.
        was_sent = type(error.__cause__).__name__ not in NEVER_SENT
        raise Unreachable("The API could not be reached.", is_free=not was_sent) from None
    except anthropic.APIError as error:
        raise _explain(error, request.model) from None
    # The SDK hands on whatever came with a 200, such as a proxy's page for signing in.
    if not getattr(message, "usage", None):
        raise Unreachable("What answered is not the API; check ANTHROPIC_BASE_URL and any proxy.")
    said = "".join(block.text for block in message.content or () if block.type == "text")
    try:
        answer = json.loads(said)
    except (ValueError, RecursionError):
        answer = None
    used = message.usage
    return Reply(answer, used.input_tokens, used.output_tokens, 0, message.stop_reason or "")


def _create(client: anthropic.Anthropic, request: Request, *, with_effort: bool) -> Message:
    schema = anthropic.transform_schema(request.schema)
    config: OutputConfigParam = {"format": {"type": "json_schema", "schema": schema}}
    if with_effort:
        config["effort"] = EFFORT
    return client.messages.create(
        model=request.model,
        max_tokens=request.max_tokens,
        system=request.system,
        messages=[{"role": "user", "content": request.data}],
        output_config=config,
    )


def _explain(error: anthropic.APIError, model: str) -> Unreachable | Rejected:
    if not isinstance(error, anthropic.APIStatusError):
        return Unreachable("The API could not be reached.")
    details = error.body.get("error") if isinstance(error.body, dict) else None
    message = details.get("message") if isinstance(details, dict) else None
    status, said = error.status_code, scrub_line(str(message or error.message), 300).rstrip(".")
    if failure := billing_failure(status, said):
        return failure
    if status in (401, 403):
        return ModelRefused(f"The API refused the key ({status}: {said}); check ANTHROPIC_API_KEY.")
    if status == 404:
        return ModelRefused(
            f"The API does not know {model} ({said}); choose another with `sb config`."
        )
    if lasting := request_failure(status, said):
        return lasting
    wait = error.response.headers.get("retry-after", "")
    seconds = float(wait) if wait.replace(".", "", 1).isdecimal() else 0
    advice = f" It asks for a wait of {seconds:g} s." if seconds else ""
    return Unreachable(f"The API answered {status}: {said}.{advice}", retry_after=seconds)
