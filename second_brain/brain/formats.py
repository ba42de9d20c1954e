"""Reading a repository's TOML and JSON. A malformed file is named with its line, and empty."""

import re
from typing import Any

from second_brain.claims import Repository


def toml(repository: Repository, path: str) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(text := repository.read(path))
    except (ValueError, RecursionError) as error:
        repository.problem(path, toml_line(error, text), f"not valid TOML: {error}")
        return {}


def toml_line(error: Exception, text: str) -> int:
    found = re.search(r"at line (\d+)", str(error))
    return int(found[1]) if found else text.rstrip("\n").count("\n") + 1


def json(repository: Repository, path: str) -> dict[str, Any]:
    from second_brain.code.manifests import loose_json

    try:
        found = loose_json(repository.read(path) or "{}")
    except (ValueError, RecursionError) as error:
        repository.problem(path, getattr(error, "lineno", 1), f"not valid JSON: {error}")
        return {}
    return found if isinstance(found, dict) else {}


def line_of(text: str, *needles: str) -> int:
    """The line of the last needle, each looked for after the one before. Parsers keep no lines."""
    at = 0
    for needle in needles:
        at = max(at, text.find(needle, at))
    return text.count("\n", 0, at) + 1
