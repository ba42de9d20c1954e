"""From a file's syntax tree to its facts. A language's query says which nodes play which role.

@define.KIND  a definition, with @name, and @returns (a type) or @value (its result)
@block        a scope that defines nothing
@bind         a name or a pattern, with @type, @value, or @each (what a loop goes over)
@parameter    the same, in order
@base         a type that the enclosing definition extends
@return       a value that it returns
@call         what is called; @reference is what is passed or applied without a call

Any other role goes to the language's own `read`.
"""

from functools import partial
from typing import TYPE_CHECKING

from second_brain.code.parsing import facts, syntax
from second_brain.code.parsing.facts import Expr, Facts, Symbol, Use
from second_brain.code.parsing.scopes import (
    HOISTED,
    NAMESPACES,
    NEVER,
    Binding,
    Maker,
    Scope,
    unknown,
)
from second_brain.code.parsing.syntax import Captures, captured

if TYPE_CHECKING:
    from tree_sitter import Node

    from second_brain.code.languages.base import Language, Rules, Steps

DEFINE = "define."
# Generated code can chain thousands of calls. Past these, a value is unknown.
MAX_DEPTH, MAX_SIZE, MAX_BINDINGS, MAX_RETURNS = 60, 60, 50, 20
MAX_NAME_CHARS = 200


class Reader:
    """Reads one file. To see more of it, a subclass extends `handle`, `add_symbol` or `finish`."""

    def __init__(self, language: "Language", path: str) -> None:
        self.language, self.path = language, path
        self.root = Scope("file", NEVER, None)
        self.scopes: dict[int, Scope] = {}  # By node.
        self.blocks: dict[int, Scope] = {}
        self.embedded: dict[int, Node] = {}  # By node, the tree of its text parsed by itself.
        self.symbols: list[Symbol] = []
        self.provides: list[str] = []
        self.defining: set[int] = set()  # The bytes at which the names of definitions start.
        self.package, self.source = "", b""
        self._uses: list[tuple[int, Maker, int, int]] = []
        self._reachable: dict[str, Scope] = {"": self.root}
        self._ids: dict[str, int] = {}
        self._depth = self._size = 0

    def read(self, source: bytes) -> Facts:
        language, scope = self.language, self.root
        self.source = language.prepare(source)
        top = syntax.parse(language.grammar, self.source)
        matches = language.matches(self, top)
        for role, _, captures in matches:
            if "name" in captures and role.startswith(DEFINE):
                self.defining.add(captures["name"][0].start_byte)
        for role, node, captures in matches:
            scope = scope.at(node.start_byte)
            scope = self.handle(role, node, captures, scope) or scope
        language.finish(self)
        uses: list[Use] = [
            (how, expr, line, user) for how, make, line, user in self._uses if (expr := make())
        ]
        self.finish(top)
        return Facts(
            self._build_table(), self.symbols, uses, sorted(set(self.provides)), top.has_error
        )

    def release(self) -> None:
        """Let go of everything, after which the reader is of no use.

        Scopes, their bindings and the reader refer to each other. Left to the garbage collector,
        they would add a fifth to the time that reading takes.
        """
        for each in (*self.root.all, self):
            vars(each).clear()

    def finish(self, top: "Node") -> None:
        """Called just before the table is made.

        The table has only the scopes that are reachable.
        """

    def handle(self, role: str, node: "Node", captures: Captures, scope: Scope) -> Scope | None:
        """Handle one match of the query, and return the scope that its node opens, if any."""
        if role == "call":
            self.use(facts.CALLS, partial(self.language.callee, self, node, scope), node, scope)
        elif role in ("bind", "parameter"):
            self._bind(role, node, captures, scope)
        elif role == "return":
            scope.owner.returns.append(partial(self.value, node, scope))
        elif role == "block":
            self.blocks[node.id] = Scope("block", node.end_byte, scope)
            return self.blocks[node.id]
        elif role == "reference":
            self.use(facts.REFERS, partial(self.value, node, scope), node, scope)
        elif role == "base":
            make = partial(self.type, node, scope.owner.parent or scope)
            scope.owner.bases.append(make)
            self.use(facts.EXTENDS, make, node, scope)
        elif role.startswith(DEFINE):
            # Of two patterns for one node, the first in the query wins.
            if node.id not in self.scopes:
                return self._define(role.removeprefix(DEFINE), node, captures, scope)
        else:
            return self.language.read(self, role, node, captures, scope)
        return None

    def _define(self, kind: str, node: "Node", captures: Captures, around: Scope) -> Scope:
        name = captured(captures, "name")
        kind, home = self.language.place(self, kind, node, around)
        scope = self.open(kind, node, name, home)
        scope.parent = around
        if "returns" in captures:
            scope.declared = partial(self.type, captures["returns"][0], scope)
        elif "value" in captures:
            scope.returns.append(partial(self.value, captures["value"][0], scope))
        if name:
            at = node.end_byte if self.language.runs_in_order else HOISTED
            home.bind(self.language.key(kind, self.text(name)), partial(self.defined, scope), at)
        self.language.enter(self, scope, node)
        return scope

    def open(self, kind: str, node: "Node", name: "Node | None", around: Scope) -> Scope:
        """Create a definition's scope, and its symbol if it has a name."""
        if kind == "function" and name and around.has_members:
            kind = "method"
        scope = self.scopes[node.id] = Scope(kind, node.end_byte, around)
        label = self.language.label(self.text(name))[:MAX_NAME_CHARS] if name else ""
        scope.id = self.new_id(around, label)
        if name and label:
            scope.symbol, scope.user = around.prefix + label, len(self.symbols)
            scope.prefix = scope.symbol + "."
            self.add_symbol(scope.symbol, kind, node, name)
        return scope

    def new_id(self, around: Scope, label: str) -> str:
        """Return a scope's id. Overloads and anonymous definitions are numbered in their parent."""
        wanted = f"{around.owner.id}/{label}"
        self._ids[wanted] = number = self._ids.get(wanted, 0) + 1
        return wanted if number == 1 else f"{wanted}~{number}"

    def add_symbol(self, qualified: str, kind: str, node: "Node", name: "Node") -> None:
        body = node.child_by_field_name("body")
        start, line = min(node.start_byte, name.start_byte), name.start_point[0] + 1
        head_end = body.start_byte if body else node.end_byte
        # Rows count from 0. A node that ends at column 0 ends on the line before.
        row, column = node.end_point
        last = row + 1 if column else row
        self.symbols.append(Symbol(qualified, kind, line, max(line, last), start, head_end))

    def _bind(self, role: str, node: "Node", captures: Captures, scope: Scope) -> None:
        given = captures.get("value") or captures.get("each")
        at = given[0].end_byte if given else node.end_byte
        make: Maker = unknown
        if "type" in captures:
            make = partial(self.type, captures["type"][0], scope)
        elif given and role == "bind":
            make = partial(self.value, given[0], scope)
            make = (
                partial(_apply_step, make, facts.ITEM, facts.LOOPED) if "each" in captures else make
            )
        if role == "parameter":
            make = self.language.parameter(self, node, scope, make)
            scope.owner.parameters.append(make)
        else:
            make = self.language.variable(self, node, scope, make)
        self.bind(node, make, scope, at)

    def bind(self, pattern: "Node", make: Maker, scope: Scope, at: int) -> None:
        for node, steps in self.language.targets(pattern):
            if node.start_byte in self.defining:
                continue
            name, part = self.text(node), with_steps(make, steps)
            kind = "field" if scope.has_members else "variable"
            key = self.language.key(kind, name)
            is_visible = scope.is_table and (scope.symbol or not scope.parent) and name != "_"
            if is_visible and not self.language.is_import(pattern):
                part = partial(_variable, scope.prefix + name, part)
                if key not in scope.names and scope.kind != "object":
                    self.add_symbol(scope.prefix + name, kind, pattern.parent or node, node)
            scope.bind(key, part, at)

    def use(self, how: int, make: Maker, node: "Node", scope: Scope) -> None:
        # A chained call is on the line of its own name, which is where its callee ends.
        line = (node.end_point if how == facts.CALLS else node.start_point)[0] + 1
        self._uses.append((how, make, line, scope.user))

    def imports(self, name: str, expr: Expr, node: "Node", scope: Scope) -> None:
        """Bind an imported name, or with no name only note the import."""
        if name:
            scope.bind(name, lambda: expr)
        if name == facts.WILDCARDS and not scope.is_table:
            (scope.nearest(NAMESPACES) or self.root).bind(name, lambda: expr)
        self.use(facts.IMPORTS, lambda: expr, node, scope)

    def text(self, node: "Node") -> str:
        """Return a node's text. Slicing the source is much quicker than asking the node."""
        return self.source[node.start_byte : node.end_byte].decode("utf-8", "replace")

    def value(self, node: "Node | None", scope: Scope) -> Expr:
        return self._convert(self.language.values, node, scope)

    def type(self, node: "Node | None", scope: Scope) -> Expr:
        """Return an expression for a value of the type that `node` spells."""
        return self._convert(self.language.types, node, scope)

    def _convert(self, rules: "Rules", node: "Node | None", scope: Scope) -> Expr:
        if node is None or self._depth > MAX_DEPTH or not (rule := rules.get(node.type)):
            return None
        self._depth, self._size = self._depth + 1, self._size + 1
        found = rule(self, node, scope)
        self._depth -= 1
        return found

    def defined(self, scope: Scope) -> Expr:
        """Return an expression for a definition, and keep its scope for the table."""
        self._reachable.setdefault(scope.id, scope)
        return (facts.DEFINED, scope.id)

    def lookup(self, name: str, at: int, start: Scope) -> Expr:
        """Return what a name means at a byte: a local's value, or a name for the resolver."""
        language, table = self.language, None
        scope: Scope | None = start
        while scope:
            bindings = scope.names.get(name)
            if not scope.is_table or (scope is start and language.runs_in_order):
                if bindings and (chosen := self._choose(bindings, at, scope)):
                    return self._evaluate_binding(chosen)
            elif scope.kind == "module" or (language.sees_members and scope.parent):
                table = table or scope
                if bindings:
                    break
            scope = scope.parent
        if table:
            self.defined(table)
        return (facts.NAME, table.id, name) if table else name

    def bound(self, name: str, scope: Scope) -> list[Expr]:
        """Return all that one scope binds to a name."""
        return [self._evaluate_binding(binding) for binding in scope.names.get(name, ())]

    def _choose(self, bindings: list[Binding], at: int, scope: Scope) -> Binding | None:
        """Choose the latest binding before a byte, skipping any that only sets the name to null."""
        for binding in reversed(bindings):
            if binding.at <= at and (
                len(bindings) == 1 or self._evaluate_binding(binding) != facts.NOTHING
            ):
                return binding
        is_hoisted = self.language.hoists and not scope.is_table
        return bindings[0] if is_hoisted or bindings[0].at <= at else None

    def _evaluate_binding(self, binding: Binding) -> Expr:
        """Evaluate a binding once. One that is too large is left unknown."""
        if make := binding.make:
            binding.make, before = None, self._size
            expr = make()
            if self._size - before <= MAX_SIZE:
                binding.expr, binding.size = expr, self._size - before
            self._size = before
        self._size += binding.size
        return binding.expr

    def _build_table(self) -> facts.Table:
        table: facts.Table = {}
        done = 0
        while done < len(self._reachable):  # Working out one scope's names can lead to more scopes.
            waiting = list(self._reachable.values())[done:]
            done += len(waiting)
            for scope in waiting:
                if scope.parent:
                    table[f"{scope.id} "] = self._definition(scope, scope.parent)
                if not scope.is_table:
                    continue
                for name, bindings in scope.names.items():
                    found = dict.fromkeys(map(self._evaluate_binding, bindings[:MAX_BINDINGS]))
                    table[f"{scope.id} {name}"] = tuple(e for e in found if e != facts.NOTHING)
        return table

    def _definition(self, scope: Scope, parent: Scope) -> tuple[object, ...]:
        while not parent.is_table and parent.parent:
            parent = parent.parent
        self.defined(parent)
        returns = [scope.declared] if scope.declared else scope.returns[:MAX_RETURNS]
        gives = facts.either([self._evaluate_binding(Binding(0, make)) for make in returns])
        typed = scope.parameters if self.language.types_callbacks else ()
        bases, parameters = (tuple(make() for make in each) for each in (scope.bases, typed))
        return (scope.kind, scope.symbol, parent.id, bases, parameters, gives)


def with_steps(make: Maker, steps: "Steps") -> Maker:
    """Return how to work out the part of a value that a pattern's steps lead to."""
    for step in steps:
        make = partial(_apply_step, make, *step)
    return make


def _variable(qualified: str, make: Maker) -> Expr:
    return (facts.VARIABLE, qualified, make())


def _apply_step(make: Maker, operator: str, *arguments: object) -> Expr:
    whole = make()
    return (operator, whole, *arguments) if whole or operator == facts.MEMBER else None
