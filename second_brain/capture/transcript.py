"""The client's transcript, read as turns: who said what, redacted.

Only `user` and `assistant` records are conversation. Our own injections, skill bodies and tool
results also turn up there, and are left out so that recalled text is never learned again.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

from second_brain.redact import redact
from second_brain.text import clean, digest

MAX_LINE_BYTES = 32_000_000
MAX_PROSE_CHARS = 20_000
MAX_TOOL_CHARS = 2_000
PRIVATE = re.compile(r"<private>.*?(?:</private>|\Z)", re.DOTALL | re.IGNORECASE)
MACHINE_PROMPT = re.compile(r"\s*<(?:command-|local-command-|bash-|system-reminder)")
OUR_TOOL = re.compile(r"second[-_]brain")
OUR_COMMAND = re.compile(r"""(?:^|[\s;&|(/"'])sb["']?\s""")

# typed: a person at the client's prompt. sdk: a prompt from an editor or a script, which may be
# a person's. other: a notification, or a prompt that an agent wrote.
Speaker = Literal["typed", "sdk", "assistant", "tool", "other"]


class Turn(NamedTuple):
    id: str
    time: str
    speaker: Speaker
    text: str


def read(path: Path, offset: int) -> Iterator[tuple[Turn | None, int]]:
    """Each whole line from `offset` on: its turn, if it has one, and the offset after it."""
    foreign_calls: set[str] = set()
    with path.open("rb") as file:
        file.seek(offset)
        while line := file.readline(MAX_LINE_BYTES):
            record = None if len(line) == MAX_LINE_BYTES else _decode(line)
            while len(line) == MAX_LINE_BYTES and not line.endswith(b"\n"):
                line = file.readline(MAX_LINE_BYTES)
            if record is None and not line.endswith(b"\n"):
                return  # The client is still writing it.
            yield (_turn(record, foreign_calls) if record else None), file.tell()


def _decode(line: bytes) -> dict[str, Any] | None:
    try:
        record = json.loads(line.decode("utf-8-sig", errors="replace"))
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None


def _turn(record: dict[str, Any], foreign_calls: set[str]) -> Turn | None:
    message = record.get("message")
    skipped = ("isMeta", "isCompactSummary", "isApiErrorMessage")
    if record.get("type") not in ("user", "assistant") or any(map(record.get, skipped)):
        return None
    blocks = _blocks(message.get("content") if isinstance(message, dict) else None)
    text, limit = _prose(blocks), MAX_PROSE_CHARS
    speaker: Speaker = "assistant" if record["type"] == "assistant" else _prompter(record, text)
    tools = _tool_text(blocks, foreign_calls)
    if any(block.get("type") == "tool_result" for block in blocks) or not text:
        speaker, text, limit = "tool", tools, MAX_TOOL_CHARS
    elif record["type"] == "user" and MACHINE_PROMPT.match(text):
        return None
    if not (text := _fit(PRIVATE.sub("", text), limit)):
        return None
    time = clean(str(record.get("timestamp") or ""))[:40]
    return Turn(clean(str(record.get("uuid") or digest(time + text)))[:100], time, speaker, text)


def _prompter(record: dict[str, Any], text: str) -> Speaker:
    origin = record.get("origin")
    kind = origin.get("kind") if isinstance(origin, dict) else origin
    source = record.get("promptSource")
    if record.get("isSidechain") or kind not in (None, "human") or source == "system":
        return "other"
    if text.lstrip().startswith("<task-notification"):
        return "other"
    if source == "sdk":
        return "sdk"
    # Older clients do not mark typing. Without any sign of it, a prompt gets the lesser trust.
    is_typed = kind == "human" or source == "typed" or record.get("entrypoint") == "cli"
    return "typed" if is_typed else "sdk"


def _blocks(content: object) -> list[dict[str, Any]]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return [b for b in content if isinstance(b, dict)] if isinstance(content, list) else []


def _prose(blocks: list[dict[str, Any]]) -> str:
    texts = [block.get("text") for block in blocks if block.get("type") == "text"]
    own = [text for text in texts if isinstance(text, str)]
    # Editors and older clients put their reminders in blocks beside the person's text.
    return "\n".join(t for t in own if len(own) == 1 or not t.startswith(("<system-rem", "<ide_")))


def _tool_text(blocks: list[dict[str, Any]], foreign_calls: set[str]) -> str:
    lines = []
    for block in blocks:
        if block.get("type") == "tool_use" and isinstance(given := block.get("input"), dict):
            name, command = str(block.get("name")), str(given.get("command", ""))
            if not OUR_TOOL.search(name) and not OUR_COMMAND.search(command):
                foreign_calls.add(str(block.get("id")))
                subjects = ("command", "file_path", "url", "pattern", "query", "description")
                lines.append(f"{name}: {next(filter(None, map(given.get, subjects)), '')}")
        elif block.get("type") == "tool_result" and str(block.get("tool_use_id")) in foreign_calls:
            lines.append(_prose(_blocks(block.get("content"))))
    return "\n".join(lines)


def _fit(text: str, limit: int) -> str:
    """Redacted before it is cut: half a secret no longer matches its pattern."""
    margin = limit + 8_000
    if len(text) > 2 * margin:
        head, tail = redact(clean(text[:margin])), redact(clean(text[-margin:]))
    else:
        head = tail = redact(clean(text))
        if len(head) <= limit:
            return head.strip()
    return f"{head[: limit // 2]}\n[…]\n{tail[-limit // 2 :]}".strip()
