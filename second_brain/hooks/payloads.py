"""Cutting a huge prompt down before it is parsed. Only its two ends are ever read."""

import re

END_BYTES = 20_000


def trim(message: bytes) -> bytes:
    """JSON without its middle, if all of that lies within one string."""
    if len(message) < 5 * END_BYTES:
        return message
    # Seven bytes after any backslash, no escape is still open.
    safe = re.compile(rb"[^\\]{7}")
    cuts = [
        safe.search(message, at, at + END_BYTES // 2)
        for at in (END_BYTES, len(message) - END_BYTES)
    ]
    if not cuts[0] or not cuts[1]:
        return message
    start, end = cuts[0].end(), cuts[1].end()
    has_quotes = message.find(b'"', start, end) >= 0
    if has_quotes and message.count(b'"', start, end) != message.count(b'\\"', start, end):
        return message
    return message[:start] + b" " + message[end:]
