"""Each language's rules for turning its syntax into terms."""

import re
from importlib import import_module
from typing import Any

from second_brain.code.claims.routes.terms import NOTHING, Lowering, Term
from second_brain.code.languages.table import PARSED_LANGUAGES, language_of, load_language
from second_brain.code.parsing.syntax import UNREADABLE, parse

FAMILIES = {"Python": "python", "Go": "go", "Rust": "rust"} | dict.fromkeys(
    ("TypeScript", "TSX", "JavaScript", "Vue", "Svelte"), "javascript"
)


def family(path: str) -> str:
    return FAMILIES.get(language_of(path), "")


def grammar_language(path: str) -> str:
    name = language_of(path)
    return name if name in PARSED_LANGUAGES else "TypeScript"


def lower(path: str, text: str) -> tuple[list[tuple[Any, ...]], dict[str, int]]:
    if path.endswith((".vue", ".svelte")):
        pieces = re.split(r"(?s)<script\b[^>\n]*>(.*?)</script>", text)
        text = "".join(p if n % 2 else "\n" * p.count("\n") for n, p in enumerate(pieces))
    language = load_language(grammar_language(path))
    source = language.prepare(text.encode(errors="replace"))
    rules = import_module(f"{__name__}.{family(path)}").RULES
    try:
        return Lowering(rules, source).run(parse(language.grammar, source))
    except UNREADABLE:
        return [tuple(Term(NOTHING))], {}
