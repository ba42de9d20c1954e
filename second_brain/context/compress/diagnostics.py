"""Linters, type checkers and compilers: every message and place, without the quoted source."""

import re

_PLACED = (
    r"(?P<path>(?:[A-Z]:)?[^\s:(]++)(?::(?P<at>\d++(?>(?::\d++)?))|\((?P<ts>\d++,\d++)\)): "
    r"(?P<message>.++)"
)
_ESLINT = r" ++(\d++:\d++) ++((?:error|warning) .++)"
_ARROW = r" *+--> ((?:[A-Z]:)?[^:]++):(\d++:\d++)$"
_GUTTER = r" *+(?>(\d++ ++)?)[|+~-](?: |$|(?<=\|)_)"
# A message with its further lines, and for each file the places that have it.
Found = dict[str, dict[str, list[str]]]


def grouped(lines: list[str]) -> list[str]:
    """Each message once, above its places. A line that is no diagnostic stays where it is."""
    placed = re.compile(_PLACED).match
    lines = _from_eslint(_from_frames(lines))
    kept: list[str] = []
    found: Found = {}
    at = 0
    while at < len(lines):
        match, start = placed(lines[at]), at
        at += 1
        if not match:
            if lines[start] or not found:
                kept += [*_listed(found), lines[start]]
                found = {}
            continue
        path = match["path"]
        while at < len(lines) and (lines[at][:1] == " " or _is_note(lines[at], path)):
            at += 1
        message = "\n".join([match["message"], *lines[start + 1 : at]])
        found.setdefault(message, {}).setdefault(path, []).append(match["at"] or match["ts"])
    return kept + _listed(found)


def _is_note(line: str, path: str) -> bool:
    return ": note: " in line and line.startswith(path)


def _listed(found: Found) -> list[str]:
    return [
        f"{message}\n  at " + "; ".join(f"{path}:{' '.join(at)}" for path, at in places.items())
        for message, places in found.items()
    ]


def _from_eslint(lines: list[str]) -> list[str]:
    """eslint names a file once, above its rows."""
    row = re.compile(_ESLINT).match
    kept: list[str] = []
    path = ""
    for line in lines:
        match = row(line)
        if match and not path and kept and re.fullmatch(r"(?:[A-Z]:)?[^\s:(]++", kept[-1]):
            path = kept.pop()
        if match and path:
            kept.append(f"{path}:{match[1]}: {' '.join(match[2].split())}")
        else:
            kept.append(line)
            path = ""
    return kept


def _from_frames(lines: list[str]) -> list[str]:
    """ruff and rustc put an arrow to the place under the message, and then quote the source."""
    arrow, gutter = re.compile(_ARROW).match, re.compile(_GUTTER).match
    kept: list[str] = []
    is_framed = is_help = False
    for line in lines:
        if not is_framed and kept and kept[-1] and (match := arrow(line)):
            kept[-1] = f"{match[1]}:{match[2]}: {kept[-1]}"
            is_framed, is_help = True, False
        elif not is_framed or not line:
            kept.append(line)
            is_framed = False
        elif match := gutter(line):
            # Words beside the carets are part of the error: "expected `u8`, found `&str`".
            if not match[1] and not is_help and (label := line[match.end() :].lstrip(" |^-_/+~")):
                kept.append("  " + label)
        else:
            kept.append("  " + line.strip())
            is_help = line.startswith("help: ")
    return kept
