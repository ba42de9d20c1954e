"""Parsing with tree-sitter, and navigating its trees."""

from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Node, Parser, Point, Query

QUERIES = Path(__file__).parent.parent / "languages"
# These captures only add details to a match. Its one other capture names its role.
DETAILS = frozenset({"name", "returns", "value", "type", "each"})
# Raised for very deep nesting, or for a tree so broken that a node lacks a required part.
UNREADABLE = (RecursionError, LookupError)

Captures = dict[str, list["Node"]]
Match = tuple[str, "Node", Captures]  # A role, and the node that plays it.


@cache
def _language(grammar: str) -> "Language":
    import tree_sitter

    module, _, function = grammar.partition(":")
    return tree_sitter.Language(getattr(import_module(module), function or "language")())


@cache
def _parser(grammar: str) -> "Parser":
    import tree_sitter

    return tree_sitter.Parser(_language(grammar))


@cache
def _query(grammar: str, names: tuple[str, ...]) -> "Query":
    import tree_sitter

    source = "".join((QUERIES / f"{name}.scm").read_text("utf-8") for name in names)
    return tree_sitter.Query(_language(grammar), source)


def parse(grammar: str, source: bytes) -> "Node":
    """Parse source. `grammar` is a package's name, with `:function` if the package has several."""
    return _parser(grammar).parse(source).root_node


def parse_part(
    grammar: str, source: bytes, start: "Point", end: "Point", start_byte: int, end_byte: int
) -> "Node":
    """Parse a part of the source by itself. Its nodes have their positions in the whole."""
    import tree_sitter

    part = tree_sitter.Range(start, end, start_byte, end_byte)
    return tree_sitter.Parser(_language(grammar), included_ranges=[part]).parse(source).root_node


def matches(grammar: str, queries: tuple[str, ...], top: "Node") -> list[Match]:
    """Return the queries' matches in source order: outer nodes first, then by query order."""
    from tree_sitter import QueryCursor

    roles: dict[int, str] = {}
    found: list[tuple[int, int, int, int, Match]] = []
    for pattern, captures in QueryCursor(_query(grammar, queries)).matches(top):
        if not (role := roles.get(pattern)):
            role = roles[pattern] = next(n for n in captures if n not in DETAILS and n[0] != "_")
        node = captures[role][0]
        found.append((node.start_byte, -node.end_byte, pattern, len(found), (role, node, captures)))
    found.sort()
    return [each[-1] for each in found]


def captured(captures: Captures, name: str) -> "Node | None":
    return captures[name][0] if name in captures else None


def text(node: "Node | None") -> str:
    return (node.text or b"").decode("utf-8", "replace") if node else ""


def children(node: "Node | None") -> list["Node"]:
    """Return a node's children, without punctuation and comments."""
    return [each for each in node.named_children if not each.is_extra] if node else []


def child(node: "Node", which: str | int) -> "Node | None":
    """Return a child by its field's name, or by its position."""
    if isinstance(which, str):
        return node.child_by_field_name(which)
    found = children(node)
    return found[which] if -len(found) <= which < len(found) else None
