"""The code pack: the files that a task is about and what it can break, within a token budget.

Beside its files, a pack has the sections in `FACETS`, each a list of claims.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from itertools import zip_longest
from typing import Any

from second_brain.claims import Claim
from second_brain.code import claim_queries, queries
from second_brain.code.claims import compiler, constraints
from second_brain.code.claims.routes import matching
from second_brain.code.claims.runbook import evidence
from second_brain.code.languages.table import OUTLINED_LANGUAGES, RESOLVED_LANGUAGES, language_of
from second_brain.code.map import blast_radius, relevance, symbols, usage, words
from second_brain.code.map.codemap import CodeMap
from second_brain.code.map.relevance import Ranked
from second_brain.code.map.relevant_symbols import ANCHOR_FILES, anchors
from second_brain.code.map.signatures import Text
from second_brain.code.map.sources import is_test
from second_brain.code.map.symbols import Found
from second_brain.code.parsing.facts import CALLS, EXTENDS, IMPORTS, REFERS
from second_brain.code.render import some
from second_brain.memory import Memory
from second_brain.notes import disputes, find, past_sessions, render
from second_brain.search import gate
from second_brain.store.markdown import captions
from second_brain.text import BYTES_PER_CODE_TOKEN, count, shorten

Answer = dict[str, Any]  # The pack, or an entry in it, whose keys depend on its facet.

MAX_CLAIMS = 8
# The most of each that a pack lists.
CALLERS, CLIENTS, TESTS, PARTNERS = 4, 3, 3, 2
CONTRACTS, PRECEDENTS, PAGES, SESSIONS, ABSENT_NAMES, PATHS_EACH = 5, 4, 3, 2, 5, 3
# How many of the best anchors, files and hits the other facets start from.
RADIUS_ANCHORS, RADIUS_DEPTH, CONTRACT_FILES, NEAR_FILES, SEARCHED_PAGES = 3, 3, 2, 3, 5
# A file's reasons are its strongest signals, of those that add this much to its score.
REASONS, LEAST_REASON = 3, 0.3
TASK_CHARS, GOAL_CHARS = 200, 100
OUTCOMES = {"pass": "tests passed", "fail": "tests failed"}
# Each facet, with how one of its claims reads. When room is short, they take turns in this order.
FACETS: dict[str, Callable[[Answer], str]] = {
    "anchors": lambda c: f"{c['path']}#{c['symbol']}:{c['line']} {c['signature']}",
    "unknowns": lambda c: str(c["text"]),
    "constraints": lambda c: str(c["text"]),
    "memory": lambda c: _session(c) if "goal" in c else _page(c),
    "blast_radius": lambda c: f"{c['path']} {c['reason']}",
    "runbook": lambda c: str(c["text"]),
    "contracts": lambda c: (
        f"{c['path']}#{c['symbol']} is used by {count(c['users'], 'other file')}"
    ),
    "precedent": lambda c: f"{c['commit']} {c['date']} {c['subject']} ({', '.join(c['files'])})",
}


def build(
    memory: Memory, code: CodeMap, task: str, limit: int, tokens: int, *, extracted: bool = False
) -> Answer:
    ranked = relevance.rank(
        code.corpus, code.history, task, limit, past_sessions.votes(memory, task)
    )
    found = anchors(code, ranked, task)
    read, paths = Text(code), [each.path for each in ranked]
    claims: dict[str, list[Answer]] = {name: [] for name in FACETS}
    claims["anchors"] = [_mark_extracted(a.facts(), signature=read.signature(a)) for a in found]
    claims["contracts"] = _contracts(code, found)
    claims["precedent"] = list(_precedent(code, task, paths))
    known = claim_queries.current_claims(memory, code, compiler.READ_AS_STORED)
    near = list(dict.fromkeys([*(each.path for each in found), *paths[:NEAR_FILES]]))
    holding = {c.id: c for path in near for c in constraints.applying(known.claims, path)}
    declared_first = sorted(holding.values(), key=lambda claim: claim.method != "asserted")
    claims["constraints"] = list(map(claim_queries.constraint, declared_first[:MAX_CLAIMS]))
    claims["runbook"] = _runbook(known, near[0] if near else "")
    claims["blast_radius"] = list(_radius(code, known, found[:RADIUS_ANCHORS]))
    claims["memory"] = [] if extracted else _memory(memory, task)
    claims["unknowns"] = _disputes(memory, paths, claims)
    claims["unknowns"] += [_mark_extracted({"text": text}) for text in _unknowns(code, task, paths)]
    if extracted:
        claims = {n: [c for c in each if c["method"] == "extracted"] for n, each in claims.items()}
    files = [
        {
            "path": each.path,
            "score": round(each.score, 2),
            "method": "derived",
            "why": _strongest_signals(each),
        }
        for each in ranked
    ]
    return _fit_to_budget({"task": task[:TASK_CHARS], "files": files}, claims, tokens)


def _mark_extracted(claim: Mapping[str, Any], **more: object) -> Answer:
    return {**claim, **more, "method": "extracted"}


def _strongest_signals(ranked: Ranked) -> list[str]:
    strongest = Counter(ranked.signals).most_common(REASONS)
    return [name for name, share in strongest if share > LEAST_REASON]


def _precedent(code: CodeMap, task: str, paths: list[str]) -> Iterator[Answer]:
    for commit in relevance.precedent(code.history, task, set(paths), PRECEDENTS):
        changed = [path for path in paths if path in commit.paths]
        yield _mark_extracted(queries.commit_facts(commit), files=changed[:PATHS_EACH])


def _radius(code: CodeMap, known: compiler.Compiled, found: list[Found]) -> Iterator[Answer]:
    paths = list(dict.fromkeys(each.path for each in found))
    names = {key: each.qualified for each in found for key in usage.called_as(each)}
    reached = blast_radius.rings(code, found, RADIUS_DEPTH)
    uses = Counter(
        (s.path, names[s.target])
        for ring in reached[:1]
        for s in ring
        if not blast_radius.in_test(s)
    )
    for path, name in [use for use, _ in uses.most_common() if use[0] not in paths][:CALLERS]:
        yield _mark_extracted({"path": path, "kind": "caller", "reason": f"uses {name}"})
    clients: dict[str, matching.Client] = {}
    for each in matching.clients_of(known, set(), blast_radius.ids(found, reached)):
        clients.setdefault(each["path"], each)
    for each in list(clients.values())[:CLIENTS]:
        yield {**each, "kind": "client", "reason": f"calls {each['route']}"}
    for path, (why, method) in list(blast_radius.tests(code, paths, reached).items())[:TESTS]:
        yield {"path": path, "kind": "test", "reason": f"is a test that {why}", "method": method}
    for path, shared, total in blast_radius.changed_with(code, paths[:1])[:PARTNERS]:
        why = f"changed with {paths[0]} in {shared} of {total} commits"
        yield {"path": path, "kind": "co-change", "reason": why, "method": "derived"}


def _contracts(code: CodeMap, found: list[Found]) -> list[Answer]:
    """The symbols of the anchors' files that other code uses. Tests do not count as users."""
    paths = list(dict.fromkeys(each.path for each in found))[:CONTRACT_FILES]
    inside = {s.key: s for path in paths for s in symbols.distinct(symbols.in_file(code, path))}
    uses = usage.files_using(code, inside, CALLS, REFERS, EXTENDS, IMPORTS)
    users = Counter(key for key, path in uses if path != inside[key].path and not is_test(path))
    order = sorted(users, key=lambda key: (inside[key] not in found, -users[key], inside[key].id))
    return [_mark_extracted(inside[key].facts(), users=users[key]) for key in order[:CONTRACTS]]


def _runbook(known: compiler.Compiled, path: str) -> list[Answer]:
    """The main command for each kind of check, and any that is known to fail."""
    chosen: dict[str, Claim] = {}
    for claim in evidence.for_path(known.claims, path):
        if claim.status == "refuted":
            chosen[claim.id] = claim
        elif claim.data["purpose"] in ("test", "lint", "build"):
            chosen.setdefault(claim.data["purpose"], claim)
    order = sorted(
        chosen.values(), key=lambda c: (c.status != "refuted", c.data["purpose"] != "test")
    )
    return list(map(claim_queries.command, order))


def _memory(memory: Memory, task: str) -> list[Answer]:

    hits = find.without_clippings(find.search(memory, task, SEARCHED_PAGES, lexical=True))
    reasons = gate.reasons_left_out([(hit.score, hit.evidence) for hit in hits])
    pages = [render.hit(hit) for hit, no in zip(hits, reasons, strict=True) if not no][:PAGES]
    # In turns, so that a small budget has room for the best of each.
    turns = zip_longest(pages, past_sessions.similar(memory, task, SESSIONS))
    return [each for turn in turns for each in turn if each]


def _page(hit: Answer) -> str:
    status = "; ".join(filter(None, [hit["status"], hit.get("remark")]))
    text = captions.line(hit["title"], hit["headings"], hit["snippet"])
    return captions.labelled(hit["shown_id"], [status], text)


def _session(earlier: Answer) -> str:
    verb, files = ("edited", earlier["edited"]) if earlier["edited"] else ("read", earlier["files"])
    lead = f'{earlier["date"]} session "{shorten(earlier["goal"], GOAL_CHARS)}"'
    ended = OUTCOMES.get(earlier["outcome"], "outcome unknown")
    return f"{lead} {verb} {some(files, PATHS_EACH)}; {ended}"


def _disputes(memory: Memory, paths: list[str], claims: dict[str, list[Answer]]) -> list[Answer]:

    disputable = claims["memory"] + claims["constraints"] + claims["runbook"]
    ids = [each["id"] for each in disputable if "id" in each]
    ids += [f"{each['path']}#{each['symbol']}" for each in claims["anchors"]]
    return [{"text": text, "method": "inferred"} for text in disputes.for_pack(memory, paths, ids)]


def _unknowns(code: CodeMap, task: str, paths: list[str]) -> Iterator[str]:
    if not paths:
        yield "No word of the task is in the indexed code or its history."
    spelled = dict.fromkeys(re.findall(r"\w{4,60}", " ".join(relevance.code_like(task))))
    absent = [n for n in spelled if not n.istitle() and not code.postings(words.whole(n))]
    if absent and paths:
        yield f"Nowhere in the indexed code: {', '.join(absent[:ABSENT_NAMES])}."
    spoken = {language_of(path) for path in paths}
    for name in sorted(spoken - RESOLVED_LANGUAGES):
        what = f"Calls in {name} are" if name in OUTLINED_LANGUAGES else f"{name} is"
        yield f"{what} not indexed, so the blast radius is partial."
    folders = {path.rpartition("/")[0] for path in paths[:ANCHOR_FILES]}
    for reason, skipped in queries.left_out(code).items():
        # A file that was read in part could have been ranked, so it counts only if it was.
        beside = set() if reason == queries.IN_PART else folders
        near = [path for path in skipped if path in paths or path.rpartition("/")[0] in beside]
        if near or not paths:
            yield f"Left out ({reason}): {', '.join((near or skipped)[:PATHS_EACH])}."
    yield from filter(None, [code.history.gap])
    if paths:
        yield "Calls by reflection, strings or untyped values are not seen."


def _fit_to_budget(pack: Answer, claims: dict[str, list[Answer]], tokens: int) -> Answer:
    """Files come first. Then each facet gets its best claim, and so on while there is room."""
    # Until the end, room is kept for the line that says that there is more.
    pack |= {name: [] for name in FACETS} | {"omitted": 1}
    limit, wanted = (
        tokens * BYTES_PER_CODE_TOKEN,
        len(pack["files"]) + sum(map(len, claims.values())),
    )
    while len(pack["files"]) > 1 and len(describe(pack).encode()) > limit:
        pack["files"].pop()
    for turn in range(MAX_CLAIMS + 1):
        for name, each in claims.items():
            if len(pack[name]) == turn < len(each):
                pack[name].append(each[turn])
                if len(describe(pack).encode()) > limit:
                    pack[name].pop()
    return pack | {"omitted": wanted - sum(len(pack[name]) for name in ("files", *FACETS))}


def describe(pack: Answer) -> str:
    lines = ["Files, likeliest first (derived):"] if pack["files"] else []
    lines += [f"  {each['path']}" for each in pack["files"]]
    for name, word in FACETS.items():
        if pack[name]:
            lines.append(f"{name.replace('_', ' ').capitalize()}:")
        for claim in pack[name]:
            method = "" if name == "unknowns" else f" [{claim['method']}]"
            lines.append(f"  {word(claim)}{method}")
    if pack["omitted"]:
        lines.append("(A larger budget has more.)")
    return "\n".join(lines)
