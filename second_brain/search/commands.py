"""The commands that a rule's own words warn of, so that it can come up when one is run."""

import re

PROGRAMS = (
    "npm|npx|pnpm|yarn|bun|pip|uv|poetry|pytest|cargo|git|docker|kubectl|helm|terraform|gradle|mvn"
    "|alembic|psql|rm"
)
# "Always use pnpm" names a command too, and must not stop it.
WARNS = r"(?i:\b(?:never|don['’]t|avoid|not|instead of|rather than|before|when(?:ever)?|without))"
VERBS = r"(?i:\s+(?:you|we|ever|run(?:ning)?|us(?:e|ing)|call(?:ing)?|do(?:ing)?)){0,3}"
QUOTED = rf"{WARNS}{VERBS}\s+`(?:\$ )?([\w./][^`\n]{{0,80}})`"
PROSE = (
    "in|on|for|here|to|or|and|with|without|by|unless|directly|at|it|is|as|from|again|anymore|before"
    "|after|because|use|commands?|yourself|manually|locally"
)
# Unquoted, only a subcommand and flags can be told from the rest of the sentence.
BARE = (
    rf"{WARNS}{VERBS}\s+((?:{PROGRAMS}|(?<=run )make|(?<=running )make)(?![\w-]))"
    rf"((?: (?!(?:{PROSE})\b)[a-z][\w:-]*)?(?: --?[a-z][\w-]*)*)"
)


def warned_of(text: str) -> list[str]:
    text = text[:2000]
    quoted = [
        found for found in re.findall(QUOTED, text) if not re.search(r"[()]|^\S*[A-Z_]", found)
    ]
    return quoted + ["".join(found) for found in re.findall(BARE, text)]
