"""A digest of what a symbol's code says, whatever its name, place, layout and comments."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

from second_brain.code import languages
from second_brain.code.reader import Reader
from second_brain.text import decode, digest

if TYPE_CHECKING:
    from tree_sitter import Node

# What a formatter adds and takes away. The tree keeps whatever these meant.
PUNCTUATION = frozenset({",", ";", "(", ")", "line_continuation", "empty_statement"})
WRAPPING = frozenset(
    """parenthesized_expression parenthesized_type formal_parameters required_parameter union_type
    concatenated_string expression_statement with_clause""".split()
)
ALIKE = {"expression_list": "tuple", "pattern_list": "tuple_pattern"}
QUOTES = frozenset({"string_start", "string_end", '"', "'"})


class Locator(Reader):
    def __init__(self, path: str) -> None:
        super().__init__(languages.load(languages.name_for(path)), path)
        self.nodes: dict[str, list[Node]] = defaultdict(list)

    def _symbol(self, qualified: str, kind: str, node: "Node", name: "Node") -> None:
        super()._symbol(qualified, kind, node, name)
        above = node.parent
        # A function that is assigned stands after its name, and a decorator before its function.
        if above and (name.start_byte < node.start_byte or above.type == "decorated_definition"):
            node = above
        self.nodes[qualified].append(node)


@lru_cache(64)
def of_file(path: str, data: bytes) -> dict[str, str]:
    """By qualified name. Empty for a language that is not parsed."""
    if languages.name_for(path) not in languages.PARSED:
        return {}
    locator = Locator(path)
    try:
        locator.read(decode(data).encode(errors="replace"))
    except (RecursionError, LookupError):
        return {}
    return {
        qualified: digest("\0".join(_tokens(locator, nodes, qualified.rpartition(".")[2])), 12)
        for qualified, nodes in locator.nodes.items()
    }


def _tokens(reader: Reader, nodes: list["Node"], own_name: str) -> Iterator[str]:
    waiting: list[Node | None] = list(reversed(nodes))
    while waiting:
        if (node := waiting.pop()) is None:
            yield "}"
        elif "comment" in (kind := node.type) or kind in PUNCTUATION or _is_docstring(node):
            continue
        elif kind == "string" and (plain := _plain_string(reader, node)) is not None:
            is_key = node.parent and node.parent.type == "pair" and not node.prev_named_sibling
            yield plain if is_key and not reader.path.endswith(".py") else f'"{plain}'
        elif not node.child_count:
            said = reader.text(node)
            if kind == "jsx_text":
                yield from said.split()
            elif kind not in QUOTES and not (kind == "|" and _is_in(node, "union_type")):
                yield "§" if said == own_name else said
        else:
            if kind not in WRAPPING:
                yield ALIKE.get(kind, kind)
                waiting.append(None)
            waiting += reversed(node.children)


def _is_in(node: "Node", kind: str) -> bool:
    return node.parent is not None and node.parent.type == kind


def _is_docstring(node: "Node") -> bool:
    is_bare = node.type == "expression_statement" and node.child_count == 1
    return is_bare and node.children[0].type == "string" and _is_in(node, "block")


def _plain_string(reader: Reader, node: "Node") -> str | None:
    """Its prefix and text, whichever quotes it has. None if code stands inside it."""
    if any(part.type == "interpolation" for part in node.children):
        return None
    found = re.fullmatch(r"(?s)(\w*)(\"{3}|'{3}|[\"'])(.*)\2", reader.text(node))
    return found and found[1].lower().strip("u") + re.sub(r"\\([\"'])", r"\1", found[3])
