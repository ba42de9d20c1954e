"""Sessions that people published in their repositories, as Claude Code writes them today.

Their text is read from a clone, and none of it is kept in this project. Entire publishes raw
transcripts, and SpecStory publishes Markdown. The clients of the time did not mark typing, so the
marks of today's client are added here.
"""

import json
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

DATA = Path(__file__).parent.parent / "data" / "real"
PROMPTS, OUTPUT_CHARS = 25, 1500
CLIENT_TEXT = re.compile(
    r"\s*(<(command-|local-command-|bash-|system-reminder|task-notif|teammate-)|\[Request interr"
    r"|Implement the following plan:|This session is being continued|Caveat: |Stop hook feedback"
    r"|Unknown skill|Continue from where you left off|\[Image: [^\n]*$|$)"
)
SPEAKER = re.compile(r"^_\*\*(User|Assistant|Agent)([^\n]*)\*\*_$", re.M)
TOOL = re.compile(
    r"^Tool use: \*\*(\w+)\*\*(.*?)(?=^Tool use: |\Z)|^```bash\n([^`]*?)\n```\n\n```\n(.*?)^```$"
    r"|<summary>(Read|Edit) file: ([^<\n]*)</summary>.*?</details>|<details>.*?</details>"
    r"|<think>.*?</think>",
    re.M | re.S,
)
Record = dict[str, Any]


class Source(NamedTuple):
    repository: str
    commit: str
    licence: str
    files: list[str]  # One for each session, oldest first.

    def clone(self, clones: Path) -> Path:
        """`clones` has a folder OWNER+NAME for each repository, or one with `repo` in it."""
        folder = clones / self.repository.replace("/", "+")
        if not folder.is_dir():
            address = f"https://github.com/{self.repository}"
            raise SystemExit(f"{folder} is missing; run: git clone --bare {address} {folder}")
        return folder / "repo" if (folder / "repo").is_dir() else folder


def sessions(source: Source, clones: Path, prompts: int | None = PROMPTS) -> Iterator[list[Record]]:
    """Each session as a list of records, cut after so many prompts."""
    seen: set[str] = set()
    for number, name in enumerate(source.files, 1):
        show = ["git", "-C", str(source.clone(clones)), "show", f"{source.commit}:{name}"]
        text = subprocess.run(show, capture_output=True, check=True).stdout.decode(errors="replace")
        if name.endswith(".jsonl"):
            records = list(_from_transcript(text, seen))
        else:
            when = re.findall(r"(\d{4}-\d\d-\d\d)_(\d\d)-(\d\d)", name)[0]
            time = "{}T{}:{}:00.000Z".format(*when)
            records = list(_from_markdown(text.replace("\r\n", "\n"), time))
        typed = [at for at, record in enumerate(records) if is_typed(record)]
        end = typed[prompts] if prompts and len(typed) > prompts else None
        session = f"session-{number:03}"
        yield [
            {**record, "uuid": f"{session}-{n}", "sessionId": session}
            for n, record in enumerate(records[:end])
        ]


def moved(records: list[Record], folder: Path) -> Iterator[str]:
    """Each record as a line, with the project's files in `folder`, not in their author's home."""
    was = next((json.dumps(record["cwd"])[1:-1] for record in records if record["cwd"]), "\0")
    for record in records:
        line = json.dumps(record | {"cwd": str(folder)}) + "\n"
        is_prompt = isinstance(record["message"]["content"], str)
        yield line if is_prompt else line.replace(was, str(folder))


def is_typed(record: Record) -> bool:
    return record.get("promptSource") == "typed"


def _record(role: str, content: Any, time: str, cwd: str = "", **marks: bool) -> Record:
    made = {"type": role, "timestamp": time, "cwd": cwd, "isSidechain": False, **marks}
    made["message"] = {"role": role, "content": content}
    if role != "user" or not isinstance(content, str) or marks:
        return made
    if CLIENT_TEXT.match(content):
        return made | {"promptSource": "system"}
    return made | {"origin": {"kind": "human"}, "promptSource": "typed"}


def _shortened(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _shortened(item) for key, item in value.items()}
    if isinstance(value, list):
        shown = (v for v in value if not (isinstance(v, dict) and v.get("type") == "image"))
        return list(map(_shortened, shown))
    if isinstance(value, str) and len(value) > OUTPUT_CHARS:
        return f"{value[: OUTPUT_CHARS // 2]}\n[…]\n{value[-OUTPUT_CHARS // 2 :]}"
    return value


def _from_transcript(text: str, seen: set[str]) -> Iterator[Record]:
    """A resumed session repeats its parent's records, which are dropped."""
    for line in text.split("\n"):
        try:
            raw = json.loads(line)
        except ValueError:
            continue
        is_conversation = raw.get("type") in ("user", "assistant") and not raw.get("isSidechain")
        if not is_conversation or raw.get("uuid") in seen:
            continue
        seen.add(raw.get("uuid"))
        if content := _content(raw):
            names = ("isMeta", "isCompactSummary", "isApiErrorMessage")
            marks = {name: True for name in names if raw.get(name)}
            yield _record(raw["type"], content, raw["timestamp"], raw.get("cwd", ""), **marks)


def _content(raw: Record) -> Any:
    content = raw["message"]["content"]
    if not isinstance(content, list):
        return content
    kept = (block for block in content if block["type"].startswith(("text", "tool")))
    blocks = [block if block["type"] == "text" else _shortened(block) for block in kept]
    if raw["type"] == "user" and all(block["type"] == "text" for block in blocks):
        texts = (block["text"] for block in blocks)
        return "\n".join(text for text in texts if not text.startswith(("<ide_", "<system-rem")))
    return blocks


def _from_markdown(text: str, time: str) -> Iterator[Record]:
    """It does not say whether a command failed."""
    parts = SPEAKER.split(text)
    for n, (who, note, body) in enumerate(zip(parts[1::3], parts[2::3], parts[3::3], strict=True)):
        body = re.sub(r"(\s*^---$)+\s*\Z", "", body, flags=re.M).strip()
        if "sidechain" in note or not body:
            continue
        if who == "User":
            yield _record("user", body, time)
            continue
        for m, found in enumerate(TOOL.finditer(body)):
            yield from _tool_records(found, f"toolu_{n}_{m}", time)
        if said := re.sub(r"(\s*^---$)+\s*", "\n\n", TOOL.sub("", body), flags=re.M).strip():
            yield _record("assistant", [{"type": "text", "text": said}], time)


def _tool_records(found: re.Match[str], call: str, time: str) -> list[Record]:
    if found[1]:
        named = re.search(r"`+(?:bash\n)?([^`]+)`", found[2])
        tool, subject = found[1], named[1].strip() if named else ""
        output = found[2].partition("Result:")[2]
    elif found[3]:
        tool, subject, output = "Bash", found[3], found[4]
    elif found[5]:
        tool, subject, output = found[5], found[6], ""
    else:
        return []
    given = {"command" if tool == "Bash" else "file_path": _shortened(subject)}
    use = {"type": "tool_use", "id": call, "name": tool, "input": given}
    result = {"type": "tool_result", "tool_use_id": call, "content": _shortened(output)}
    return [_record("assistant", [use], time), _record("user", [result], time)]
