"""The trust policy: which changes need review, and which notes a session may be given unasked."""

from typing import Literal, Protocol

from second_brain.records import RETIRED, UNREVIEWED, Change

# person: their own command, or a call that they confirmed. agent: a tool call or the agent's
# shell. worker: learning from a conversation, with nobody watching.
Actor = Literal["person", "agent", "worker"]


class Note(Protocol):
    """A record, or a passage of one."""

    @property
    def method(self) -> str: ...
    @property
    def status(self) -> str: ...
    @property
    def project(self) -> str: ...
    @property
    def vouched(self) -> bool: ...
    @property
    def clean(self) -> bool: ...


def attribute(change: Change, actor: Actor) -> Change:
    """Set the record's method from who is acting.

    Whatever method the agent passes, its text is a model's conclusion. The worker's own code has
    set the method already.
    """
    if actor == "worker":
        return change
    method = "asserted" if actor == "person" else "inferred"
    return change._replace(record=change.record._replace(method=method, clean=False))


def may_apply(
    change: Change, actor: Actor, auto_accept: str, *, waive_review: bool = False
) -> bool:
    """Whether `change` is committed now. Otherwise it is held in a dream."""
    if actor == "person":
        return True
    if auto_accept == "off":
        return False
    if waive_review or change.record.method == "asserted":
        return True
    if change.action == "append":
        return True  # The text goes under the page's heading for unreviewed additions.
    if change.action != "add":
        return False
    record = change.record
    if record.clean and record.project and trusts_clean_contexts(auto_accept):
        return not change.target or change.target_method == "inferred"
    return not change.target and (record.method == "observed" or auto_accept == "all")


def trusts_clean_contexts(auto_accept: str) -> bool:
    """Whether what the agent wrote in a clean context may be given to later sessions."""
    return auto_accept in ("project", "all")


def may_inject(note: Note, auto_accept: str) -> bool:
    """Whether a session may be given this note without having searched for it."""
    if note.status in RETIRED or note.status == "held":
        return False
    if note.status in UNREVIEWED:
        return auto_accept == "all"
    is_clean = note.clean and bool(note.project) and trusts_clean_contexts(auto_accept)
    if note.method == "inferred":
        return is_clean or auto_accept == "all"
    return note.method == "asserted" or (note.method == "observed" and (note.vouched or is_clean))


def label(note: Note) -> str:
    """The note's method, in the words that an agent is shown beside the note."""
    if note.method != "inferred":
        return note.method
    return "inferred, Claude's conclusion" if note.clean else "inferred, unreviewed"
