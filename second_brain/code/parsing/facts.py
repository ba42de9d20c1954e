"""What is known of one file from its text alone, in a form that is the same for every language.

An expression is a name of the file's top level, None for unknown, or a tuple that starts with one
of the operators below. Local variables are replaced by what they were given, so an expression
holds no position, and a function's body can change without changing what other files see.
"""

from typing import Any, NamedTuple

from second_brain.text import digest

Expr = str | tuple[Any, ...] | None

NAME = "name"  # (NAME, scope, name): a name as seen from inside a class or a module.
MEMBER = "."  # (MEMBER, x, name). To choose an overload, both may end in a count of arguments.
CALL = "()"  # (CALL, x): what calling x gives.
INSTANCE = ":"  # (INSTANCE, x): a value of the type x.
GENERIC = "<>"  # (GENERIC, x, arguments)
ARGUMENT = "T"  # (ARGUMENT, scope, n, bound): the nth type parameter of a type or an `impl`.
EITHER = "|"  # (EITHER, alternatives)
ITEM = "#"  # (ITEM, x, n): the nth of a tuple. Of a container, n is LOOPED or INDEXED.
UNWRAP = "?"  # (UNWRAP, x): awaited, or taken out of an Option or a Result.
OUTPUT = "output"  # (OUTPUT, x): awaited, where a future may be a type that declares its `Output`.
PARAMETER = "parameter"  # (PARAMETER, f, n): the declared type of f's nth parameter.
IMPORT = "import"  # (IMPORT, specifier)
DEFINED = "def"  # (DEFINED, scope)
SUPER = "super"  # (SUPER, scope)
VARIABLE = "var"  # (VARIABLE, qualified name, x): a variable or a field that is a symbol.
OUTSIDE = "outside"  # (OUTSIDE, name): a literal, or something from a library.
PACKAGE = "package"  # (PACKAGE, name): a namespace that several files add to.
KNOWN = "known"  # (KNOWN, value): only while resolving.

LOOPED, INDEXED = 0, -1  # A loop over a mapping gets its keys, and an index its values.
# Alternatives and arguments beyond these limits are treated as unknown.
MAX_ALTERNATIVES, MAX_ARGUMENTS = 8, 6

LITERAL = (OUTSIDE, "")
NOTHING = (OUTSIDE, "null")
REST = "rest"  # The container that a last parameter is, if it takes any number of arguments.

# Names in a scope's table that no program can use.
ITSELF = ""  # The scope's own `Definition`.
WILDCARDS = "*"  # The modules from which it imports every name.
WHOLE = "="  # What a module is, where that is one value, as with `module.exports = …`.
SIGNATURES = "()"  # The ways in which an instance can be called.

FUNCTIONS = frozenset({"function", "method", "property", "macro"})
TYPES = frozenset({"class", "interface", "struct", "enum", "trait"})

TOP_LEVEL = "<module>"  # Shown in the place of a symbol, for what stands outside any.
KEY_DIGITS = 15  # The most that fit an integer of SQLite.

# How one place uses another.
CALLS, REFERS, EXTENDS, IMPORTS, MAY_CALL = range(5)


class Definition(NamedTuple):
    kind: str
    symbol: str  # Its qualified name. Empty if it is anonymous.
    parent: str  # The scope around it.
    bases: tuple[Expr, ...]
    parameters: tuple[Expr, ...]
    gives: Expr  # What a function returns, an alias stands for, or an `impl` is for.


class Symbol(NamedTuple):
    qualified: str
    kind: str
    line: int
    end_line: int
    start: int  # Its signature is the bytes from `start` to `head_end`.
    head_end: int


# How it uses, what it uses, the line, and the user: an index into the file's symbols, or -1 at its
# top level.
Use = tuple[int, Expr, int, int]
# A file's names, keyed by "SCOPE NAME". It holds only built-in types, so `marshal` can store it.
Table = dict[str, tuple[Any, ...]]


class Facts(NamedTuple):
    table: Table
    symbols: list[Symbol]
    uses: list[Use]
    provides: list[str]  # Keys by which other files find this one, such as a package's members.
    has_errors: bool = False


def key_of(path: str, qualified: str) -> int:
    """Return a symbol's key.

    It depends on the name and not the line, so that stored calls survive an edit of the symbol's
    file.

    With no path, this is the key of the calls to that name that could not be resolved.
    """
    return int(digest(f"{path}\0{qualified}", KEY_DIGITS), 16)


def either(alternatives: list[Expr]) -> Expr:
    """Return an expression that may be any of the alternatives."""
    found = tuple(dict.fromkeys(each for each in alternatives if each and each != NOTHING))
    return (EITHER, found[:MAX_ALTERNATIVES]) if found[1:] else next(iter(found), None)


def member(owner: Expr, *names: str) -> Expr:
    for name in names:
        owner = (MEMBER, owner, name)
    return owner


def type_of(expr: Expr) -> Expr:
    """Return the type of an expression that stands for a value of that type."""
    return expr[1] if isinstance(expr, tuple) and expr[0] == INSTANCE else None


def container(name: str, *arguments: Expr) -> Expr:
    return (GENERIC, (OUTSIDE, name), arguments) if any(arguments) else (OUTSIDE, name)
