"""Who may change what without review, and what may be injected."""

from typing import Literal

from second_brain.records import RETIRED, UNREVIEWED, Change

# person: their own command, or a call that they confirmed. agent: a tool call or the agent's
# shell. worker: learning from a conversation, with nobody watching.
Actor = Literal["person", "agent", "worker"]


def attribute(change: Change, actor: Actor) -> Change:
    """Code assigns the method: whatever the agent passes, its text is a model's conclusion."""
    if actor == "worker":
        return change
    method = "asserted" if actor == "person" else "inferred"
    return change._replace(record=change.record._replace(method=method))


def may_apply(change: Change, actor: Actor, auto_accept: str) -> bool:
    """Whether `change` is committed now. Otherwise it is held in a dream."""
    if actor == "person":
        return True
    if auto_accept == "off":
        return False
    if change.record.method == "asserted":
        return True
    if change.action == "append":
        return True  # It lands under the page's untrusted heading.
    if change.action == "add" and not change.target:
        return change.record.method == "observed" or auto_accept == "all"
    return False


def may_inject(method: str, status: str, vouched: bool, auto_accept: str) -> bool:
    if status in RETIRED or status == "held":
        return False
    if status in UNREVIEWED or method == "inferred":
        return auto_accept == "all"
    return method == "asserted" or (method == "observed" and vouched)
