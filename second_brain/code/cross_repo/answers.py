"""The two questions of a roster, as data."""

import re
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from second_brain.code import languages
from second_brain.code.cross_repo import consumers, imports, roster, routes, targets
from second_brain.code.cross_repo.members import Broken, Hit, Member
from second_brain.code.cross_repo.repositories import United
from second_brain.code.map.symbols import ECHO_CHARS
from second_brain.code.queries import Answer
from second_brain.errors import UserError
from second_brain.settings import Settings
from second_brain.text import shorten

Found = tuple[str, list[Answer], list[Hit]]  # The target's kind, its definitions, and the hits.


def _ask(
    settings: Settings, file: Path, question: Callable[[list[Member], United], Answer]
) -> Answer:
    listed = roster.read(file, settings.user_home)
    members = [Member(settings, each, number) for number, each in enumerate(listed)]
    with ExitStack() as stack:
        for member in members:
            stack.callback(member.code.close)
            with suppress(Broken):
                member.open()
        while True:  # Damage may show only halfway. The rest then answer without that member.
            with suppress(Broken):
                world = United([member for member in members if not member.error])
                return {"roster": file.as_posix(), **question(members, world)}


def _state(member: Member) -> Answer:
    behind = 0 if member.error else len(member.behind)
    state = "broken" if member.error else "behind" if behind else "current"
    facts = {"name": member.name, "path": member.root.as_posix(), "state": state}
    return facts | {"behind": behind, "error": member.error}


def members(settings: Settings, file: Path) -> Answer:
    def describe(member: Member, world: United) -> Answer:
        if member.error:
            return _state(member) | {"files": 0, "packages": [], "depends_on": []}
        packages = dict.fromkeys(package[:2] for package in world.packages[member])
        return _state(member) | {
            "files": sum(languages.name_for(path) != languages.MANIFEST for path in member.paths),
            "packages": [{"ecosystem": kind, "name": name} for kind, name in packages],
            "depends_on": sorted({i.source.name for i in imports.of(world, member) if i.source}),
        }

    return _ask(settings, file, lambda every, world: {"repos": [describe(m, world) for m in every]})


def impact(settings: Settings, file: Path, wanted: str) -> Answer:
    def question(every: list[Member], world: United) -> Answer:
        kind, definitions, hits = _find(every, world, wanted.strip())
        certain = {hit[:3] for hit in hits if hit.label == "resolved"}
        kept = {hit for hit in hits if hit.label == "resolved" or hit[:3] not in certain}
        return {
            "target": wanted,
            "kind": kind,
            "definitions": definitions,
            "hits": [hit._asdict() for hit in sorted(kept, key=lambda hit: (hit.label, hit))],
            "repos": [_state(member) for member in every],
            "routes_not_compiled": [
                m.name for m in world.members if kind == "route" and not routes.is_compiled(m)
            ],
        }

    return _ask(settings, file, question)


def _find(every: list[Member], world: United, wanted: str) -> Found:
    asked = world.members
    if named := [m for m in every if re.match(rf"{re.escape(m.name)}:(?!:)", wanted)]:
        asked, wanted = named, wanted[len(named[0].name) + 1 :]
    broken = [member for member in every if member.error]
    if not asked or asked[0].error:
        first = (asked or broken)[0]
        raise UserError(f"{first.name} cannot answer. {first.error}")
    if route := routes.TARGET.fullmatch(wanted):
        return "route", *routes.find(world, asked, (route[1] or "").upper(), route[2])
    definitions: list[Answer]
    if not named and (packages := imports.publishers(world, wanted)):
        definitions = [{"repo": member.name, "symbol": name} for member, name in packages]
        return "package", definitions, imports.users(world, [name for _, name in packages])
    if found := targets.find(world, asked, wanted):
        definitions = [
            {"repo": t.member.name, "path": t.path, "line": t.line, "symbol": t.qualified}
            for t in found
        ]
        return "symbol", definitions, list(consumers.find(world, found))
    if not named and wanted and (hits := imports.users(world, [wanted])):
        return "package", [], hits
    names = ", ".join(member.name for member in asked)
    cause = f"{shorten(wanted, ECHO_CHARS)!r} is no symbol or package of {names}"
    if broken:
        raise UserError(f"{cause}, and {broken[0].name} was not searched. {broken[0].error}")
    raise UserError(f"{cause}; look for it with `sb code find`. A route starts with a slash.")
