"""`Hook` holds one event's payload, and collects the reply that the steps of its handler build."""

import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from second_brain import log
from second_brain.errors import UserError
from second_brain.given import Item
from second_brain.hooks import report_failure
from second_brain.memory import Memory
from second_brain.records import BACKGROUND_TOOLS
from second_brain.settings import OTHER_MARKS, Settings
from second_brain.text import clean, session_id

if TYPE_CHECKING:
    from second_brain.clients.base import Client

AGENT_SHELL = "SECOND_BRAIN_AGENT_SHELL"
CANNOT_ASK = (
    "This needs the person's yes, and they cannot be asked from here, so it was stopped. Tell "
    "them: if they want it, they can do it themselves in a terminal."
)


class Hook:
    def __init__(
        self,
        event: str,
        payload: Mapping[str, Any],
        settings: Settings,
        warm: bool,
        client: "Client | None" = None,
    ) -> None:
        self.client = client  # None for Claude Code, which alone can ask the person about a call.
        self.event, self.payload, self.settings, self.warm = event, payload, settings, warm
        self.session = session_id(self.text("session_id"))
        self.context: list[str] = []  # Text that is added to the model's context.
        self.other_texts: list[str] = []  # Text that reaches the model as a refusal's reason.
        self.items: dict[str, Sequence[Item]] = {}  # For each of those texts, what is in it.
        self.banners: list[str] = []  # Lines that are shown to the person.
        self.decision: dict[str, Any] = {}
        self.rules: list[str] = []  # The rules behind the decision, for the audit log.
        self.failures: list[Exception] = []
        self.outage: Exception | None = None  # Why `state.db` could not be used.
        self.block = ""  # At Stop, why the agent should go on.

    def text(self, key: str) -> str:
        """Return a string field of the payload, or an empty string."""
        value = self.payload.get(key)
        return value if isinstance(value, str) else ""

    def given(self, *keys: str) -> str:
        """Return the first of these arguments of the tool call that is a non-empty string."""
        arguments = self.payload.get("tool_input")
        values = map(arguments.get, keys) if isinstance(arguments, dict) else ()
        return next((value for value in values if value and isinstance(value, str)), "")

    @property
    def context_id(self) -> str:
        """Identifies the context window that an event is in. A subagent has its own."""
        return " ".join(filter(None, [self.session, clean(self.text("agent_id"))[:80]]))

    @property
    def is_by_agent(self) -> bool:
        """Whether an agent started the client, so that no prompt is the person's."""
        marks = {AGENT_SHELL, *OTHER_MARKS} - {self.client.own_mark if self.client else ""}
        return any(map(self.settings.environ.get, marks))

    @property
    def is_background(self) -> bool:
        """Whether the tool's command is still running, so that it has no result yet."""
        given, response = self.payload.get("tool_input"), self.payload.get("tool_response")
        return bool(
            self.text("tool_name") in BACKGROUND_TOOLS
            or (isinstance(given, dict) and given.get("run_in_background"))
            or (isinstance(response, dict) and response.get("backgroundTaskId"))
        )

    @property
    def output(self) -> str:
        """What a command printed. The client gives that of a failed one as its error."""
        response = self.payload.get("tool_response")
        if not isinstance(response, dict):
            return self.text("error") or self.text("tool_response")
        printed = (str(response.get(key) or "") for key in ("stdout", "stderr"))
        return self.text("error") or "\n".join(filter(None, printed))

    def decide(self, rule: str, decision: str, reason: str) -> None:
        """Deny the tool call, or ask the person about it.

        A denial wins over a question. Two questions are joined, so that the person sees both before
        saying yes.
        """
        if self.decision.get("permissionDecision") == "deny":
            return
        if decision == "ask" and self.client:
            decision, reason = "deny", f"{reason}\n{CANNOT_ASK}"
        if decision == "ask" and self.decision:
            reason = f"{self.decision['permissionDecisionReason']}\n{reason}"
        else:
            self.rules = []
        self.rules.append(rule)
        self.decision = {"permissionDecision": decision, "permissionDecisionReason": reason}

    @contextmanager
    def step(self) -> Iterator[None]:
        """A step that fails is logged, and the reply goes out with what the others gave."""
        try:
            yield
        except Exception as error:  # noqa: BLE001 - nothing may break a session.
            self.failures.append(error)
            log.error(self.settings.home, f"hook {self.event}", error)

    @contextmanager
    def vital_step(self) -> Iterator[None]:
        """Like `step`, but if the store fails, `hooks.outage` does this step's work instead."""
        with self.step():
            try:
                yield
            except (sqlite3.Error, OSError, UserError) as error:
                self.outage = self.outage or error
                raise

    def reply(self) -> dict[str, Any]:
        reply: dict[str, Any] = {"decision": "block", "reason": self.block} if self.block else {}
        if not self.outage:  # An outage has its own message, which explains the other failures.
            self.banners += [
                report_failure.report(self.settings.home, self.event, e) for e in self.failures
            ]
        specific = dict(self.decision)
        if context := "\n\n".join(filter(None, self.context)):
            specific["additionalContext"] = context
        if specific:
            reply["hookSpecificOutput"] = {"hookEventName": self.event, **specific}
        if banners := [f"Second Brain: {line}" for line in dict.fromkeys(self.banners) if line]:
            reply["systemMessage"] = "\n".join(banners)
        return reply


Step = Callable[[Hook, Memory], None]
