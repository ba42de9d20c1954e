"""Finding and reading manifests. A malformed one is named with its line, and counts as empty."""

import re
from typing import Any

from second_brain.claims import Repository

# Their manifests are samples or other people's, and say nothing of how to work here.
ASIDE = (
    r"(?:^|/)(?:_*(?:examples?|samples?|fixtures?|templates?|tests?|bench(?:es|marks?)?)_*|testdata"
    r"|node_modules|vendor|third[-_]party|fuzz|\.devcontainer|[^/]*\{\{[^/]*)/"
)


def manifests(repository: Repository, *patterns: str) -> list[str]:
    return [path for path in repository.named(*patterns) if not re.search(ASIDE, path)]


def workflows(repository: Repository) -> list[str]:
    """GitHub runs only those at the top."""
    found = repository.named(".github/workflows/*.yml", ".github/workflows/*.yaml")
    return [path for path in found if path.startswith(".github/")]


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
    from second_brain.code.parsing.manifests import loose_json

    try:
        found = loose_json(repository.read(path) or "{}")
    except (ValueError, RecursionError) as error:
        repository.problem(path, getattr(error, "lineno", 1), f"not valid JSON: {error}")
        return {}
    return table(found)


def yaml(repository: Repository, path: str) -> dict[str, Any]:
    """Its last document, with every scalar as text."""
    import yaml

    loader: Any = yaml.BaseLoader
    if yaml.__with_libyaml__:
        # libyaml parses several times faster, but its composer crashes on deep nesting.
        members = {"__init__": yaml.CBaseLoader.__init__, "anchors": {}}
        loader = type("Loader", (yaml.composer.Composer, yaml.CBaseLoader), members)
    try:
        documents = list(yaml.load_all(repository.read(path), loader))
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or error
        repository.problem(path, mark.line + 1 if mark else 1, f"not valid YAML: {cause}")
        return {}
    return table(documents[-1]) if documents else {}


def table(value: Any, *keys: str) -> dict[str, Any]:
    """A nested mapping, or an empty one where the file has something else."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def listed(value: Any) -> list[Any]:
    """For where a file may have one value or several."""
    return value if isinstance(value, list) else [value]


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def line_of(text: str, *needles: str) -> int:
    """The line of the last needle, each looked for after the one before. Parsers keep no lines."""
    at = 0
    for needle in needles:
        at = max(at, text.find(needle, at))
    return line_at(text, at)
