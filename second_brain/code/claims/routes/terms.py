"""A source file as a flat list of terms, which have the same form in every language.

A term is a simplified expression, and refers to other terms by their positions in the list. A
variable is replaced by the term that was assigned to it. Each kind uses a `Term`'s fields so:

| Kind      | text          | parts             | named                                |
|-----------|---------------|-------------------|--------------------------------------|
| TEXT      | the string    |                   |                                      |
| JOIN      |               | what is added up  |                                      |
| EITHER    |               | the alternatives  |                                      |
| LIST      |               | the items         |                                      |
| ITEM      |               | the list          |                                      |
| OBJECT    |               | what is spread in | the entries                          |
| NAME      | a free name   |                   |                                      |
| IMPORT    | the specifier |                   |                                      |
| MEMBER    | its name      | its owner         |                                      |
| CALL      | the last name | callee, arguments | keywords, and `@`: what it decorates |
| FUNCTION  | its name      | what it returns   | parameters, and `@1`…: decorators    |
| CLASS     | its name      | its bases         | members, and decorators              |
| PARAMETER | name and type | its default       |                                      |
"""

import re
from collections import ChainMap
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from second_brain.redact import redact

if TYPE_CHECKING:
    from tree_sitter import Node

NOTHING, TEXT, JOIN, EITHER, LIST, ITEM, OBJECT, NAME, IMPORT = range(9)
MEMBER, CALL, FUNCTION, CLASS, PARAMETER = range(9, 14)
MAX_DEPTH, MAX_KEPT_DEPTH = 200, 4
MAX_STRING_CHARS, MAX_TYPE_CHARS = 300, 80
OPERATORS = {"+": JOIN, "||": EITHER, "??": EITHER, "or": EITHER}
VERBS = ("get", "post", "put", "patch", "delete", "head", "options")
# Terms are cached on disk, and any string may be a secret. So a string's text is kept only if it
# looks like a path, is assigned to a name like `prefix`, or is passed where a path is expected.
PATH = re.compile(r"(?:[A-Z]+ +)?(?:/|https?://)\S*|\S*/")
PATH_NAME = re.compile(r"(?i)prefix|path|url|base|method|route|version|rule|endpoint|api|^name$")
SECRET_NAME = re.compile(r"(?i)secret|token|pass|pwd|key|credential")
# For each function, how many of its first arguments may be a path or an HTTP method.
TAKES_PATH = dict.fromkeys(
    """all any route api_route add_url_rule add_api_route websocket path re_path url include use
    basepath group handlefunc nest mount register field set_field objecttype fetch ky axios
    require_http_methods api_view namespace""".split()
    + list(VERBS),
    1,
) | dict.fromkeys(("on", "handle", "match", "request", "newrequest"), 2)
TAKES_PATH["newrequestwithcontext"] = 3


class Term(NamedTuple):
    kind: int
    text: str = ""
    parts: tuple[int, ...] = ()
    named: Mapping[str, int] = {}
    line: int = 0
    owner: int = 0  # The function or class that contains it.


# The same few paths are written in many places, and redacting is slow.
_redact = lru_cache(2000)(redact)
Rule = Callable[["TermBuilder", "Node"], int]


class TermBuilder:
    """Turns one syntax tree into terms.

    Its methods and the rules return a term's position. Term 0 stands for anything that is not
    understood.
    """

    def __init__(self, rules: Mapping[str, Rule], source: bytes) -> None:
        self.rules, self.source = rules, source
        self.terms = [Term(NOTHING)]
        self.scope: ChainMap[str, int] = ChainMap()
        # The file's top-level names, plus `.field`, `export:name`, and `*` for wildcard imports.
        self.top = self.scope.maps[0]
        self.owner = self.branches = self._depth = 0
        self.returns: list[int] = []
        self._strings: dict[int, str] = {}

    def run(self, root: "Node") -> tuple[list[tuple[Any, ...]], dict[str, int]]:
        self.read_children(root)
        return list(map(tuple, self.terms)), dict(self.top)

    def value(self, node: "Node | None") -> int:
        """Convert a node by its rule. If it has none, only its children are converted."""
        if node is None or self._depth > MAX_DEPTH:
            return 0
        self._depth += 1
        found = self.rules.get(node.type, TermBuilder.read_children)(self, node)
        self._depth -= 1
        return found

    def field(self, node: "Node", name: str) -> int:
        return self.value(node.child_by_field_name(name))

    def values(self, node: "Node | None") -> list[int]:
        return [self.value(n) for n in node.named_children if not n.is_extra] if node else []

    def read_children(self, node: "Node") -> int:
        for each in node.named_children:
            self.value(each)
        return 0

    def text(self, node: "Node | None", field: str = "") -> str:
        node = node.child_by_field_name(field) if node and field else node
        return self.source[node.start_byte : node.end_byte].decode(errors="replace") if node else ""

    def add(
        self,
        kind: int,
        text: str = "",
        parts: Iterable[int] = (),
        named: Mapping[str, int] | None = None,
        line: int = 0,
    ) -> int:
        self.terms.append(Term(kind, text, tuple(parts), named or {}, line, self.owner))
        return len(self.terms) - 1

    def string(self, text: str) -> int:
        """Add a string. Its text is left out unless it looks like a path, or `keep` is called."""
        number = self.add(NOTHING)
        if len(text) < MAX_STRING_CHARS:
            self._strings[number] = text
            if not text or PATH.fullmatch(text):
                self.keep(number)
        return number

    def keep(self, number: int, depth: int = 0) -> None:
        """Store a string's text, without any login or query. Until then the string is NOTHING."""
        if (text := self._strings.pop(number, None)) is not None:
            text = re.sub(r"(?<=//)[^/]*@|(?<=\?)\w+=.*", "", text)
            self.terms[number] = Term(TEXT, _redact(text))
        elif self.terms[number].kind in (JOIN, EITHER, LIST, ITEM) and depth < MAX_KEPT_DEPTH:
            for part in self.terms[number].parts:
                self.keep(part, depth + 1)

    def keep_if_path_name(self, name: str, number: int) -> int:
        """Return the term, and store its text if the name that it is given suggests a path."""
        if PATH_NAME.search(name) and not SECRET_NAME.search(name):
            self.keep(number)
        return number

    def bind(self, name: str, number: int) -> None:
        self.scope[name] = self.keep_if_path_name(name, number)

    def assign(self, name: str, number: int) -> None:
        """Assign a term to a name. In a branch, the name may also keep its former value."""
        home = next((names for names in self.scope.maps if name in names), self.top)
        if self.branches and home.get(name):
            number = self.add(EITHER, "", (home[name], number))
        home[name] = self.keep_if_path_name(name, number)

    def add_alternative(self, key: str, number: int) -> None:
        """Add one more possible value to a key that the whole file shares."""
        if self.keep_if_path_name(key, number):
            before = self.top.get(key)
            self.top[key] = self.add(EITHER, "", (before, number)) if before else number

    def member(self, owner: int, name: str, line: int = 0) -> int:
        return self.add(MEMBER, name, (owner,), None, line)

    def call(self, callee: int, arguments: list[int], named: dict[str, int], node: "Node") -> int:
        called = self.terms[callee]
        name = called.text if called.kind in (NAME, MEMBER, FUNCTION, IMPORT) else ""
        for each in arguments[: TAKES_PATH.get(name.lower(), 0)]:
            self.keep(each)
        line = (node.child_by_field_name("arguments") or node).start_point[0] + 1
        return self.add(CALL, name, (callee, *arguments), named, line)

    def function(
        self, node: "Node", name: "Node | None", parameters: Iterable[tuple[str, str, int]]
    ) -> int:
        """Add a function.

        Each parameter has a name, a type and a default, and its term holds its position in the
        `line` field.
        """
        number, listed = self.add(NOTHING), list(parameters)
        outer = self.scope, self.owner, self.returns, self.branches
        self.scope, self.owner, self.returns, self.branches = self.scope.new_child(), number, [], 0
        for at, (each, kind, default) in enumerate(listed):
            kind = "" if '"' in kind or "'" in kind else kind[:MAX_TYPE_CHARS]
            self.bind(each, self.add(PARAMETER, f"{each} {kind}", [default], None, at))
            self.keep_if_path_name(each, default)
        named = dict(self.scope.maps[0])
        returns = (*filter(None, [self.field(node, "body"), *self.returns]),)
        self.scope, self.owner, self.returns, self.branches = outer
        line = (name or node).start_point[0] + 1
        self.terms[number] = Term(FUNCTION, self.text(name), returns, named, line, self.owner)
        return number

    def type(self, node: "Node", bases: list[int]) -> int:
        number, outer = self.add(NOTHING), (self.scope, self.owner)
        self.scope, self.owner = self.scope.new_child(), number
        self.field(node, "body")
        members = dict(self.scope.maps[0])
        self.scope, self.owner = outer
        line = (node.child_by_field_name("name") or node).start_point[0] + 1
        name = self.text(node, "name")
        self.terms[number] = Term(CLASS, name, tuple(bases), members, line, self.owner)
        self.bind(name, number)
        return number


def name(builder: TermBuilder, node: "Node") -> int:
    """The rule for an identifier: the term that was assigned to it, or else a NAME."""
    spelled = builder.text(node)
    for names in builder.scope.maps:
        if spelled in names:
            return names[spelled]
    return builder.add(NAME, spelled, line=node.start_point[0] + 1)


def member(owner: str, field: str) -> Rule:
    """Make the rule for `owner.field`, given the grammar's names for those two children."""

    def rule(builder: TermBuilder, node: "Node") -> int:
        return builder.member(
            builder.field(node, owner), builder.text(node, field), node.end_point[0] + 1
        )

    return rule


def call(builder: TermBuilder, node: "Node") -> int:
    callee = builder.field(node, "function") or builder.field(node, "constructor")
    return builder.call(callee, builder.values(node.child_by_field_name("arguments")), {}, node)


def quoted(builder: TermBuilder, node: "Node") -> int:
    return builder.string(builder.text(node)[1:-1])


def first(builder: TermBuilder, node: "Node") -> int:
    """The rule for a wrapper, such as parentheses, whose value is that of its first child."""
    return next(iter(builder.values(node)), 0)


def items(builder: TermBuilder, node: "Node") -> int:
    return builder.add(LIST, "", builder.values(node))


def spread(builder: TermBuilder, node: "Node") -> int:
    return builder.add(ITEM, "", builder.values(node))


def loop(builder: TermBuilder, node: "Node") -> int:
    builder.bind(builder.text(node, "left"), builder.add(ITEM, "", [builder.field(node, "right")]))
    return builder.field(node, "body")


def binary(builder: TermBuilder, node: "Node") -> int:
    sides = builder.field(node, "left"), builder.field(node, "right")
    kind = OPERATORS.get(builder.text(node, "operator"))
    return builder.add(kind, "", sides) if kind else 0


def returned(builder: TermBuilder, node: "Node") -> int:
    builder.returns.append(first(builder, node))
    return 0


def branch(builder: TermBuilder, node: "Node") -> int:
    """The rule for code that may not run. An assignment in it only adds an alternative."""
    builder.branches += 1
    builder.read_children(node)
    builder.branches -= 1
    return 0


def block(builder: TermBuilder, node: "Node") -> int:
    """Add a block. Its value is that of its last expression, as in Rust."""
    builder.scope = builder.scope.new_child()
    found = builder.values(node)
    builder.scope = builder.scope.parents
    return found[-1] if found else 0


def skip(builder: TermBuilder, node: "Node") -> int:
    return 0
