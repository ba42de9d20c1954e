"""Which notes an agent may be given: those that still stand, with what may overrule them."""

from collections.abc import Callable, Iterable, Sequence

from second_brain import globs, trust
from second_brain.memory import Memory
from second_brain.records import LIVE
from second_brain.search.index import Index, Passage, Scope

LONGEST_CHAIN = 5
MAX_LATER = 50


def about_paths(memory: Memory, index: Index, paths: Sequence[str]) -> list[Passage]:
    """The notes anchored to these files, to their folders or by a glob, standing or not."""
    folders = {path[:at] for path in paths for at, character in enumerate(path) if character == "/"}
    return [
        note
        for anchor, note in index.anchored([*paths, *sorted(folders)], "*")
        if is_about_this_code(memory, note)
        if "*" not in anchor or any(globs.covers(anchor, path) for path in paths)
    ]


def is_about_this_code(memory: Memory, note: Passage) -> bool:
    """A superproject's `src/app.py` is another file than its submodule's."""
    return note.project in ("", *memory.own_projects)


def for_an_agent(memory: Memory, found: Sequence[Passage], limit: int) -> list[Passage]:
    """The first few that a session could be given, each after the notes that may overrule it."""
    standing = find(memory, lambda index: found, 0)
    trusted = {p.id: p for p in standing if trust.may_inject(p, memory.settings.auto_accept)}
    chosen = list(trusted.values())[:limit]
    later = newer(memory, [note.id for note in chosen])
    ordered = {p.id: p for note in chosen for p in (*later.get(note.id, [])[::-1], note)}
    return list(ordered.values())


def find(memory: Memory, look: Callable[[Index], Iterable[Passage]], checked: int) -> list[Passage]:
    """With `checked`, only so many, each as its file is now: it may have been edited by hand."""
    if not memory.pages.path.exists():
        return []
    for _ in range(3):
        found = list(dict.fromkeys(memory.pages.use(lambda index: list(look(index)))))
        found = [p for p in found if p.project in memory.projects and p.status in LIVE]
        found = found[: checked or None]
        if not (checked and memory.pages.recheck(passage.source for passage in found)):
            break
    else:
        return []
    return memory.pages.use(lambda index: _standing(memory, index, found)) if found else []


def _standing(memory: Memory, index: Index, found: list[Passage]) -> list[Passage]:
    """A `supersedes` relation in a later page leaves the earlier one's status as it was."""
    found = [passage for passage in found if not index.is_elsewhere(passage)]
    if not index.has_superseding_links():
        return found
    from second_brain.store.markdown import relations

    names = [name for passage in found for name in relations.names_of(passage.id)]
    if not index.linking(names, superseding=True):
        return found
    from second_brain.search.superseded import latest

    scope, now = Scope(memory.projects, LIVE), memory.now()
    return [p for p in found if latest(index, p, scope, now).id == p.id]


def newer(memory: Memory, older: Sequence[str]) -> dict[str, list[Passage]]:
    """For the ids that have any, the later notes that may contradict them. Never give one alone."""
    found: dict[str, list[Passage]] = {}
    for name in older if memory.pages.path.exists() else ():
        chain = [name]
        for known in chain:
            for later in _updating(memory, known):
                if later.id not in chain and len(chain) < LONGEST_CHAIN:
                    chain.append(later.id)
                    found.setdefault(name, []).append(later)
    return found


def _updating(memory: Memory, name: str) -> list[Passage]:
    found = find(memory, lambda index: index.updating(name), MAX_LATER)
    return [note for note in found if trust.may_inject(note, memory.settings.auto_accept)]
