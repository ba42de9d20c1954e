"""The route for an API key: the `anthropic` SDK, with structured output and no tools."""

import json
from collections.abc import Mapping

import anthropic

from second_brain.llm.base import TIMEOUT_SECONDS, Refused, Reply, Request, Unreachable

NEVER_SENT = ("ConnectError", "ProxyError", "UnsupportedProtocol", "LocalProtocolError")


def call(request: Request, environ: Mapping[str, str]) -> Reply:
    key, url = (environ.get(f"ANTHROPIC_{name}") for name in ("API_KEY", "BASE_URL"))
    schema = anthropic.transform_schema(request.schema)
    try:
        # The worker backs off and retries by itself, within the budget.
        with anthropic.Anthropic(
            api_key=key, base_url=url, timeout=TIMEOUT_SECONDS, max_retries=0
        ) as client:
            message = client.messages.create(
                model=request.model,
                max_tokens=request.max_tokens,
                system=request.system,
                messages=[{"role": "user", "content": request.data}],
                output_config={"format": {"type": "json_schema", "schema": schema}},
            )
    except anthropic.APITimeoutError:
        raise Unreachable("The API did not answer in time.", is_free=False) from None
    except anthropic.APIConnectionError as error:
        # A connection that broke after the request went out may have been billed.
        was_sent = type(error.__cause__).__name__ not in NEVER_SENT
        raise Unreachable("The API could not be reached.", is_free=not was_sent) from None
    except anthropic.APIError as error:
        raise _explain(getattr(error, "status_code", None), request.model) from None
    # The SDK hands on whatever came with a 200, such as a proxy's page for signing in.
    if not getattr(message, "usage", None):
        raise Unreachable("What answered is not the API; check ANTHROPIC_BASE_URL and any proxy.")
    said = "".join(block.text for block in message.content or () if block.type == "text")
    try:
        answer = json.loads(said)
    except (ValueError, RecursionError):
        answer = None
    return Reply(answer, message.usage.input_tokens, message.usage.output_tokens)


def _explain(status: int | None, model: str) -> Unreachable:
    if status in (401, 403):
        return Refused(f"The API refused the key ({status}); check ANTHROPIC_API_KEY.")
    if status == 404:
        return Refused(f"The API does not know {model}; choose another with `sb config`.")
    return Unreachable(f"The API answered {status}." if status else "The API could not be reached.")
