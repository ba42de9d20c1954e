"""How a record stands to the code as it is now. It is computed on read, and never written."""

import json
import os
import re
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from second_brain.indexes.base import file_stamp
from second_brain.memory import Memory
from second_brain.records import Record, is_place
from second_brain.search.index import Passage, discard
from second_brain.store.state import connect

if TYPE_CHECKING:
    from second_brain.search.rank import Hit

HALF_LIFE_COMMITS = 500
# A stale hit keeps this share of its score, and a lesson that has wholly faded the other.
STALE_SHARE, FADED_SHARE = 0.7, 0.8
MAX_ANCHORS = 8
NOTHING = ["", ""]


class Standing(NamedTuple):
    stale: str = ""  # Why, and since which commit.
    elsewhere: str = ""  # The unmerged branch that it is from.
    freshness: float = 1
    places: tuple[str, ...] = ()  # Its files and symbols, under the names that they have now.

    @property
    def remark(self) -> str:
        """For injection: the agent names branches, and can name one with a sentence."""
        return "from an unmerged branch" if self.elsewhere else self.stale

    @property
    def full_remark(self) -> str:
        is_named = self.elsewhere != "HEAD" and re.fullmatch(r"[\w./-]{1,60}", self.elsewhere)
        return f"from the unmerged branch {self.elsewhere}" if is_named else self.remark


class Kept:
    """Answers that took git or a parser, each good while the files behind it are the same."""

    def __init__(self, memory: Memory, root: Path) -> None:
        self.root, self.path = root, memory.settings.home / "cache" / "anchors.db"
        self.db: sqlite3.Connection | None = None
        try:
            self.db = connect(self.path, 0.2)
            self.db.execute("CREATE TABLE IF NOT EXISTS kept (key PRIMARY KEY, state, value)")
        except sqlite3.DatabaseError as error:
            self.close()
            if not isinstance(error, sqlite3.OperationalError):
                discard(self.path)

    def close(self) -> None:
        if self.db:
            self.db.close()
        self.db = None

    def get(
        self, key: list[object], state: Callable[[Any], object], work: Callable[[], Any]
    ) -> Any:
        name = json.dumps([str(self.root), *key])
        with suppress(sqlite3.DatabaseError):
            query = "SELECT state, value FROM kept WHERE key = ?"
            row = self.db.execute(query, [name]).fetchone() if self.db else None
            if row and row[0] == json.dumps(state(value := json.loads(row[1]))):
                return value
        before, value = state(NOTHING), work()
        if state(NOTHING) != before:  # A file was saved meanwhile, so the answer may be of either.
            return value
        with suppress(sqlite3.DatabaseError):
            row = [name, json.dumps(state(value)), json.dumps(value)]
            _ = self.db and self.db.execute("REPLACE INTO kept VALUES (?, ?, ?)", row)
        return value

    def head(self, _: object = None) -> list[str]:
        """Changes with every commit, merge and switch of branch."""
        folder = self.root / ".git"
        if folder.is_file():
            folder = self.root / os.fsdecode(folder.read_bytes()).removeprefix("gitdir:").strip()
        return [file_stamp(folder / name) for name in ("HEAD", "logs/HEAD", "index")]


def record_of(passage: Passage) -> Record:
    """As much of its record as ties it to the code."""
    ties = json.loads(passage.ties or "{}")
    lists = {name: tuple(ties.get(name, ())) for name in ("about", "seen")}
    return Record("", passage.id, kind=passage.kind, project=passage.project, **(ties | lists))


def of(memory: Memory, record: Record, when: float = 0) -> Standing:
    """`when` dates a page that was written by hand, and so has no fingerprints."""
    places = [anchor for anchor in record.about if is_place(anchor)][:MAX_ANCHORS]
    is_fading = record.kind == "lesson" and record.commit
    is_ours = record.project and record.project in memory.projects
    # How the person wants work done holds on every branch.
    is_fact = record.branch and (places or record.kind not in ("rule", "preference"))
    if not memory.root or not is_ours or not (places or is_fact or is_fading):
        return Standing(places=tuple(places))
    root, commit = memory.root, record.commit if record.commit.isalnum() else ""
    with closing(Kept(memory, root)) as kept:
        if is_fact and kept.get(
            [commit, record.branch],
            kept.head,
            lambda: _git().is_elsewhere(root, commit, record.branch),
        ):
            return Standing(elsewhere=record.branch.rpartition("@")[0], places=tuple(places))
        seen = {anchor: was for was, _, anchor in (each.partition(" ") for each in record.seen)}
        verdicts = [_verdict(memory, kept, a, seen.get(a, ""), commit, when) for a in places]
        since = is_fading and kept.get(
            [commit], kept.head, lambda: _git().commits_since(root, commit)
        )
    return Standing(
        "; ".join([reason for reason, _ in verdicts if reason][:2]),
        freshness=0.5 ** ((since or 0) / HALF_LIFE_COMMITS),
        places=tuple(
            now_at or anchor for anchor, (_, now_at) in zip(places, verdicts, strict=True)
        ),
    )


def _git() -> Any:
    from second_brain.code import branches

    return branches


def _verdict(
    memory: Memory, kept: Kept, anchor: str, was: str, commit: str, when: float
) -> list[str]:
    root = kept.root
    if "#" not in anchor and (os.path.lexists(root / anchor) or "*" in anchor):
        return ["", ""]

    def state(verdict: list[str]) -> object:
        stamps = [
            file_stamp(root / each.partition("#")[0]) for each in (anchor, verdict[1]) if each
        ]
        # What is gone may turn up in any file. Only a hook is in too much of a hurry to look again.
        is_gone = " was removed in " in verdict[0] or " moved in " in verdict[0]
        head = (verdict[0] or not was) and kept.head()
        return [stamps, head, is_gone and memory.wait > 1 and memory.now()]

    def judge() -> list[str]:
        from second_brain import git
        from second_brain.code import anchors

        since = commit or git.ask(root, "rev-list", "-n1", f"--before=@{int(when)}", "HEAD")
        before = was or (since and anchors.fingerprint(root, anchor, since))
        return list(anchors.judge(root, anchor, before, since)) if before else ["", ""]

    found: list[str] = kept.get([anchor, was or int(when), commit], state, judge)
    return found


def advice(page: str, reason: str) -> str:
    return (
        f"{reason}. If it still holds, `sb confirm {page}`; if not, update it with "
        f"`sb remember --supersedes {page}`, or `sb forget {page}`"
    )


def moved_to(memory: Memory, path: str) -> list[str]:
    """The anchors that are known to have moved to this file, or to a folder that it is in."""
    with closing(Kept(memory, memory.root or Path())) as kept, suppress(sqlite3.DatabaseError):
        query = "SELECT key, value FROM kept WHERE instr(value, ?)"
        rows = (
            kept.db.execute(query, [f", {json.dumps(path.partition('/')[0])[:-1]}"])
            if kept.db
            else ()
        )
        found = [(json.loads(key), json.loads(value)[1]) for key, value in rows]
        here = [
            key
            for key, now_at in found
            if key[0] == str(kept.root) and f"{path}/".startswith(f"{now_at.partition('#')[0]}/")
        ]
        return [f"={key[1]}" for key in here]
    return []


def applied(memory: Memory, hits: list["Hit"], *, is_asked: bool = False) -> list["Hit"]:
    """The hits, marked, and in the order that their standing gives them."""
    marked = []
    for hit in hits:
        if hit.passage.ties and hit.passage.status in ("current", "stale"):
            found = of(memory, record_of(hit.passage), hit.passage.time)
            share = (
                STALE_SHARE if found.remark else FADED_SHARE + (1 - FADED_SHARE) * found.freshness
            )
            shares = hit.shares._replace(trust=hit.shares.trust - (1 - share) * hit.score)
            passage = hit.passage._replace(status="stale") if found.stale else hit.passage
            remark = found.full_remark if is_asked else found.remark
            hit = hit._replace(
                passage=passage, score=hit.score * share, shares=shares, remark=remark
            )
        marked.append(hit)
    return sorted(marked, key=lambda hit: -hit.score)
