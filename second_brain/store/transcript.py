"""The client's transcript, read as turns: who said what, redacted.

Only `user` and `assistant` records are conversation. Our own injections, skill bodies and tool
results also turn up there, and are left out so that recalled text is never learned again.
"""

import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

from second_brain import testruns
from second_brain.redact import redact
from second_brain.text import SAMPLE, clean, decode, digest, encoding_of, without_private

MAX_LINE_BYTES = 32_000_000
MAX_PROSE_CHARS = 20_000
MAX_TOOL_CHARS = 2_000
MAX_OPEN_CALLS = 50
LINE_ENDS = ("\n", "\r")
BLANK = b" \t\r\n\0\x1a\xef\xbb\xbf\xfe\xff"  # With byte order marks.
CUT = "\n[…]\n"
MACHINE_PROMPT = re.compile(
    r"\s*<(?:command-|local-command-|bash-|system-reminder)|\[Request interr"
)
OUR_TOOL = re.compile(r"second[-_]brain")
OUR_COMMAND = re.compile(r"""(?:^|[\s;&|(/"'])sb["']?\s""")

# typed: a person at the client's prompt. sdk: a prompt from an editor or a script, which may be
# a person's. other: a notification, or a prompt that an agent wrote.
Speaker = Literal["typed", "sdk", "assistant", "tool", "subagent", "other"]


class Turn(NamedTuple):
    id: str
    time: str
    speaker: Speaker
    text: str
    # For the result of a command or an edit: its tool, the command or file, and pass or fail.
    # A file that was read has the first two.
    tool: str = ""
    subject: str = ""
    status: str = ""


class Result(NamedTuple):
    tool: str
    subject: str
    status: str
    effect: str  # On the session's outcome.


class Line(NamedTuple):
    turn: Turn | None
    results: list[Result]
    is_capped: bool
    end: int
    is_bad: bool


Calls = dict[str, list[str]]  # A tool call's id, to its tool and its command or file.


def read(path: Path, offset: int, calls: Calls) -> Iterator[Line]:
    """Each whole line from `offset` on. `calls` is kept to those that await their results."""
    for record, end, size, is_blank in _records(path, offset):
        results: list[Result] = []
        turn = _turn(_queued(record), calls, results) if record else None
        is_cut = turn is not None and turn.speaker != "tool" and CUT in turn.text
        is_bad = record is None and not is_blank
        yield Line(turn, results, is_cut or size > MAX_LINE_BYTES, end, is_bad)


def _records(path: Path, end: int) -> Iterator[tuple[dict[str, Any] | None, int, int, bool]]:
    """Each line's record if it has one, where it ends, its size, and whether it is blank."""
    with path.open("rb") as file:
        wide = wide_encoding(file.read(SAMPLE))
        # Latin-1 keeps each byte, so that a line can be decoded by itself.
        codec = wide or "latin-1"
        limit = MAX_LINE_BYTES // len("\n".encode(codec))
        file.seek(end)
        with io.TextIOWrapper(file, codec, "replace", newline="") as lines:
            while line := lines.readline(limit):
                size = len(data := line.encode(codec))
                record = parse(data, wide) if len(line) < limit else None
                while len(line) == limit and not line.endswith(LINE_ENDS):
                    size += len((line := lines.readline(limit)).encode(codec))
                if record is None and not line.endswith(LINE_ENDS):
                    return  # The client is still writing it.
                end += size
                yield record, end, size, not data.strip(BLANK)


def fit(text: str, limit: int = MAX_PROSE_CHARS) -> str:
    """Text as it may be kept. It is redacted before it is cut: half a secret matches no pattern."""
    text, margin = without_private(text), limit + 8_000
    if len(text) > 2 * margin:
        head, tail = redact(clean(text[:margin])), redact(clean(text[-margin:]))
    else:
        head = tail = redact(clean(text))
        if len(head) <= limit:
            return head.strip()
    return f"{head[: limit // 2]}{CUT}{tail[-limit // 2 :]}".strip()


def wide_encoding(start: bytes) -> str:
    """The client writes UTF-8, but a copy made by PowerShell is UTF-16. Empty for any other."""
    return encoding if (encoding := encoding_of(start[:SAMPLE])).endswith(("-le", "-be")) else ""


def parse(line: bytes, encoding: str = "") -> dict[str, Any] | None:
    try:
        text = line.decode(encoding, "replace").lstrip("\ufeff") if encoding else decode(line)
        record = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None


def _queued(record: dict[str, Any]) -> dict[str, Any]:
    """A prompt that is typed while the agent works is recorded only as an attachment."""
    note = record.get("attachment")
    if not isinstance(note, dict) or note.get("type") != "queued_command":
        return record
    is_prompt = note.get("commandMode") == "prompt" and not note.get("isMeta")
    marks = {"origin": note.get("origin"), "promptSource": None if is_prompt else "system"}
    said = {"type": "user", "message": {"content": note.get("prompt")}, "entrypoint": None}
    return record | said | marks


def _turn(record: dict[str, Any], calls: Calls, results: list[Result]) -> Turn | None:
    message = record.get("message")
    skipped = ("isMeta", "isCompactSummary", "isApiErrorMessage")
    if record.get("type") not in ("user", "assistant") or any(map(record.get, skipped)):
        return None
    blocks = _blocks(message.get("content") if isinstance(message, dict) else None)
    text, limit = _prose(blocks), MAX_PROSE_CHARS
    speaker: Speaker = "assistant" if record["type"] == "assistant" else _prompter(record, text)
    tools = _tool_text(blocks, calls, results)
    if any(block.get("type") == "tool_result" for block in blocks) or not text:
        speaker, text, limit = "tool", tools, MAX_TOOL_CHARS
    elif record["type"] == "user" and MACHINE_PROMPT.match(text):
        return None
    elif speaker == "other" and text.lstrip().startswith("<task-notification"):
        speaker, text = "subagent", text.partition("<result>")[2].rpartition("</result>")[0]
    decided = next((r[:3] for r in results if r.status or r.tool == "Read"), ("", "", ""))
    if not (text := fit(text, limit)) and not decided[0]:
        return None
    time = clean(str(record.get("timestamp") or ""))[:40]
    return Turn(
        clean(str(record.get("uuid") or digest(time + text)))[:100], time, speaker, text, *decided
    )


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


def _tool_text(blocks: list[dict[str, Any]], calls: Calls, results: list[Result]) -> str:
    lines = []
    for block in blocks:
        if block.get("type") == "tool_use" and isinstance(given := block.get("input"), dict):
            name, command = clean(str(block.get("name"))), str(given.get("command", ""))
            is_ours = OUR_TOOL.search(f"{name} {given.get('subagent_type')}") or OUR_COMMAND.search(
                command
            )
            if not is_ours:
                calls[str(block.get("id"))] = [
                    name,
                    fit(command or str(given.get("file_path", "")), MAX_TOOL_CHARS),
                ]
                subjects = ("command", "file_path", "url", "pattern", "query", "description")
                lines.append(f"{name}: {next(filter(None, map(given.get, subjects)), '')}")
        elif block.get("type") == "tool_result" and (
            call := calls.pop(str(block.get("tool_use_id")), None)
        ):
            lines.append(_prose(_blocks(block.get("content"))))
            facts = (call[0], call[1], lines[-1], bool(block.get("is_error")))
            results.append(
                Result(call[0], call[1], testruns.status(*facts), testruns.effect(*facts))
            )
    for unanswered in list(calls)[:-MAX_OPEN_CALLS]:
        del calls[unanswered]
    return "\n".join(lines)
