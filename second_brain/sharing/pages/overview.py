"""What `sb share` does and says: take in what has arrived, write what was chosen, and report."""

import shlex
from collections.abc import Sequence
from typing import Any, NamedTuple

from second_brain.memory import Memory
from second_brain.redact import redact
from second_brain.sharing.pages import incoming, sync_state
from second_brain.sharing.pages.folder import FOLDER, GONE, version
from second_brain.sharing.pages.outgoing import Sharing
from second_brain.text import count

SHOWN = 10
STATES = {
    "shared": "",
    "differs": "changed here: sb share {id}",
    "retired": "retired here; to withdraw it: sb share {id}",
    "waiting": "waits for review: sb dream show {dream}",
    "declined": "this checkout has an older version, or one that you turned down",
    "absent": "not in your wiki: you discarded, undid or deleted it",
    "elsewhere": "not in this checkout; to write it here too: sb share {id}",
}


class Entry(NamedTuple):
    path: str
    id: str
    state: str
    dream: str


def run(memory: Memory, ids: Sequence[str] = (), *, withdraw: bool = False) -> dict[str, Any]:
    arrived = incoming.receive(memory)
    with Sharing.locked(memory) as sharing:
        waiting = incoming.waiting(memory)
        found: dict[str, Any] = {"applied": arrived.applied, "ignored": sharing.is_ignored()}
        found["dreams"] = sorted({each.dream.id for each in waiting.values()})
        if ids:
            written = (sharing.withdraw if withdraw else sharing.share)(ids, waiting)
            return found | {"files": [each._asdict() for each in written]}
        names = sorted({*sharing.folder.files, *sharing.state.by_file, *waiting})
        entries = (_entry(sharing, name, waiting.get(name)) for name in names)
        return found | {
            "trusted": sync_state.is_trusted(memory),
            "branch": sharing.folder.default_branch.split("/", 2)[-1],
            "pages": [each._asdict() for each in entries if each],
            "shareable": _shareable(sharing),
            "skipped": {f"{FOLDER}/{n}": cause for n, cause in sharing.folder.skipped.items()},
        }


def _entry(sharing: Sharing, name: str, waits: incoming.Waiting | None) -> Entry | None:
    synced, record = sharing.state.by_file.get(name), sharing.folder.files.get(name)
    lineage = sharing.state.lineage(synced.page) if synced else []
    page = sharing.state.current_page(synced)
    if waits:
        state = "waiting"
    elif not record:
        is_gone = name in (*sharing.folder.files, *sharing.folder.deleted, *sharing.folder.skipped)
        if is_gone or not page or (synced and synced.version == GONE):
            return None
        state = "elsewhere"
    elif not synced or not page:
        state = "retired" if lineage else "absent"
    elif sharing.agrees(page, version(record)):
        state = "shared"
    elif sharing.agrees(page, synced.version) or synced.version == GONE:
        state = "declined"
    else:
        state = "differs"
    dream = waits.dream.id if waits else ""
    return Entry(f"{FOLDER}/{name}", lineage[-1].id if lineage else "", state, dream)


def _shareable(sharing: Sharing) -> list[dict[str, str]]:
    """Return the pages that could be shared and are not, newest first."""
    found = []
    for each in sorted(sharing.state.listed.values(), key=lambda page: (-page.time, page.id)):
        names = set(sharing.state.files_of(each.id)) - set(sharing.folder.deleted)
        if not names and (page := sharing.state.record(each.id)) and not sharing.refusal(page):
            found.append({"id": page.id, "title": redact(page.title)})
    return found


def describe(found: dict[str, Any]) -> str:
    lines = _describe_written(found) if "files" in found else _describe_status(found)
    if found["applied"]:
        lines.append(
            f"Applied {count(found['applied'], 'shared change')}; `sb log` shows how to undo."
        )
    for dream in found["dreams"]:
        lines.append(f"Read: sb dream show {dream}    Accept: sb dream accept {dream}")
    if found["ignored"]:
        lines.append(f"git ignores {FOLDER}/, so nothing there will travel; mend .gitignore.")
    return "\n".join(lines)


def _describe_written(found: dict[str, Any]) -> list[str]:
    lines = []
    for each in found["files"]:
        lines.append(f"{each['result'].capitalize()}: {each['path']}")
        if each["left_out"]:
            lines.append(f"  Left out: {', '.join(each['left_out'])}.")
    if any(each["result"] != "unchanged" for each in found["files"]):
        lines.append(f"Nothing is committed. Read the change, then: git add {FOLDER}")
    return lines


def _describe_status(found: dict[str, Any]) -> list[str]:
    lines = [f"In {FOLDER}/:" if found["pages"] else "Nothing is shared in this checkout."]
    for each in found["pages"]:
        advice = STATES[each["state"]].format(id=shlex.quote(each["id"]), dream=each["dream"])
        lines.append(f"  {each['path'].rpartition('/')[2]}  {advice or each['id']}")
    lines += [f"Skipped {name}: {cause}." for name, cause in found["skipped"].items()]
    if could := found["shareable"]:
        lines.append("Could be shared, with `sb share ID`:")
        lines += [f"  {each['id']}  {each['title']}" for each in could[:SHOWN]]
        if len(could) > SHOWN:
            lines.append(f"  and {len(could) - SHOWN:,} more, which --json lists")
    if not found["trusted"]:
        lines.append("Pages that arrive are held for review; `sb share --trust` changes that.")
    elif found["branch"]:
        lines.append(f"Trusted: pages on {found['branch']} apply by themselves; others are held.")
    else:
        lines.append("Trusted, but no default branch is known: git remote set-head origin --auto")
    return lines
