"""Where a change is risky, by the history and by what other code relies on."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from second_brain.brain.view import View
from second_brain.claims import Claim
from second_brain.code import languages
from second_brain.code.codemap import CodeMap
from second_brain.code.history import SWEEP_FILES, History
from second_brain.code.overview import PLAIN_NAME, is_aside
from second_brain.code.sources import is_test, subject_of

# A warning on every file is a warning on none.
MOST_OF_A_KIND, MOST_CONTRACTS = 10, 30
LEAST_COMMITS, LEAST_AUTHORS, LEAST_USERS = 5, 3, 3


def extract(view: View) -> Iterator[Claim]:
    code, history = view.code, view.history
    files = code.files.values()
    # A lone script in another language, such as a package formula, is not the product.
    spoken = Counter(file.language for file in files)
    main = {name for name in languages.PARSED if 20 * spoken[name] >= len(files)}
    lines = {f.path: f.lines for f in files if f.language in main and not is_aside(f.path)}
    busy = [(path, n) for path, n in history.hotspots(lines) if n >= LEAST_COMMITS]
    for path, commits in busy[: min(MOST_OF_A_KIND, 1 + len(lines) // 10)]:
        yield _claim("hotspot", path, commits=commits)
    tested = _tested(code) if busy else set()
    untested = [(p, n) for p, n in busy if p not in tested and not _changes_with_tests(history, p)]
    for path, commits in untested[:MOST_OF_A_KIND]:
        yield _claim("untested", path, commits=commits)
    # In a project of one or two people, one author says nothing.
    if len({c.author for c in history.commits if "[bot]" not in c.author}) >= LEAST_AUTHORS:
        owners = ((path, history.owners(path)) for path, _ in history.hotspots(lines))
        alone = [(path, *only[0]) for path, only in owners if len(only) == 1 and only[0][1] > 2]
        for path, author, commits in alone[:MOST_OF_A_KIND]:
            yield _claim("single-author", path, author=author, commits=commits)
    yield from _contracts(code, lines)


def _claim(kind: str, path: str, **data: Any) -> Claim:
    return Claim(f"{kind}:{path}", "constraints", data, path, 1, "derived", from_history=True)


def _tested(code: CodeMap) -> set[str]:
    files = code.files
    tests = {number for number, file in files.items() if is_test(file.path)}
    links = code.db.execute("SELECT file, target FROM links")
    used = {target for file, target in links if file in tests}
    used |= {row[0] for row in code.db.execute("SELECT file FROM symbols WHERE name = 'tests'")}
    # Nothing in a file of types or re-exports can be tested.
    doing = "SELECT DISTINCT file FROM symbols WHERE kind IN ('function', 'method')"
    used |= files.keys() - {row[0] for row in code.db.execute(doing)}
    named = {subject_of(files[number].path) for number in tests}
    return {f.path for number, f in files.items() if number in used or subject_of(f.path) in named}


def _changes_with_tests(history: History, path: str) -> bool:
    """Tests that drive a program from outside import nothing, but are changed along with it."""
    own = [commit for commit in history.of(path) if len(commit.paths) <= SWEEP_FILES]
    return 4 * sum(any(map(is_test, commit.paths)) for commit in own) > len(own)


def _contracts(code: CodeMap, own: dict[str, int]) -> Iterator[Claim]:
    files, users = code.files, defaultdict(list)
    ids = {number for number, file in files.items() if file.path in own}
    for file, target in code.db.execute("SELECT file, target FROM links WHERE uses"):
        if file in ids and target in ids:
            users[target].append(file)
    relied_on = [number for number in users if len(users[number]) >= LEAST_USERS]
    query = """
        SELECT DISTINCT qualified, edges.file FROM symbols CROSS JOIN edges ON target = key
        WHERE symbols.file = ?1 AND edges.file != ?1"""
    for number in sorted(relied_on, key=lambda n: (-len(users[n]), files[n].path))[:MOST_CONTRACTS]:
        used = Counter(name for name, file in code.db.execute(query, [number]) if file in ids)
        names = sorted(filter(PLAIN_NAME.fullmatch, used), key=lambda name: (-used[name], name))
        claim = _claim("contract", files[number].path, users=len(users[number]), symbols=names[:4])
        yield claim._replace(from_history=False)
