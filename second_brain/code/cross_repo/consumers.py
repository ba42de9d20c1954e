"""Who uses a symbol or a field in the other members."""

import re
from collections.abc import Iterator
from contextlib import suppress

from second_brain.code import languages
from second_brain.code.cross_repo import imports
from second_brain.code.cross_repo.members import Hit, Member
from second_brain.code.cross_repo.repositories import United
from second_brain.code.cross_repo.targets import Target
from second_brain.code.map import edges
from second_brain.code.map.mentions import Mentions
from second_brain.code.parsing import facts, syntax
from second_brain.code.parsing.facts import TOP_LEVEL, Expr, Symbol
from second_brain.code.parsing.resolver import Resolver

# Languages that are not resolved, and whose code can use that of one that is.
GUESTS = dict.fromkeys(("Vue", "Svelte", "Astro"), "JavaScript") | {"Cython": "Python"}
GUESTS |= dict.fromkeys(("Kotlin", "Scala", "Groovy", "Clojure"), "Java")


def _family(path: str) -> str:
    language = languages.name_for(path)
    return GUESTS.get(language) or languages.family(language)


def find(world: United, targets: list[Target]) -> Iterator[Hit]:
    groups: dict[tuple[Member, str, str, bool], list[Target]] = {}
    for target in targets:
        for member in (each for each in world.members if each is not target.member):
            kind = (member, target.name, _family(target.path), bool(target.holders))
            groups.setdefault(kind, []).append(target)
    for (member, name, language, is_member), group in groups.items():
        paths = {*member.mentioning(name), *(() if is_member else _importing(world, member, group))}
        for path in sorted(each for each in paths if _family(each) == language):
            if languages.name_for(path) in languages.RESOLVED:
                with suppress(*syntax.UNREADABLE):
                    yield from _read(world, member, path, group)
                    continue
            yield from _search(member, path, name)


def _importing(world: United, member: Member, targets: list[Target]) -> Iterator[str]:
    """A default import, or one through a re-export, need not have the symbol's name."""
    keys = {target.key for target in targets}
    for each in imports.of(world, member):
        if each.source and keys & _keys(world.resolver(member.placed(each.path)), each.expr):
            yield each.path


def _search(member: Member, path: str, name: str) -> Iterator[Hit]:
    for line, text in enumerate(member.text(path).split("\n"), 1):
        if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text):
            yield Hit(member.name, path, line, member.enclosing(path, line), "textual")


def _read(world: United, member: Member, path: str, targets: list[Target]) -> Iterator[Hit]:
    name, is_member, text = targets[0].name, bool(targets[0].holders), member.text(path)
    if is_member and name not in text:  # The word index knows neither case nor endings.
        return
    whole, language = member.placed(path), languages.load(languages.name_for(path))
    reader = Mentions(language, whole, name, is_member=is_member)
    world.reread = {whole: reader.read(text.encode(errors="replace")).table}
    resolver = world.resolver(whole)
    for line, expr, is_alias in reader.found:
        if meant := _meant(resolver, expr, targets):
            yield Hit(member.name, path, line, _around(reader.symbols, line), "resolved", meant.id)
        elif not is_alias and _is_open(resolver, expr):
            yield Hit(member.name, path, line, _around(reader.symbols, line), "textual")


def _around(symbols: list[Symbol], line: int) -> str:
    around = [symbol for symbol in symbols if symbol.line <= line <= symbol.end_line]
    return max(around, key=lambda symbol: symbol.line).qualified if around else TOP_LEVEL


def _keys(resolver: Resolver, expr: Expr) -> set[int]:
    """An import leads to any kind of symbol, and a call goes on through an alias."""
    uses = [(how, expr, 0, 0) for how in (facts.IMPORTS, facts.CALLS)]
    return {row[0] for row in edges.find(resolver, uses).rows}


def _meant(resolver: Resolver, expr: Expr, targets: list[Target]) -> Target | None:
    by_holder = {holder: target for target in targets for holder in target.holders}
    if by_holder and isinstance(expr, tuple) and expr[0] == facts.MEMBER:
        # In Go, and of Java's fields, a nearer member hides the other and does not override it.
        hides = resolver.path.endswith(".go") or (
            resolver.path.endswith(".java") and not expr[2].endswith("()")
        )
        for value in resolver.evaluate(resolver.path, expr[1]):
            for holder in resolver.holders(value, expr[2])[: 1 if hides else None]:
                if holder in by_holder:
                    return by_holder[holder]
        return None
    keys = _keys(resolver, expr)
    return next((target for target in targets if target.key in keys), None)


def _is_open(resolver: Resolver, expr: Expr) -> bool:
    """Whether it is a member of something that is not known to have one of its own."""
    if not isinstance(expr, tuple) or expr[0] != facts.MEMBER:
        return False
    owners = resolver.evaluate(resolver.path, expr[1])
    is_argument = bool(owners) and all(
        owner.kind == facts.DEFINED and resolver.definition(owner).kind in facts.FUNCTIONS
        for owner in owners
    )
    return not is_argument and not resolver.entries(resolver.path, expr)
