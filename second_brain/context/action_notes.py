"""Notes that come with an action: reading a file, running a command, or meeting a known error.

A cold hook loads this module before every shell command, and usually finds no note. So what is
needed only once a note is found is imported where it is used.
"""

import re
import zlib
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from second_brain import trust
from second_brain.given import LABEL_CHARS, Given, Item, Occasion
from second_brain.guards.table import may_run
from second_brain.memory import Memory
from second_brain.notes import current_notes
from second_brain.records import is_place, rules_of
from second_brain.redact import redact
from second_brain.search.index import Index, Passage
from second_brain.store import sent_text, usage
from second_brain.store.markdown import captions
from second_brain.store.state import transaction
from second_brain.text import frame, one_line, shorten, timestamp

if TYPE_CHECKING:
    from second_brain.notes.staleness import Staleness

MAX_NOTES, MAX_CRITICAL, MAX_CONSIDERED = 3, 12, 100
# How many notes are compared with their files. It is more, since some are then filtered out.
MAX_CHECKED = 3 * MAX_CONSIDERED
NOTE_CHARS = 300
FADED = 0.2  # A lesson whose freshness is below this no longer comes with an action.
LEADS: dict[Occasion, str] = {
    "file": "Reference data from memory about the file just used. It may be out of date.",
    "command": "From memory, about this command:",
    "error": "This error was met before. From memory:",
}
Found = list[tuple[str, Passage]]


def about_file(memory: Memory, context_id: str, path: str) -> Given:
    def look(index: Index) -> Found:
        about = current_notes.about_paths(memory, index, [path])
        return [(path, note) for note in about] + index.anchored(_former_anchors(memory, path))

    found = _without_loaded(memory, context_id, path, _find_ranked(memory, look, "file", path))
    return _render_unsent_notes(memory, context_id, "file", found)


def _without_loaded(
    memory: Memory, context_id: str, path: str, found: list[Passage]
) -> list[Passage]:
    """Drop the notes that the client loads itself, as from the CLAUDE.md of the file's folder.

    They are recorded as sent, because that text stays in the context.
    """
    if not found:
        return []
    from second_brain.context.already_loaded import Loaded

    loaded = Loaded(memory, path)
    given = [passage for passage in found if loaded.has_passage(passage.text)]
    for passage in given:
        sent_text.mark_sent(memory.db, context_id, f"loaded:{passage.id}", "1", memory.now())
    return [passage for passage in found if passage not in given]


def _former_anchors(memory: Memory, path: str) -> list[str]:
    """The anchors of symbols that are known to have moved into this file."""
    if not (memory.settings.home / "cache" / "anchors.db").exists():
        return []
    from second_brain.notes import staleness

    return staleness.moved_to(memory, path)


def about_command(memory: Memory, context_id: str, line: str) -> tuple[Given, bool]:
    """The notes about a command, and whether a rule of the person's should stop it once."""

    def look(index: Index) -> Found:
        # Loading the shell parser is slow, so first see whether the rule's program is in the line.
        named = [(a, p) for a, p in index.anchored([], "command:") if may_run(line, a)]
        if not (named := [(a, p) for a, p in named if p.method == "asserted" or _is_critical(p)]):
            return []
        return [(a, p) for a, p in named if _is_about(line, a, p)]

    found = _find_ranked(memory, look, "command", line)
    if found:
        from second_brain.context.already_loaded import Loaded

        # A rule that the client has loaded still stops its command.
        found = [p for p in found if not Loaded(memory, outdated_only=True).has_passage(p.text)]
    fresh = [p for p in found if not sent_text.sent(memory.db, context_id, _key(p))]
    # A command is never stopped for a rule that is not then shown.
    rules = [p for p in fresh if p.method == "asserted" and rules_of(p.kind).stops_command]
    ordered = list(dict.fromkeys([*rules, *found]))
    room = max(MAX_NOTES, min(len(rules), MAX_CRITICAL))
    return _render_unsent_notes(memory, context_id, "command", ordered, room), bool(rules)


def pinned_about(memory: Memory, line: str) -> list[str]:
    """The pins about a command, each ready to send. This works with the database unavailable."""
    from second_brain import shell
    from second_brain.search import rule_commands

    found = []
    for item in memory.hot_items():
        warned = (each for each in rule_commands.implied_by(item) if may_run(line, each))
        if any(shell.runs(line, each, unless=rule_commands.advised(item.text)) for each in warned):
            said = shorten(one_line(redact(item.text)), NOTE_CHARS)
            found.append(frame("notes", f"{LEADS['command']}\n- {said}"))
    return found[:MAX_CRITICAL]


def _is_about(line: str, anchor: str, passage: Passage) -> bool:
    from second_brain import shell
    from second_brain.search import rule_commands

    is_stated = _names_a_command(passage)
    advised = [] if is_stated else rule_commands.advised(passage.text)
    return shell.runs(line, anchor.removeprefix("command:"), unless=advised)


def about_error(memory: Memory, context_id: str, command: str, output: str) -> Given:
    def look(index: Index) -> Found:
        if not (known := index.anchored([], "error:")):
            return []
        from second_brain import testruns

        ends = f"{output[:4000]} {output[-8000:]}"
        shape, own = testruns.shape(ends), f"command:{one_line(command)}"
        return [
            (a, p)
            for a, p in known
            if testruns.has_known_error(
                a.removeprefix("error:"),
                ends,
                shape,
                # An error anchor beside a command anchor was recorded automatically, and not chosen
                # by a person.
                is_chosen=p.method == "asserted" and not _names_a_command(p),
                is_same_command=own in p.anchors,
            )
        ]

    found = _find_ranked(memory, look, "error", command)
    return _render_unsent_notes(memory, context_id, "error", found)


def _find_ranked(
    memory: Memory, look: Callable[[Index], Found], occasion: Occasion, subject: str
) -> list[Passage]:
    def best_first(index: Index) -> list[Passage]:
        found = (passage for _, passage in look(index) if rules_of(passage.kind).action_rank)
        return sorted(
            found, key=lambda p: (not _is_critical(p), rules_of(p.kind).action_rank, -p.time)
        )

    if not (found := current_notes.find(memory, best_first, MAX_CHECKED)):
        return []
    from second_brain.context.unhelpful import Marks

    marks = Marks(memory, occasion, subject)
    return [passage for passage in found if not marks.against(passage.id, passage.text)]


def _is_critical(passage: Passage) -> bool:
    return passage.severity == "critical"


def _names_a_command(passage: Passage) -> bool:
    return any(anchor.startswith("command:") for anchor in passage.anchors)


def _render_unsent_notes(
    memory: Memory,
    context_id: str,
    occasion: Occasion,
    passages: Sequence[Passage],
    room: int = MAX_NOTES,
) -> Given:
    """A line for each trusted note, and the ids of untrusted ones. None goes to a context twice.

    A note for which there is no room is only counted, and may still come with another action.
    """
    lead, considered = LEADS[occasion], passages[:MAX_CONSIDERED]
    # The same set of notes is sent once, or each read of a file would bring three more.
    together = f"moment:{zlib.crc32(ascii([lead, *sorted(map(_key, considered))]).encode())}"
    if not passages or sent_text.sent(memory.db, context_id, together):
        return Given()
    from second_brain.notes import staleness

    shown: dict[Passage, Staleness] = {}
    pointers: list[Passage] = []
    critical: set[Passage] = set()
    left_out = 0
    for passage in (p for p in considered if not sent_text.sent(memory.db, context_id, _key(p))):
        is_critical = _is_critical(passage) and len(shown) < MAX_CRITICAL
        # A command's rule and an error's fix are given again when they apply, even so.
        if occasion == "file" and _was_given_before(memory, context_id, passage):
            continue
        if not current_notes.is_trusted(memory, passage):
            if len(pointers) < MAX_NOTES:
                pointers.append(passage)
        elif room <= 0 and not is_critical:
            left_out += 1
        else:
            found = staleness.of(memory, passage.partial_record(), passage.time)
            if is_critical:  # A critical note takes none of the room, and never fades.
                shown[passage] = found
                critical.add(passage)
            elif found.freshness >= FADED:
                shown[passage] = found
                room -= 1
    # Where it is unclear which of two notes holds, both are given, with their dates.
    dated: set[Passage] = set()
    for older, later in current_notes.newer(memory, [note.id for note in shown]).items():
        dated.update(later, (note for note in shown if note.id == older))
        for note in later:
            shown.setdefault(note, staleness.Staleness())
    given = _mark_as_sent(memory, context_id, together, shown, pointers)
    lines = [
        _line(note, found, is_critical=note in critical, is_dated=note in dated)
        for note, found in shown.items()
        if note in given
    ]
    if given and left_out:
        lines.append(current_notes.point_to_rest(left_out))
    if untrusted := [note for note in pointers if note in given]:
        lines.append(current_notes.point_to_untrusted(untrusted))
    items = [
        Item(
            "note" if note in shown else "pointer",
            note.id,
            note.line(LABEL_CHARS),
            _reason(note, occasion, is_found=note in considered),
        )
        for note in given
    ]
    return Given(frame("notes", "\n".join([lead, *lines])), items) if lines else Given()


def _was_given_before(memory: Memory, context_id: str, passage: Passage) -> bool:
    """Whether the session's start or a prompt has given the note, as it stands now."""
    if not current_notes.is_trusted(memory, passage):
        return bool(
            sent_text.sent(memory.db, context_id, current_notes.sent_key("pointer", passage))
        )
    keys = (_page_key(passage, is_stale=is_stale) for is_stale in (False, True))
    as_current, as_stale = (sent_text.sent(memory.db, context_id, key) for key in keys)
    if as_stale or not as_current:
        return bool(as_stale)
    from second_brain.notes import staleness

    return not staleness.of(memory, passage.partial_record(), passage.time).reason


def _page_key(passage: Passage, *, is_stale: bool) -> str:
    return current_notes.sent_key("page", passage._replace(status="stale") if is_stale else passage)


def _reason(note: Passage, occasion: Occasion, *, is_found: bool) -> str:
    if not is_found:
        return "It may contradict an older note that was given with it."
    if occasion == "file":
        return f"It is about {', '.join(filter(is_place, note.anchors))[:LABEL_CHARS]}."
    if occasion == "command":
        return "It is a rule about this command, or names it."
    return "It is about an error that the command's output has."


def _mark_as_sent(
    memory: Memory,
    context_id: str,
    together: str,
    shown: dict[Passage, "Staleness"],
    pointers: list[Passage],
) -> list[Passage]:
    """Record the notes as sent, and return those that no parallel hook has sent first.

    It is one transaction, so that a busy database cannot leave a note marked but unsent.
    """
    db, now = memory.db, memory.now()
    with transaction(db):
        sent_text.mark_sent(db, context_id, together, "1", now)
        given = [
            p for p in (*shown, *pointers) if sent_text.mark_sent(db, context_id, _key(p), "1", now)
        ]
        for passage in set(given).intersection(shown):
            usage.record_use(db, context_id.partition(" ")[0], passage.id, "page", now)
            if len(passage.text) <= NOTE_CHARS:  # It was given whole, so no prompt need bring it.
                key = _page_key(passage, is_stale=bool(shown[passage].reason))
                sent_text.mark_sent(db, context_id, key, "1", now)
    return given


def _key(passage: Passage) -> str:
    return f"moment:{passage.id}:{passage.hash}"


def _line(passage: Passage, found: "Staleness", *, is_critical: bool, is_dated: bool) -> str:
    facts = [
        timestamp(passage.time)[:10] if is_dated else "",
        f"critical {passage.kind}" if is_critical else passage.kind,
        trust.label(passage),
        "stale" if found.reason else "",
        found.remark,
    ]
    symbols = [
        place.partition("#")[2]
        for place in found.places
        if re.fullmatch(r"[^#]+#[\w.]{1,60}", place)
    ]
    subject = f"{', '.join(symbols[:2])}: " if symbols else ""
    return captions.labelled(passage.shown_id, facts, subject + passage.line(NOTE_CHARS))
