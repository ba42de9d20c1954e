"""Each language's rules for turning its syntax into terms."""

import re
from functools import cache
from importlib import import_module
from typing import Any

import tree_sitter

from second_brain.brain.routes.terms import Lowering
from second_brain.code import languages

FAMILIES = {"Python": "python", "Go": "go", "Rust": "rust"} | dict.fromkeys(
    ("TypeScript", "TSX", "JavaScript", "Vue", "Svelte"), "javascript"
)


def family(path: str) -> str:
    return FAMILIES.get(languages.name_for(path), "")


def language_of(path: str) -> str:
    name = languages.name_for(path)
    return name if name in languages.PARSED else "TypeScript"


@cache
def _parser(grammar: str) -> tree_sitter.Parser:
    """The code map's own comes with a query, which is slow to compile and is not needed here."""
    module, _, function = grammar.partition(":")
    loaded = getattr(import_module(module), function or "language")()
    return tree_sitter.Parser(tree_sitter.Language(loaded))


def lower(path: str, text: str) -> tuple[list[tuple[Any, ...]], dict[str, int]]:
    if path.endswith((".vue", ".svelte")):
        pieces = re.split(r"(?s)<script\b[^>\n]*>(.*?)</script>", text)
        text = "".join(p if n % 2 else "\n" * p.count("\n") for n, p in enumerate(pieces))
    language = languages.load(language_of(path))
    source = language.prepare(text.encode(errors="replace"))
    rules = import_module(f"{__name__}.{family(path)}").RULES
    try:
        return Lowering(rules, source).run(_parser(language.grammar).parse(source).root_node)
    except (RecursionError, LookupError):  # Nesting without end, or a broken tree.
        return [(0, "", (), {}, 0, 0)], {}
