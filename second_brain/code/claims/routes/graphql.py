"""GraphQL: the root fields that operations select, and the resolvers of fields."""

import re
from collections.abc import Iterator

from second_brain.code.claims.formats import line_at
from second_brain.code.claims.routes.program import Program
from second_brain.code.claims.routes.sources import Ref, Source
from second_brain.code.claims.routes.table import Route
from second_brain.code.claims.routes.terms import CALL, CLASS, FUNCTION, OBJECT

METHOD = "GRAPHQL"
ROOTS = ("Query", "Mutation", "Subscription")
DOCUMENT = re.compile(r"(?:\b(?:gql|graphql)\s*\(?|/\* *GraphQL *\*/)\s*`([^`]*)`")
Found = Iterator[tuple[str, Ref, Ref | None, str]]  # A field, its place, its resolver, a library.
TOKEN = re.compile(
    r'"""[\s\S]*?"""|"(?:\\.|[^"\\\n])*"|#.*|\$\{[^{}]*\}|\.\.\.\s*(?:on\s+)?\w*|[@$]?\w+\s*:?|[{}()]'
)


def operations(path: str, text: str) -> list[tuple[str, int]]:
    """Return each selected root field, such as `Query.users`, with its line."""
    is_whole = path.endswith((".graphql", ".gql"))
    spans = [(0, len(text))] if is_whole else [found.span(1) for found in DOCUMENT.finditer(text)]
    selected = (each for span in spans for each in _selected(text, *span))
    return [(field, line_at(text, at)) for field, at in selected]


def _selected(text: str, start: int, end: int) -> Iterator[tuple[str, int]]:
    braces = parentheses = 0
    keyword = ""
    for found in TOKEN.finditer(text, start, end):
        token = found[0].strip()
        if token in "()":
            parentheses += 1 if token == "(" else -1
        elif parentheses:
            continue
        elif token in "{}":
            braces += 1 if token == "{" else -1
            keyword = (keyword or "Query") if braces else ""
        elif token.isidentifier() and not braces:
            is_operation = token.capitalize() in ROOTS and token.islower()
            keyword = keyword or (token.capitalize() if is_operation else "other")
        elif token.isidentifier() and braces == 1 and keyword in ROOTS and token[:2] != "__":
            yield f"{keyword}.{token}", found.start()


def key(field: str) -> str:
    """Normalize a field's name, since Python's libraries turn `all_users` into `allUsers`."""
    return field.replace("_", "").lower()


def resolvers(program: Program, source: Source) -> Iterator[Route]:
    read = _in_maps if source.family == "javascript" else _in_python
    for field, site, handler, framework in read(program, source):
        symbol = program.sources.symbol_id(handler)
        yield Route(METHOD, field, site.source.path, site.term.line or 1, framework, symbol)


def _in_maps(program: Program, source: Source) -> Found:
    for whole in source.every(OBJECT):
        for root in ROOTS:
            parts = program.refs(whole.given(root), OBJECT)
            parts += [
                more for each in parts for p in each.parts for more in program.refs(p, OBJECT)
            ]
            for fields in parts:
                for name in fields.term.named:
                    value = fields.given(name)
                    inner = program.entry(value, "resolve", "subscribe")
                    if handler := program.handler(inner or value):
                        yield f"{root}.{name}", handler, handler, "resolver map"


def _in_python(program: Program, source: Source) -> Found:
    for call in source.calling("field", "set_field"):
        for made in program.refs(call.receiver, CALL):
            if program.origin(made.parts[0]).startswith("ariadne."):
                owner = program.texts(made.given(0))[0] or made.term.text.removesuffix("Type")
                field = f"{owner}.{program.texts(call.given(0))[0]}"
                yield field, call, program.handler(call.given("@", 1)), "ariadne"
    for made in source.every(CLASS):
        name = made.term.text
        plain = name.replace("Queries", "Query").replace("Mutations", "Mutation")
        owner = next((root for root in ROOTS if plain.endswith(root)), name)
        for member in made.term.named:
            if (value := made.given(member)) and (found := _field(program, made, member, value)):
                yield f"{owner}.{found[0]}", value, found[1], found[2]


def _field(
    program: Program, made: Ref, name: str, value: Ref
) -> tuple[str, Ref | None, str] | None:
    """Return a member's name in the schema, its resolver and its library, if it has a resolver."""
    camel = re.sub(r"(?<=[^_])_(\w)", lambda found: found[1].upper(), name)
    is_function = value.term.kind == FUNCTION
    if not is_function and value.term.kind != CALL:
        return None
    for mark in value.decorators if is_function else [value]:
        origin = program.origin(mark.parts[0] if mark.term.kind == CALL else mark)
        spelled = program.texts(mark.given("name"))[0]
        field = spelled if spelled.isidentifier() else camel
        if re.fullmatch(r"strawberry\w*\.(\w+\.)*(field|mutation|subscription)", origin):
            handler = value if is_function else program.handler(mark.given("resolver", 0))
            return (field, handler, "strawberry") if handler else None
        if is_function:
            continue
        handler = program.handler(mark.given("resolver")) or program.entry(made, f"resolve_{name}")
        if mark.term.text == "Field":
            handler = handler or program.entry(mark.receiver, "mutate", "mutate_and_get_payload")
        if handler:
            return field, handler, "graphene"
    return None
