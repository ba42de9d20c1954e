"""A page's YAML header: read as plain strings, and edited without touching any other line."""

import io
import re
from collections.abc import Mapping
from typing import Any

import yaml
from frontmatter.default_handlers import YAMLHandler

MAX_CHARS = 20_000
MAX_NESTING = 50
# The base loader keeps `1.10`, `NO` and `0123456` as they were written.
LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
KEY_LINE = re.compile(r"[\w\"'][^\n:]{0,60}:(\s|$)")


class BadHeader(ValueError):
    pass


def split(text: str) -> tuple[str | None, str]:
    """The header's source, or None if there is no header, and the body."""
    handler = YAMLHandler()
    if not handler.detect(text):
        return None, text
    try:
        source, body = handler.split(text)
    except ValueError:
        return None, text
    lines = [line for line in source.splitlines() if line.strip() and line[0] != "#"]
    if lines and not any(KEY_LINE.match(line) for line in lines):
        return None, text  # Prose between two rules.
    return source, body


def load(source: str) -> dict[str, Any]:
    # libyaml recurses on nesting, and would take the process down with it.
    depth = max(source.count(a) - source.count(b) for a, b in ("[]", "{}"))
    if len(source) > MAX_CHARS or depth > MAX_NESTING or "[" * MAX_NESTING in source:
        raise BadHeader("the header is too long or too deeply nested")
    try:
        fields = yaml.load(source, Loader=LOADER) or {}
    except (yaml.YAMLError, RecursionError) as error:
        cause = getattr(error, "problem", None) or type(error).__name__
        raise BadHeader(f"the header is not valid YAML: {cause}") from None
    if not isinstance(fields, dict):
        raise BadHeader("the header is not a list of `key: value` lines")
    return fields


def salvage(source: str) -> dict[str, Any]:
    """The plain lines of a broken header, so that a slip cannot change a page's scope or trust."""
    pairs = re.findall(r"^(\w+):[ \t]*(\S.*)$", source[:MAX_CHARS], re.MULTILINE)
    return {key: value.strip().strip("\"'") for key, value in pairs}


def dump(fields: Mapping[str, object]) -> str:
    from ruamel.yaml import YAML

    writer, out = YAML(), io.StringIO()
    writer.width = MAX_CHARS
    writer.indent(sequence=4, offset=2)
    writer.dump(dict(fields), out)
    return out.getvalue()


def update(text: str, fields: Mapping[str, object]) -> str:
    """`text` with these keys set. Line ends are `\\n` here; the caller restores a file's own."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    source, _ = split(text)
    if source is None:
        return f"---\n{dump(fields)}---\n{text}"
    load(source)
    lines = text.splitlines(keepends=True)
    end = next(n for n in range(1, len(lines)) if re.fullmatch(r"-{3,}\s*", lines[n]))
    try:
        mapping = YAML().compose("".join(lines[1:end]))
    except YAMLError:
        raise BadHeader("the header is not valid YAML") from None
    if mapping and mapping.flow_style:
        raise BadHeader("the header is written in braces, not one key to a line")
    missing = dict(fields)
    for key, value in mapping.value if mapping else ():
        if isinstance(key.value, str) and key.value in fields:
            first = key.start_mark.line + 1
            last = value.end_mark.line + (value.end_mark.column > 0) if value.value else first
            blanks = [""] * (last - first)
            lines[first : last + 1] = [dump({key.value: fields[key.value]}), *blanks]
            missing.pop(key.value, None)
    if missing:
        lines.insert(end, dump(missing))
    return "".join(lines)
