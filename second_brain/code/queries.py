"""What `sb code` and the code tools answer. Each takes a fresh map and gives plain data."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from second_brain.code import languages
from second_brain.code.map import database, symbols, usage
from second_brain.code.map.codemap import CodeMap
from second_brain.code.map.signatures import Text
from second_brain.code.map.symbols import Found
from second_brain.code.map.usage import Site
from second_brain.code.parsing import facts
from second_brain.code.parsing.facts import CALLS, EXTENDS, REFERS
from second_brain.memory import Memory
from second_brain.text import timestamp

if TYPE_CHECKING:
    from second_brain.code.map.history import Commit

Answer = dict[str, Any]
IN_PART = "syntax errors, so read in part"
# How many of each an answer has, at the most.
LEFT_OUT, HOTSPOTS, UNPARSED = 20, 5, 5
EXPLAINED, OWNERS, COMMITS, NAMING_COMMITS = 3, 3, 3, 2
# A map leans toward so many of a task's files, and less toward its tests.
LEANING_FILES, TEST_WEIGHT = 10, 0.25


def index(memory: Memory, code: CodeMap) -> Answer:
    """Make what hooks and Cortex read as it is stored, and give the status."""
    from second_brain.code import brief
    from second_brain.code.claims import compiler

    if not brief.read(memory):  # Later, the worker keeps it current.
        brief.save(code)
    compiler.current(code, compiler.READ_AS_STORED)
    return status(code)


def status(code: CodeMap) -> Answer:
    return code.remembered("status", lambda: _status(code)) | {"changed": code.changed}


def _status(code: CodeMap) -> Answer:
    db, files, history = code.db, code.files.values(), code.history
    edges = dict(db.execute("SELECT how, count(*) FROM edges GROUP BY how"))
    lines = {file.path: file.lines for file in files}
    return {
        "root": code.root.as_posix(),
        "files": len(files),
        "lines": sum(lines.values()),
        "languages": dict(Counter(file.language for file in files).most_common()),
        "symbols": db.execute("SELECT count(*) FROM symbols").fetchone()[0],
        "calls": edges.get(CALLS, 0),
        "unresolved_calls": edges.get(facts.MAY_CALL, 0),
        "commits": len(history.commits),
        "hotspots": [
            {"path": path, "commits": n} for path, n in history.hotspots(lines)[:HOTSPOTS]
        ],
        "left_out": [
            {"reason": reason, "count": len(paths), "paths": paths[:LEFT_OUT]}
            for reason, paths in left_out(code).items()
        ],
        "gaps": _gaps(code),
    }


def left_out(code: CodeMap) -> dict[str, list[str]]:
    """The files of which the map has nothing or only a part, by reason."""
    found = defaultdict(list)
    query = "SELECT path, language, left_out, has_errors FROM files ORDER BY path"
    for path, language, reason, has_errors in code.db.execute(query):
        if reason or has_errors:
            found[reason or IN_PART].append(path)
        elif language not in (*languages.PARSED, languages.MANIFEST):
            found[f"{language} is not indexed"].append(path)
    return dict(found)


def _gaps(code: CodeMap) -> list[str]:
    found = [code.history.gap]
    if excluded := database.get(code.db, database.EXCLUDED):
        found.append(f"code_exclude leaves out {excluded:,} files.")
    if not database.get(code.db, database.BY_GIT):
        found.append("git could not list the files, so .gitignore was not honoured.")
    return list(filter(None, found))


def find(code: CodeMap, text: str, limit: int) -> Answer:
    read = Text(code)
    return {"symbols": [_described(each, read) for each in symbols.search(code, text, limit)]}


def _described(found: Found, read: Text) -> Answer:
    return found.facts() | {"end_line": found.end_line, "signature": read.signature(found)}


def outline(code: CodeMap, wanted: str) -> Answer:
    path, read = symbols.file(code, wanted), Text(code)
    query = "SELECT lines, has_errors FROM files WHERE path = ?"
    lines, has_errors = code.db.execute(query, [path]).fetchone()
    imports = """
        SELECT used.path FROM files user JOIN links ON links.file = user.id
        JOIN files used ON used.id = target WHERE user.path = ? AND imports ORDER BY used.path"""
    inside = symbols.in_file(code, path)
    # `var f = exports.f = () => …` is a variable and a function, and is listed as the function.
    defined = {(each.key, each.line) for each in inside if each.kind != "variable"}
    inside = [s for s in inside if s.kind != "variable" or (s.key, s.line) not in defined]
    return {
        "path": path,
        "lines": lines,
        "has_errors": bool(has_errors),
        "imports": [row[0] for row in code.db.execute(imports, [path])],
        "symbols": [_described(each, read) for each in inside],
    }


def callers(code: CodeMap, wanted: str) -> Answer:
    return _callers(code, symbols.named(code, wanted))


def _callers(code: CodeMap, found: list[Found]) -> Answer:
    targets = {key: each.id for each in found for key in usage.called_as(each)}
    certain = _listed(usage.sites(code, targets, CALLS), targets)
    taken = {(site["path"], site["line"]) for site in certain}
    unsure = {s: why for s, why in usage.possible(code, found).items() if s[:2] not in taken}
    return {
        "symbols": [each.facts() for each in found],
        "callers": certain,
        "possible": [_site(site) | {"reason": why} for site, why in unsure.items()],
        "references": _listed(usage.sites(code, targets, REFERS), targets),
        "subtypes": _listed(usage.sites(code, [each.key for each in found], EXTENDS), targets),
        "unknowns": _unseen(code, found),
        "method": "extracted",
    }


def _site(site: Site) -> Answer:
    return {"path": site.path, "line": site.line, "symbol": site.symbol}


def _listed(sites: Iterable[Site], targets: Mapping[int, str]) -> list[Answer]:
    """One entry a line, though a call through an alias has two targets."""
    return list({s[:3]: _site(s) | {"target": targets[s.target]} for s in sites}.values())


def _outlined(found: list[Found]) -> list[str]:
    names = sorted({each.language for each in found} & languages.OUTLINED)
    return [f"Calls in {name} are not indexed, so all are only possible." for name in names]


def _unseen(code: CodeMap, found: list[Found]) -> list[str]:
    unknowns = _outlined(found)
    if any(each.kind in ("property", "field", "variable") for each in found):
        unknowns.append("Reads of a variable, a field or a property are not indexed, only calls.")
    if named := symbols.unparsed_mentions(code, found[0].name)[:UNPARSED]:
        unknowns.append(f"It is also named in files that are not indexed: {', '.join(named)}")
    return unknowns


def explain(
    code: CodeMap, wanted: str, notes_about: Callable[[Found], list[Answer]], *, source: bool
) -> Answer:
    found, read = symbols.named(code, wanted), Text(code)
    if len(found) > EXPLAINED:
        return {"symbols": [_described(each, read) for each in found], "ambiguous": True}
    explained = []
    for each in found:
        known = _described(each, read) | _callers(code, [each])
        del known["symbols"]
        known["callees"] = [callee.facts() for callee in symbols.used_by(code, each, CALLS)]
        known["bases"] = [base.facts() for base in symbols.used_by(code, each, EXTENDS)]
        known["history"] = history_of(code, each.path, each.name)
        known["notes"] = notes_about(each)
        explained.append(known | ({"source": read.source(each)} if source else {}))
    return {"symbols": explained, "ambiguous": False}


def history_of(code: CodeMap, path: str, name: str = "") -> Answer:
    """Of the file. Commits whose subjects name the symbol come first."""
    commits, owners = code.history.of(path), code.history.owners(path)
    naming = [commit for commit in commits if name and name in commit.subject][:NAMING_COMMITS]
    return {
        "commits": len(commits),
        "owners": [{"name": who, "commits": n} for who, n in owners[:OWNERS]],
        "latest": [commit_facts(each) for each in list(dict.fromkeys(naming + commits))[:COMMITS]],
    }


def commit_facts(commit: "Commit") -> Answer:
    return {"commit": commit.id, "date": timestamp(commit.time)[:10], "subject": commit.subject}


def neighbors(code: CodeMap, wanted: str, depth: int) -> Answer:
    from second_brain.code.map import blast_radius

    is_path = "#" not in wanted and ("/" in wanted or _is_file_name(code, wanted))
    if is_path:
        paths = [symbols.file(code, wanted)]
        found = symbols.distinct(symbols.in_file(code, paths[0]))
    else:
        named = symbols.named(code, wanted)
        paths, found = sorted({each.path for each in named}), blast_radius.with_members(code, named)
    reached = blast_radius.rings(code, found, max(depth, blast_radius.TEST_DEPTH))
    own = {each.key for each in found}
    calling = {
        site[:3]: _site(site) | {"depth": steps}
        for steps, ring in reversed(list(enumerate(reached[:depth], 1)))
        for site in ring
        if site.user not in own and not (is_path and site.path in paths)
    }
    tests = blast_radius.tests(code, paths, reached)
    unseen = _outlined(found) if is_path else _unseen(code, named)
    return {
        "target": paths if is_path else [each.id for each in named],
        "callers": sorted(calling.values(), key=lambda each: each["depth"]),
        "possible": [] if is_path else _callers(code, named)["possible"],
        "clients": _clients(code, set(paths if is_path else ()), blast_radius.ids(found, reached)),
        "importers": [{"path": path} for path in usage.linked_to(code, paths, importing=True)],
        "tests": [{"path": p, "reason": why, "method": how} for p, (why, how) in tests.items()],
        "co_change": [
            {"path": path, "together": shared, "of": total, "method": "derived"}
            for path, shared, total in blast_radius.changed_with(code, paths)
        ],
        "history": history_of(code, paths[0]),
        "unknowns": list(filter(None, [code.history.gap, *unseen])),
    }


def _clients(code: CodeMap, paths: set[str], ids: set[str]) -> list[Answer]:
    """Front-end calls whose handlers are in these files, or are these symbols."""
    from second_brain.code.claims import compiler
    from second_brain.code.claims.routes import matching

    known = compiler.current(code, ["behaviour"])
    calls = matching.clients_of(known, paths, ids)
    return list({(each["path"], each["line"]): each for each in calls}.values())


def _is_file_name(code: CodeMap, wanted: str) -> bool:
    """`Model.go` may be a method too, so a file of that name has to exist."""
    names = (row[0].rpartition("/")[2] for row in code.db.execute("SELECT path FROM files"))
    return "." in wanted and (wanted in names or (code.root / wanted).exists())


def overview(code: CodeMap, task: str, tokens: int) -> Answer:
    from second_brain.code.map import overview, relevance
    from second_brain.code.map.sources import is_test

    best = relevance.rank(code.corpus, code.history, task, LEANING_FILES) if task else []
    leaning = {
        path: relevance.odds(score, best[0].score) * (TEST_WEIGHT if is_test(path) else 1)
        for path, score, _ in best
    }
    return overview.within(code, tokens, leaning)
