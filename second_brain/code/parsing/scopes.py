"""Scopes and bindings, while one file is being read."""

from collections.abc import Callable

from second_brain.code.parsing.facts import TYPES, Expr

NAMESPACES = frozenset({"file", "module"})
# Other files can look up names in scopes of these kinds, so they are stored. The rest are local.
TABLES = TYPES | NAMESPACES | {"object", "impl"}
# Byte positions: before the whole file, after the whole file, and later still.
HOISTED, END, NEVER = -1, 1 << 61, 1 << 62
# Works out an expression later, when all of the file's scopes are known.
Maker = Callable[[], Expr]


def unknown() -> Expr:
    return None


class Binding:
    """One assignment to a name. It is worked out when first needed, once all scopes are known."""

    __slots__ = ("at", "expr", "make", "size")

    def __init__(self, at: int, make: Maker) -> None:
        self.at = at  # The byte from which it holds.
        self.make: Maker | None = make
        self.expr: Expr = None
        self.size = 0


class Scope:
    def __init__(self, kind: str, end: int, parent: "Scope | None") -> None:
        self.kind, self.end, self.parent = kind, end, parent
        self.is_table = kind in TABLES
        self.has_members = self.is_table and kind not in NAMESPACES
        self.names: dict[str, list[Binding]] = {}
        # A block belongs to the definition that it is in, and shares its fields below.
        self.owner: Scope = parent.owner if parent and kind == "block" else self
        self.id = ""
        self.symbol = ""
        self.prefix: str = parent.prefix if parent else ""  # Of the qualified names inside it.
        self.user: int = parent.user if parent else -1  # As in `Use`.
        self.variables: dict[str, Scope] = {}  # Its type parameters.
        self.bases: list[Maker] = []
        self.parameters: list[Maker] = []
        self.declared: Maker | None = None
        self.returns: list[Maker] = []
        self.all: list[Scope] = parent.all if parent else []  # Every scope of the file.
        self.all.append(self)

    def bind(self, name: str, make: Maker, at: int = HOISTED) -> None:
        self.names.setdefault(name, []).append(Binding(at, make))

    def at(self, byte: int) -> "Scope":
        """Return this scope, or the nearest one around it that has not ended by `byte`."""
        scope = self
        while byte >= scope.end and scope.parent:
            scope = scope.parent
        return scope

    def nearest(self, kinds: frozenset[str] | set[str]) -> "Scope | None":
        scope: Scope | None = self
        while scope and scope.kind not in kinds:
            scope = scope.parent
        return scope
