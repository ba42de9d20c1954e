"""The blast radius: what a change to a symbol or a file can break."""

from collections.abc import Iterable

from second_brain.code.map import symbols, usage
from second_brain.code.map.codemap import CodeMap
from second_brain.code.map.sources import is_test, subject_of
from second_brain.code.map.symbols import Found
from second_brain.code.map.usage import Site
from second_brain.code.parsing.facts import CALLS, EXTENDS, REFERS

TEST_DEPTH = 4
# Past this many symbols in one step, a change reaches nearly everything, and nearer tests suffice.
MAX_FRONTIER = 400
LEAST_SHARED_COMMITS = 2
# Of a name that many files define, only so many are asked for their history, and each for so many.
MAX_FILES, MAX_PARTNERS = 10, 40


def with_members(code: CodeMap, found: list[Found]) -> list[Found]:
    """A change to a class is a change to what is in it."""
    inside = "file = ? AND instr(qualified, ?) = 1"
    members = [
        member
        for each in found[: usage.MAX_NAMESAKES]
        for member in symbols.select(code, inside, each.file, f"{each.qualified}.")
    ]
    return symbols.distinct(found + members)


def rings(code: CodeMap, found: list[Found], depth: int) -> list[list[Site]]:
    """The uses of these, then the uses of their users, and so on. Tests end a chain."""
    frontier = {key for each in found for key in usage.called_as(each)}
    seen, result = set(frontier), list[list[Site]]()
    while frontier and len(result) < depth:
        result.append(usage.sites(code, frontier, CALLS, REFERS, EXTENDS))
        users = {site.user for site in result[-1] if site.user and not in_test(site)} - seen
        if len(users) > MAX_FRONTIER:
            break
        frontier = {key for s in symbols.by_keys(code, users) for key in usage.called_as(s)} - seen
        seen |= frontier
    return result


def ids(found: list[Found], reached: list[list[Site]]) -> set[str]:
    """`path#symbol` for these, and for all that come to them."""
    return {each.id for each in found} | {f"{s.path}#{s.symbol}" for ring in reached for s in ring}


def in_test(site: Site) -> bool:
    """Rust keeps its tests in a module of the file that they test."""
    return is_test(site.path) or site.symbol.startswith(("tests.", "test."))


def tests(
    code: CodeMap, paths: Iterable[str], reached: list[list[Site]]
) -> dict[str, tuple[str, str]]:
    """Test files, the likeliest to notice first, each with why and by what method that is known."""
    paths = set(paths)
    names = {subject_of(path) for path in paths}
    found: dict[str, tuple[str, str]] = {}

    def add(candidates: Iterable[str], why: str, method: str) -> None:
        for path in sorted(dict.fromkeys(candidates), key=lambda p: subject_of(p) not in names):
            if not _is_support(path):
                found.setdefault(path, (why, method))

    add((s.path for ring in reached[:1] for s in ring if in_test(s)), "uses it", "extracted")
    twins = (f.path for f in code.files.values() if subject_of(f.path) in names and f.lines)
    add((p for p in twins if is_test(p) and p not in paths), "is named for it", "derived")
    for steps, ring in enumerate(reached[1:], 2):
        add((s.path for s in ring if in_test(s)), f"reaches it in {steps} steps", "derived")
    importers = usage.linked_to(code, paths, importing=True)
    add(filter(is_test, importers), "imports its file", "extracted")
    return found


def _is_support(path: str) -> bool:
    """Python's runners find tests by their files' names. The rest of a test folder serves those."""
    name = path.rpartition("/")[2]
    return name.endswith(".py") and not (name.startswith("test") or name.endswith("_test.py"))


def changed_with(code: CodeMap, paths: Iterable[str]) -> list[tuple[str, int, int]]:
    """Files that still exist, with the commits that they share, of how many."""
    paths, history = list(paths), code.history
    found: dict[str, tuple[float, int, int]] = {}
    for path in paths[:MAX_FILES]:
        for other, shared, strength in history.together(path)[:MAX_PARTNERS]:
            is_tied = shared >= LEAST_SHARED_COMMITS and other not in paths
            if is_tied and (code.root / other).exists():
                found.setdefault(other, (strength, shared, len(history.by_path[path])))
    return [(other, *found[other][1:]) for other in sorted(found, key=lambda p: -found[p][0])]
