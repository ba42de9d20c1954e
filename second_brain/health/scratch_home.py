"""A throwaway home in which we play the client's part, for `sb demo` and `sb doubt`.

It holds one project, a store, a wiki and the transcripts of made-up sessions. The real hooks and
commands are run on it as separate processes, so the person's own memory is never touched.
"""

import json
import time
import uuid
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from second_brain.text import timestamp

Line = dict[str, Any]  # One line of a transcript, in the client's format.
Reply = dict[str, Any]  # The JSON that a hook or a command printed.


class ScratchHome:
    def __init__(self, folder: Path, project_name: str, environ: Mapping[str, str]) -> None:
        """`environ` is the environment for our processes, less what points them at `folder`."""
        self.home, self.project = folder, folder / project_name
        self.state, self.wiki = folder / ".second-brain", folder / "knowledge"
        self.project.mkdir()
        self.environ = {
            **environ,
            "SB_HOME": str(self.state),
            "SB_KNOWLEDGE_DIR": str(self.wiki),
            "CLAUDE_CONFIG_DIR": str(folder / ".claude"),
            "SB_LLM": "off",
            # A background worker could outlive the folder, so callers run `sb drain` themselves.
            "SB_WORKER": "off",
        }

    def transcript(self, session: str) -> Path:
        return self.home / f"{session}.jsonl"

    def append_to_transcript(self, session: str, lines: Iterable[Line]) -> None:
        with self.transcript(session).open("a", encoding="utf-8") as file:
            file.writelines(json.dumps(line) + "\n" for line in lines)

    def hook_payload(self, session: str, fields: Mapping[str, object]) -> str:
        """Return what the client would send to a hook in this session."""
        where = {"cwd": str(self.project), "transcript_path": str(self.transcript(session))}
        return json.dumps({**fields, **where, "session_id": session})


def prompt_line(text: str) -> Line:
    return _line("user", text) | {"promptSource": "typed"}


def answer_line(text: str) -> Line:
    return _line("assistant", [{"type": "text", "text": text}])


def tool_lines(tool: str, arguments: Mapping[str, object], output: str) -> list[Line]:
    """Return the two lines of a tool call: Claude's request, and the result."""
    call = {"type": "tool_use", "id": str(uuid.uuid4()), "name": tool, "input": arguments}
    result: Line = {"type": "tool_result", "tool_use_id": call["id"], "content": output}
    result["is_error"] = output.startswith("Exit code")
    return [_line("assistant", [call]), _line("user", [result])]


def _line(role: str, content: object) -> Line:
    return {
        "type": role,
        "uuid": str(uuid.uuid4()),
        "timestamp": timestamp(time.time()),
        "message": {"role": role, "content": content},
    }


def added_context(reply: Reply) -> str:
    """Return the text that a hook's reply gives to the model."""
    return str(reply.get("hookSpecificOutput", {}).get("additionalContext", ""))
