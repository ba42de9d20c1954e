"""Choosing the few candidates that a newcomer needs, and putting the main one first."""

import posixpath
import re
from collections import Counter

from second_brain.claims import Claim, Repository
from second_brain.code.claims.runbook import hazards
from second_brain.code.claims.runbook.candidates import (
    CONVENTION,
    FALLBACK,
    NAMES,
    PIPELINE,
    Candidate,
)
from second_brain.code.claims.runbook.evidence import normalize_command
from second_brain.redact import redact
from second_brain.text import digest

LIMITS = {"install": 2, "build": 3, "test": 5, "lint": 4, "run": 3}
FROM_CI = 2
MAX_COMMAND_CHARS = 100
DEFINITION_DIGITS = 12
# A language with under a fifth of the files of the main one only serves it.
MINOR = 5
# A comment changes nothing that a command does, so editing one keeps its last result.
COMMENT = re.compile(r"\n[ \t]*#(?![!>]).*")


def claims(repository: Repository, found: list[Candidate]) -> list[Claim]:
    in_ci = {_key(each) for each in found if each.origin == PIPELINE}
    sizes = _sizes(repository, found)
    groups: dict[tuple[str, str], list[Candidate]] = {}
    for each in filter(_is_wanted, found):
        groups.setdefault((each.where, each.purpose), []).append(each)

    def preference(each: Candidate) -> tuple[object, ...]:
        own = sizes[each.where]
        is_minor = bool(each.suffixes) and own[each.suffixes] * MINOR < max(own.values())
        names = NAMES[each.purpose]
        return (
            each.purpose != "run" and hazards.is_server(_text(each)),
            is_minor,
            each.origin,
            names.index(each.name) if each.name in names else len(names),
            _key(each) not in in_ci,
            len(each.command) if each.origin == PIPELINE else 0,
        )

    return [
        _claim(each, rank)
        for group in groups.values()
        for rank, each in enumerate(_few(sorted(group, key=preference)))
    ]


def _key(each: Candidate) -> tuple[str, ...]:
    return (each.where, *normalize_command(each.command))


def _text(each: Candidate) -> str:
    return f"{each.command}\n{each.body}"


def _sizes(repository: Repository, found: list[Candidate]) -> dict[str, Counter[tuple[str, ...]]]:
    """Count each folder's files by language, where it has commands for several languages."""
    sizes: dict[str, Counter[tuple[str, ...]]] = {each.where: Counter() for each in found}
    for each in (each for each in found if each.suffixes):
        sizes[each.where][each.suffixes] = 0
    for folder, own in sizes.items():
        start = posixpath.join(folder, "")
        if len(own) < 2:
            continue
        for suffixes in own:
            own[suffixes] = sum(
                p.endswith(suffixes) and p.startswith(start) for p in repository.paths
            )
    return sizes


def _is_wanted(each: Candidate) -> bool:
    if not each.purpose or len(each.command) > MAX_COMMAND_CHARS:
        return False
    if redact(each.command) != each.command:  # Redacted, it would no longer be the command.
        return False
    if each.purpose == "install" and each.name:  # `make install` usually installs the product.
        return hazards.FETCHES.search(each.body) is not None
    # A purpose's own script is listed with its warning, since a newcomer would try it.
    if each.name == each.purpose or each.origin in (CONVENTION, FALLBACK) or each.purpose == "run":
        return True
    return not hazards.hazard(_text(each)) and not hazards.is_server(_text(each))


def _few(ranked: list[Candidate]) -> list[Candidate]:
    kept: dict[tuple[str, ...], Candidate] = {}
    for each in ranked:
        if each.name or each.origin != PIPELINE or _adds_to(list(kept.values()), each):
            kept.setdefault(_key(each), each)
    return list(kept.values())[: LIMITS[ranked[0].purpose]]


def _adds_to(kept: list[Candidate], step: Candidate) -> bool:
    """Whether a CI step is worth listing. CI often runs one tool in many ways."""
    tools = [each.command.split()[:2] for each in kept if each.origin == PIPELINE and not each.name]
    is_covered = any(set(_key(step)) <= set(_key(each)) for each in kept)
    return not is_covered and len(tools) < FROM_CI and step.command.split()[:2] not in tools


def _claim(each: Candidate, rank: int) -> Claim:
    is_named_server = each.purpose == "run" and each.name not in ("", "run")
    data = {
        "command": each.command,
        "folder": each.where,
        "purpose": each.purpose,
        "rank": rank,
        "is_server": is_named_server or hazards.is_server(_text(each)),
        "hazard": hazards.hazard(_text(each)),
        "definition": digest(COMMENT.sub("", _text(each)), DEFINITION_DIGITS),
    }
    name = f"{each.where}: {each.command}" if each.where else each.command
    method = "extracted" if each.name or each.origin == PIPELINE else "derived"
    return Claim(f"command:{name}", "operations", data, each.path, each.line, method, "hypothesis")
