"""One event on its way to a reply."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from second_brain.hooks import trouble
from second_brain.memory import Memory
from second_brain.settings import Settings
from second_brain.text import clean


class Hook:
    def __init__(
        self, event: str, payload: Mapping[str, Any], settings: Settings, warm: bool
    ) -> None:
        self.event, self.payload, self.settings, self.warm = event, payload, settings, warm
        self.session = clean(self.text("session_id"))[:200]
        self.context: list[str] = []  # For the model.
        self.banners: list[str] = []  # For the person.
        self.decision: dict[str, Any] = {}
        self.block = ""  # At Stop, why the agent should go on.

    def text(self, key: str) -> str:
        value = self.payload.get(key)
        return value if isinstance(value, str) else ""

    def given(self, *keys: str) -> str:
        """The first of these that the tool was called with."""
        arguments = self.payload.get("tool_input")
        values = map(arguments.get, keys) if isinstance(arguments, dict) else ()
        return next((value for value in values if value and isinstance(value, str)), "")

    @property
    def listener(self) -> str:
        """Whose context a tool's event is in. A subagent has one of its own."""
        return " ".join(filter(None, [self.session, clean(self.text("agent_id"))[:80]]))

    def decide(self, decision: str, reason: str) -> None:
        """A denial stands over a question. Two questions are put as one, so a yes saw both."""
        if decision and self.decision.get("permissionDecision") != "deny":
            earlier = self.decision.get("permissionDecisionReason", "") * (decision == "ask")
            reason = f"{earlier}\n{reason}".strip()
            self.decision = {"permissionDecision": decision, "permissionDecisionReason": reason}

    @contextmanager
    def step(self) -> Iterator[None]:
        """A step that fails is logged, and the reply goes out with what the others gave."""
        try:
            yield
        except Exception as error:  # noqa: BLE001 - nothing may break a session.
            self.banners.append(trouble.report(self.settings.home, self.event, error))

    def reply(self) -> dict[str, Any]:
        reply: dict[str, Any] = {"decision": "block", "reason": self.block} if self.block else {}
        specific = dict(self.decision)
        if context := "\n\n".join(filter(None, self.context)):
            specific["additionalContext"] = context
        if specific:
            reply["hookSpecificOutput"] = {"hookEventName": self.event, **specific}
        if banners := [f"Second Brain: {line}" for line in dict.fromkeys(self.banners) if line]:
            reply["systemMessage"] = "\n".join(banners)
        return reply


Step = Callable[[Hook, Memory], None]
