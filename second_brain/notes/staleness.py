"""How a record stands to the code as it is now. It is computed on read, and never written."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from second_brain.memory import Memory
from second_brain.notes.staleness_cache import Kept
from second_brain.records import Record, is_place
from second_brain.search.index import Passage
from second_brain.search.indexes.base import file_stamp

if TYPE_CHECKING:
    from second_brain.search.rank import Hit

HALF_LIFE_COMMITS = 500
# A stale hit keeps this share of its score, and a lesson that has wholly faded the other.
STALE_SHARE, FADED_SHARE = 0.7, 0.8
MAX_ANCHORS = 8
RECENT_COMMITS, ID_CHARS = 3000, 12
# After an edit. The rest are judged after the next one, or when they are read.
MAX_PREPARED = 25
CHANGED_IN = re.compile(r".* changed in ([0-9a-f]+)")
BY_A_COMMIT = re.compile(r" in [0-9a-f]+\b")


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


def record_of(passage: Passage) -> Record:
    """As much of its record as ties it to the code."""
    ties = json.loads(passage.ties or "{}")
    lists = {name: tuple(ties.get(name, ())) for name in ("about", "seen")}
    ties.pop("handle", None)
    return Record("", passage.id, kind=passage.kind, project=passage.project, **(ties | lists))


def of(memory: Memory, record: Record, when: float = 0) -> Standing:
    """`when` dates a page that was written by hand, and so has no fingerprints."""
    is_fading = record.kind == "lesson" and record.commit
    is_ours = record.project in memory.own_projects
    places = _places(record)
    if not memory.root or not is_ours or not (places or _is_of_a_branch(record) or is_fading):
        return Standing(places=places)
    with closing(Kept(memory.settings.home, memory.root)) as kept:
        found = _judged(memory, kept, record, when)
        if not is_fading or found.elsewhere:
            return found
        since = _commits_since(kept, _commit(record))
    return found._replace(freshness=0.5 ** (since / HALF_LIFE_COMMITS))


def stale(memory: Memory, notes: Iterable[Passage]) -> Iterator[tuple[Passage, str]]:
    """Those of the project's notes that are stale, each with its reason."""
    if memory.root:
        with closing(Kept(memory.settings.home, memory.root)) as kept:
            for note in notes:
                if reason := _judged(memory, kept, record_of(note), note.time).stale:
                    yield note, reason


def prepare(memory: Memory) -> None:
    """Judge ahead, so that a hook finds verdicts waiting, and knows where a symbol has moved."""
    notes = memory.pages.use(lambda index: index.first_chunks("project", memory.project))
    if not (tied := [n for n in notes if n.ties and n.status in ("current", "stale")]):
        return
    with closing(Kept(memory.settings.home, memory.root or Path())) as kept:
        for note in sorted(tied, key=lambda note: -note.time):
            for key in _keys(record_of(note), note.time):
                # What a commit has made stale nearly always stays so, and there is ever more of it.
                if kept.worked < MAX_PREPARED and not BY_A_COMMIT.search(kept.last(key)[0]):
                    _verdict(memory, kept, key, note.time)
        _recent_commits(kept)


def forget(memory: Memory, root: Path) -> None:
    """Drop what was worked out for a checkout that is gone."""
    with closing(Kept(memory.settings.home, root)) as kept:
        kept.clear()


def _places(record: Record) -> tuple[str, ...]:
    return tuple(filter(is_place, record.about))[:MAX_ANCHORS]


def _commit(record: Record) -> str:
    return record.commit if record.commit.isalnum() else ""


def _is_of_a_branch(record: Record) -> bool:
    """How the person wants work done holds on every branch."""
    return bool(record.branch and (_places(record) or record.kind not in ("rule", "preference")))


def _keys(record: Record, when: float) -> list[list[Any]]:
    """For each place: its anchor, its fingerprint then or else the time, and the commit."""
    seen = {anchor: was for was, _, anchor in (each.partition(" ") for each in record.seen)}
    return [[place, seen.get(place) or int(when), _commit(record)] for place in _places(record)]


def _judged(memory: Memory, kept: Kept, record: Record, when: float) -> Standing:
    places, commit = _places(record), _commit(record)
    if _is_of_a_branch(record) and kept.get(
        [commit, record.branch],
        kept.head,
        lambda: _git().is_elsewhere(kept.root, commit, record.branch),
    ):
        return Standing(elsewhere=record.branch.rpartition("@")[0], places=places)
    verdicts = [_verdict(memory, kept, key, when) for key in _keys(record, when)]
    return Standing(
        "; ".join([reason for reason, _ in verdicts if reason][:2]),
        places=tuple(now_at or place for place, (_, now_at) in zip(places, verdicts, strict=True)),
    )


def _recent_commits(kept: Kept) -> str:
    """Newest first, each after a space. One question to git then serves every note."""

    def ask() -> str:
        from second_brain import git

        commits = git.ask(kept.root, "rev-list", f"-n{RECENT_COMMITS}", "HEAD").split()
        return "".join(f" {each[:ID_CHARS]}" for each in commits)

    return str(kept.get(["recent"], kept.head, ask))


def _commits_since(kept: Kept, commit: str) -> int:
    if len(commit) == ID_CHARS and (at := _recent_commits(kept).find(f" {commit}")) >= 0:
        return at // (ID_CHARS + 1)
    return int(kept.get([commit], kept.head, lambda: _git().commits_since(kept.root, commit)))


def _git() -> Any:
    from second_brain.code.map import branches

    return branches


def _verdict(memory: Memory, kept: Kept, key: list[Any], when: float) -> list[str]:
    root, (anchor, then, commit) = kept.root, key
    was = then if isinstance(then, str) else ""
    if "#" not in anchor and (os.path.lexists(root / anchor) or "*" in anchor):
        return ["", ""]

    def state(verdict: list[str]) -> object:
        stamps = [
            file_stamp(root / each.partition("#")[0]) for each in (anchor, verdict[1]) if each
        ]
        # What is gone may turn up in any file. Only a hook is in too much of a hurry to look again.
        is_gone = " was removed in " in verdict[0] or " moved in " in verdict[0]
        head = (verdict[0] or not was) and kept.head()
        return [stamps, head, is_gone and not memory.in_hook and memory.now()]

    def judge() -> list[str]:
        from second_brain import git
        from second_brain.code.map import anchors
        from second_brain.code.map.fingerprints import same

        # Finding the commit again would take a search of the file's history.
        if was and (known := CHANGED_IN.fullmatch(kept.last(key)[0])):
            now = anchors.fingerprint(root, anchor)
            if now and not same(now, was) and f" {known[1]}" in _recent_commits(kept):
                return [known[0], ""]
        since = commit or git.ask(root, "rev-list", "-n1", f"--before=@{int(when)}", "HEAD")
        before = was or (since and anchors.fingerprint(root, anchor, since))
        return list(anchors.judge(root, anchor, before, since)) if before else ["", ""]

    found: list[str] = kept.get(key, state, judge)
    return found


def advice(page: str, reason: str) -> str:
    return (
        f"{reason}. If it still holds, `sb confirm {page}`; if not, update it with "
        f"`sb remember --supersedes {page}`, or `sb forget {page}`"
    )


def moved_to(memory: Memory, path: str) -> list[str]:
    """The anchors that are known to have moved to this file, or to a folder that it is in."""
    with closing(Kept(memory.settings.home, memory.root or Path())) as kept:
        found = kept.having(f", {json.dumps(path.partition('/')[0])[:-1]}")
    return [
        f"={key[0]}"
        for key, (_, now_at) in found
        if f"{path}/".startswith(f"{now_at.partition('#')[0]}/")
    ]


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
