"""The one record model, and the changes that can be made to records."""

from typing import Any, Literal, NamedTuple, TypeVar

from second_brain.text import one_line, shorten

KINDS = (
    "note",
    "decision",
    "lesson",
    "failure",
    "blocker",
    "preference",
    "rule",
    "attempt",
    "dispute",
)
RETIRED = ("superseded", "refuted", "archived")
STATUSES = ("current", "stale", *RETIRED)
# Text that no person has reviewed. These are never written in a header: they say where it is.
UNREVIEWED = ("held", "candidate")
CANDIDATES = "Candidate facts (untrusted)"  # The heading of unreviewed additions to a page.
LIVE = ("current", "stale", *UNREVIEWED)
SEVERITIES = ("low", "medium", "high", "critical")
# In `about`, before the id of an older note that this one may or may not contradict.
UPDATES = "updates:"
LISTS = ("about", "tags", "seen")
# The strongest first: the brain settles conflicts by this order.
METHODS = ("asserted", "observed", "extracted", "derived", "inferred")
# The client's tools that change a file, and those that run a command.
EDIT_TOOLS = ("Edit", "Write", "MultiEdit", "NotebookEdit")
SHELL_TOOLS = ("Bash", "PowerShell", "Monitor")
BACKGROUND_TOOLS = ("Monitor",)  # They answer once their command has started, and not at its end.


class Record(NamedTuple):
    """A wiki page or a hot-tier item. Its links are in its text."""

    text: str
    id: str = ""
    title: str = ""
    kind: str = "note"
    project: str = ""  # Empty for a global page, and for an item of USER.md.
    status: str = "current"
    method: str = "asserted"
    about: tuple[str, ...] = ()
    valid_from: str = ""
    valid_to: str = ""
    source: str = ""  # Where it came from: a command, a tool, or a session and turn.
    quote: str = ""
    superseded_by: str = ""
    vouched: bool = False  # Observed, and each command in it is a manifest's or the person's.
    clean: bool = False  # It was observed or concluded before its context took in outside text.
    severity: str = ""  # Of a failure: one of SEVERITIES.
    tags: tuple[str, ...] = ()
    commit: str = ""  # The checkout's, when it was learned.
    branch: str = ""  # `name@base`, if that was not the main branch.
    seen: tuple[str, ...] = ()  # `digest anchor`, for each file and symbol in `about`, as it was.
    section: str = ""  # The heading that a hot-tier item stands under.

    @property
    def label(self) -> str:
        return self.title or title_for(self.text)

    @property
    def is_hot(self) -> bool:
        return self.id.startswith("hot:")


class Change(NamedTuple):
    """One step of a changeset.

    add: `record` becomes a page, and supersedes `target` if there is one.
    pin: `record` becomes a hot-tier item, and does the same.
    append: the text of `record` is added to the page `target`.
    edit: in the page `target`, the text of `record` takes the place of `old`.
    confirm: the page `target` is tied to the code as `record` is.
    accept: the clipped web page `target` becomes the person's word.
    retire: the page or hot-tier item `target` takes the status of `record`. An item moves to
    the wiki.
    """

    action: Literal["add", "pin", "append", "edit", "confirm", "accept", "retire"]
    record: Record
    target: str = ""
    expected: str = ""  # The digest of the target's file when the change was proposed.
    old: str = ""  # For an edit, and to show what is superseded.
    target_method: str = ""  # Set by the worker, for a conclusion that would supersede a page.

    def to_json(self) -> dict[str, Any]:
        return {**self._asdict(), "record": self.record._asdict()}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Change":
        lists = {name: tuple(data["record"].get(name, ())) for name in LISTS}
        record = Record(**{**data["record"], **lists})
        return cls(**{**data, "record": record})


# For a function that keeps the trust policy's mark on a change: see `memory.Approved`.
AnyChange = TypeVar("AnyChange", bound=Change)


def is_place(anchor: str) -> bool:
    """Whether an entry of `about` is a path or `path#symbol`."""
    others = ("command:", "error:", "disputes:", "overrules:", UPDATES)
    return bool(anchor) and not anchor.startswith(others)


def title_for(text: str) -> str:
    first = next((line for line in text.splitlines() if line.strip()), "")
    return shorten(one_line(first).lstrip("#-* ").split(". ")[0].rstrip("."), 80)
