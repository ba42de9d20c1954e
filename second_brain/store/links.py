"""`[[Wiki links]]`, found by a Markdown parser, so that code and escapes are not taken for them."""

import re
from functools import cache
from typing import TYPE_CHECKING

from second_brain.store import relations

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_inline import StateInline

LINK = re.compile(relations.LINK)
ATTACHMENTS = {".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp", ".pdf", ".mp3", ".mp4", ".canvas"}


def find(text: str) -> list[str]:
    """The pages that `text` links to, without headings and display names."""
    if "[[" not in text:
        return []
    inline = (child for token in _parser().parse(text) for child in token.children or ())
    written = (token.content for token in inline if token.type == "wiki_link")
    targets = map(relations.target_of, written)
    return list(dict.fromkeys(filter(None, targets)))


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # Slow to import, and the worker seldom needs it.

    parser = MarkdownIt()
    parser.inline.ruler.before("link", "wiki_link", _rule)
    return parser


def _rule(state: "StateInline", silent: bool) -> bool:
    match = LINK.match(state.src, state.pos, state.posMax)
    if match:
        if not silent:
            state.push("wiki_link", "", 0).content = match[1]
        state.pos = match.end()
    return bool(match)
