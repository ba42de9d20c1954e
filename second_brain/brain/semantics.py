"""What the code is about, as far as its shape and its names can say with no model."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from second_brain.brain import contexts
from second_brain.brain.view import View
from second_brain.claims import Claim
from second_brain.code import facts, languages, symbols, words
from second_brain.code.codemap import CodeMap
from second_brain.code.overview import is_aside
from second_brain.code.symbols import Found

TERMS, ENTITIES, FIELDS = 24, 12, 8
FAMILIES = dict.fromkeys(("TypeScript", "TSX"), "JavaScript")
MODELS = re.compile(r"(?i)(?:^|/)(?:models?|entit(?:y|ies)|schemas?|domain)[/.]")
# Any program has these, so they say nothing of this one.
GENERIC = frozenset(
    words.stem(word)
    for word in """add all any args base bool build builder byte call can cfg check class config
    create ctx data default delete err error file find fmt from func function get has helper impl
    index init int interface internal into item iter key kind len list load make map max method min
    mod module name new next none not num object option out param parse props ref remove result run
    self set size start str string test type update use util val value var write read main empty
    array end version constructor mut inner info decorator""".split()
)


def applies(view: View) -> bool:
    return any(file.language in languages.PARSED for file in view.code.files.values())


def extract(view: View) -> Iterator[Claim]:
    code = view.code
    own = {n: f.path for n, f in code.files.items() if f.language in languages.PARSED and f.lines}
    own = {n: path for n, path in own.items() if not is_aside(path) and path[0] != "."} or own
    family = {n: FAMILIES.get(code.files[n].language, code.files[n].language) for n in own}
    # A lone script in another language, such as a package formula, is no part.
    sizes = Counter(family.values())
    own = {n: path for n, path in own.items() if sizes[family[n]] > 1 or len(own) < 20}
    found = symbols.select(
        code, f"file {symbols.AMONG} AND qualified NOT GLOB 'tests.*'", str(list(own))
    )
    rows = code.db.execute("SELECT file, target FROM links WHERE uses")
    links = [(own[file], own[target]) for file, target in rows if file in own and target in own]
    said, spelling = _words(found)
    everywhere = Counter(word for each in said.values() for word in each)
    for context in contexts.find({path: family[n] for n, path in own.items()}, links):
        here = Counter(word for path in context.files for word in said[path])
        telling = sorted(here, key=lambda w: (-(here[w] ** 2) / everywhere[w], w))[:6]
        data = context._asdict() | {"files": len(context.files)}
        data["terms"] = [spelling[word] for word in telling if here[word] > 1]
        yield Claim(f"context:{data.pop('name')}", "semantics", data, method="derived")
    common = sorted(everywhere, key=lambda word: (-everywhere[word], word))[:TERMS]
    if terms := [spelling[word] for word in common if everywhere[word] > 1]:
        yield Claim("vocabulary:names", "semantics", {"terms": terms}, method="derived")
    yield from _entities(code, found, own)


def _words(found: list[Found]) -> tuple[defaultdict[str, set[str]], dict[str, str]]:
    """The stems in each file's names, and the shortest way in which each is spelled."""
    said, spelling = defaultdict(set), dict[str, str]()
    # Fields and inner helpers are named for the moment. What stands at the top is named with care.
    named = (
        s for s in found if s.kind != "field" and s.qualified.count(".") <= (s.kind == "method")
    )
    for path, name in {(each.path, each.name) for each in named}:
        for part in map(str.lower, words.PART.findall(name)):
            stem = words.stem(part)
            if (
                len(part) > 2
                and part.isalpha()
                and stem not in GENERIC
                and part not in words.SKIPPED
            ):
                said[path].add(stem)
                spelling[stem] = min(spelling.get(stem, part), part, key=lambda w: (len(w), w))
    return said, spelling


def _entities(code: CodeMap, found: list[Found], own: dict[int, str]) -> Iterator[Claim]:
    """The types that hold data and that most files know. Those in a file of models come first."""
    members, fields = defaultdict(list), defaultdict[tuple[int, str], list[str]](list)
    for each in found:
        owner = (each.file, each.qualified.partition(".")[0])
        members[owner].append(each.key)
        if each.kind in ("field", "property") and each.qualified.count(".") == 1:
            fields[owner] += [] if each.name.startswith(("_", "#")) else [each.name]
    users = defaultdict(set)
    query = f"SELECT DISTINCT target, file FROM edges WHERE file {symbols.AMONG} AND how != ?"
    for target, file in code.db.execute(query, [str(list(own)), facts.MAY_CALL]):
        users[target].add(file)

    def weight(kind: Found) -> float:
        owner = (kind.file, kind.qualified)
        known = len({file for key in members[owner] for file in users[key]} - {kind.file})
        is_model = bool(MODELS.search(kind.path) and fields[owner])
        return (known + is_model) * (3 if is_model else 1 if fields[owner] else 0.5)

    types = [s for s in symbols.distinct(found) if s.kind in facts.TYPES and "." not in s.qualified]
    for kind in sorted(filter(weight, types), key=lambda s: (-weight(s), s.id))[:ENTITIES]:
        held = list(dict.fromkeys(fields[kind.file, kind.qualified]))[:FIELDS]
        data = {"name": kind.name, "kind": kind.kind, "fields": held}
        yield Claim(f"entity:{kind.id}", "semantics", data, kind.path, kind.line, "derived")
