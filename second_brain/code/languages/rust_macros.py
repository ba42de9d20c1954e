"""Reading the code that is passed to a Rust macro, which the grammar leaves as bare tokens.

No macro is expanded. Its arguments are parsed where they stand, as if it passed them on unchanged.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from second_brain.code.parsing import syntax
from second_brain.code.parsing.reader import Reader
from second_brain.code.parsing.syntax import Match, child, children

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_NESTING = 8
# What these are given is not code of this crate.
QUOTING = frozenset({"quote", "quote_spanned", "parse_quote", "stringify"})
GIVE_ARGUMENT = frozenset({"pin", "ready"})  # The usual macros that hand their argument back.
ITEM_STARTS = frozenset("# pub fn static struct enum impl trait mod use type".split())
# One of these comes before each branch of a macro such as `cfg_if!`.
BEFORE_BRANCH = (b"]", b"else", b"=>", b":")


def name_of(reader: Reader, invocation: "Node") -> str:
    return reader.text(children(invocation)[0]).rpartition(":")[2]


def with_arguments(reader: Reader, matches: list[Match], depth: int = 0) -> Iterator[Match]:
    """Yield the matches, with those in a macro's arguments in the place of its tokens."""
    language = reader.language
    for role, node, captures in matches:
        if role != "tokens":
            yield role, node, captures
        elif depth < MAX_NESTING:
            for top in _parse_arguments(reader, node):
                inner = syntax.matches(language.grammar, language.queries, top)
                if top.has_error:
                    inner = [each for each in inner if not _is_doubtful(each)]
                yield from with_arguments(reader, inner, depth + 1)


def first_argument(reader: Reader, invocation: "Node") -> "Node | None":
    tokens = children(invocation)[-1]
    top = reader.embedded.get(tokens.id)
    listed = top and top.descendant_for_byte_range(tokens.start_byte, tokens.end_byte)
    return listed and child(listed, 0)


def _parse_arguments(reader: Reader, tokens: "Node") -> list["Node"]:
    name = name_of(reader, tokens.parent or tokens)
    if name in QUOTING or tokens.child_count < 3:
        return []
    first = next(each for each in tokens.children[1:] if not each.is_extra)
    if tokens.children[0].type != "{" and first.type not in ITEM_STARTS:
        has_calls = any(each.type == "token_tree" for each in tokens.children)
        if not has_calls and name not in GIVE_ARGUMENT:
            return []
        # With their brackets, the arguments read as a tuple or an array.
        reader.embedded[tokens.id] = _parse(reader, tokens)
        return [reader.embedded[tokens.id]]
    whole = _parse_inside(reader, tokens)
    if whole.has_error and name.startswith("cfg_"):
        return [_parse_inside(reader, each) for each in _branches(reader, tokens)] or [whole]
    return [whole]


def _parse(reader: Reader, tokens: "Node") -> "Node":
    span = (tokens.start_point, tokens.end_point, tokens.start_byte, tokens.end_byte)
    return syntax.parse_part(reader.language.grammar, reader.source, *span)


def _parse_inside(reader: Reader, tokens: "Node") -> "Node":
    opening, closing = tokens.children[0], tokens.children[-1]
    span = (opening.end_point, closing.start_point, opening.end_byte, closing.start_byte)
    return syntax.parse_part(reader.language.grammar, reader.source, *span)


def _branches(reader: Reader, tokens: "Node") -> Iterator["Node"]:
    for before, each in zip(tokens.children, tokens.children[1:], strict=False):
        is_block = each.type == "token_tree" and each.children[0].type == "{"
        between = reader.source[before.start_byte : each.start_byte]
        if is_block and between.rstrip().endswith(BEFORE_BRANCH):
            yield each


def _is_doubtful(match: Match) -> bool:
    """Whether a definition may be only the parser's guess at a macro's own syntax."""
    _, outermost, captures = match
    if "name" not in captures:
        return False
    while outermost.parent and outermost.parent.parent:
        outermost = outermost.parent
    return not outermost.type.endswith("_item")
