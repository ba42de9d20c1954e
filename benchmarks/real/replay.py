"""Plays published sessions through Second Brain, and scores what it learned and gave back.

    python -m benchmarks.real.replay CLONES [--split held-out] [--answers DIR] [--keep DIR]

Settings are the defaults, and nobody reviews a dream. Prompts go to the server's hook, as they do
in the client. Without `--answers` there is no model. With it, a request is answered from the file
DIR/PROJECT/NAME.answer.json; a request that has none is written beside it, for a model to answer.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from benchmarks.real import labels, published
from benchmarks.real.published import Record
from second_brain.text import digest

ROOT = Path(__file__).parent.parent.parent
sys.path.insert(0, str(ROOT / "tests"))
import scripted_api  # noqa: E402


class Player:
    def __init__(self, launcher: Path, home: Path, environ: dict[str, str]) -> None:
        self.launcher, self.home, self.project = launcher, home, home / "project"
        self.project.mkdir()
        environ = {"HOME": str(home), "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"} | environ
        self.options: dict[str, Any] = {"env": environ, "cwd": self.project, "encoding": "utf-8"}
        self.options["stdout"] = subprocess.PIPE
        git = ["git", "-c", "user.name=dev", "-c", "user.email=dev@example.org"]
        for arguments in (["init", "-q"], ["commit", "-q", "--allow-empty", "-m", "Start"]):
            subprocess.run([*git, *arguments], check=True, **self.options)
        self.server = subprocess.Popen([launcher, "mcp"], stdin=subprocess.PIPE, **self.options)
        client = {"name": "claude-code", "version": "2"}
        self.ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        self.send({"method": "notifications/initialized"})

    def send(self, message: dict[str, Any]) -> None:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.server.stdin, flush=True)

    def ask(self, method: str, **parameters: Any) -> Any:
        self.send({"id": 1, "method": method, "params": parameters})
        replies = map(json.loads, self.server.stdout or ())
        return next(reply for reply in replies if "id" in reply)["result"]

    def sb(self, *arguments: str, stdin: str = "") -> str:
        done = subprocess.run([self.launcher, *arguments], input=stdin, check=True, **self.options)
        return str(done.stdout)

    def hook(self, event: str, session: str, **fields: Any) -> str:
        """The text that the model was given."""
        fields |= {"session_id": session, "cwd": str(self.project)}
        if event == "UserPromptSubmit":
            called = self.ask("tools/call", name="hook", arguments={"event": event, **fields})
            reply = called["content"][0]["text"]
        else:
            fields["transcript_path"] = str(self.home / f"{session}.jsonl")
            reply = self.sb("hook", event, stdin=json.dumps(fields))
        said = json.loads(reply or "{}").get("hookSpecificOutput", {})
        return str(said.get("additionalContext", ""))

    def play(self, records: list[Record]) -> list[str]:
        """What was given at the session's start, and then with each prompt."""
        session = records[0]["sessionId"]
        given = [self.hook("SessionStart", session, source="startup")]
        with (self.home / f"{session}.jsonl").open("w", 1, encoding="utf-8") as transcript:
            for record in map(json.loads, published.moved(records, self.project)):
                if published.is_typed(record):
                    if given[1:]:
                        self.hook("Stop", session, stop_hook_active=False)
                    said = {"prompt": record["message"]["content"], "prompt_id": record["uuid"]}
                    given.append(self.hook("UserPromptSubmit", session, **said))
                now = datetime.now(UTC).isoformat(timespec="milliseconds")  # Nothing has faded.
                print(json.dumps(record | {"timestamp": now}), file=transcript)
        self.hook("Stop", session, stop_hook_active=False)
        self.hook("SessionEnd", session, reason="prompt_input_exit")
        self.sb("drain")
        return given

    def memory(self) -> dict[str, Any]:
        """What is in use. Held notes are not files, and so do not count."""
        state = self.home / ".second-brain"
        tiers = [*state.glob("USER.md"), *state.glob("projects/*/PROJECT.md")]
        lines = [line for path in tiers for line in path.read_text(encoding="utf-8").splitlines()]
        pages = [path.read_text(encoding="utf-8") for path in self.home.glob("knowledge/**/*.md")]
        dreams = json.loads(self.sb("dream", "list", "--json"))["dreams"]
        log = state / "logs" / "errors.log"
        return {
            "pins": [line for line in lines if line.startswith("- ")],
            "pages": [page for page in pages if "\nstatus: current\n" in page],
            "waiting": [dream["changes"] for dream in dreams if dream["status"] == "pending"],
            "errors": log.read_text(encoding="utf-8") if log.exists() else "",
        }


@contextmanager
def model(folder: Path, home: Path, counts: Counter[str]) -> Iterator[dict[str, str]]:
    """The environment for a model that answers from files."""

    def answer(request: dict[str, Any]) -> str:
        data = request["messages"][0]["content"]
        counts.update(calls=1, request_bytes=len(json.dumps(request, ensure_ascii=False).encode()))
        # Known notes depend on earlier answers, and tool calls on the scratch folder's name.
        lines = json.loads(data[data.index("{") :]).get("conversation", [])
        said = json.dumps([line for line in lines if not line.startswith("tools: ")])
        name = digest(re.sub(re.escape(str(home)[:-8]) + r"\w*…?", "", said), 12)
        if (file := folder / f"{name}.answer.json").exists():
            return file.read_text(encoding="utf-8")
        counts.update(unanswered=1)
        asked = {"order": counts["calls"], "system": request["system"], "data": data}
        asked["schema"] = request["output_config"]["format"]["schema"]
        (folder / f"{name}.request.json").write_text(json.dumps(asked), encoding="utf-8")
        return scripted_api.candidates()

    folder.mkdir(parents=True, exist_ok=True)
    with scripted_api.serve() as api:
        api.extractions = [answer] * 10_000
        yield {"SB_LLM": "api", "ANTHROPIC_API_KEY": "dummy", "ANTHROPIC_BASE_URL": api.url}


def replay(project: labels.Project, arguments: argparse.Namespace) -> Counter[str]:
    sessions, counts = list(published.sessions(project.source, arguments.clones)), Counter[str]()
    environ = {"SB_PYTHON": sys.executable, "SB_LLM": "off", "SB_WORKER": "off"}
    environ["HF_HOME"] = os.environ.get("HF_HOME", str(ROOT / ".cache" / "huggingface"))
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if arguments.answers:
            environ |= stack.enter_context(model(arguments.answers / project.name, home, counts))
        player = Player(arguments.sb.resolve(), home, environ)
        result: dict[str, Any] = {"given": [player.play(records) for records in sessions]}
        result["next_start"] = player.hook("SessionStart", "session-next", source="startup")
        player.server.communicate()
        result |= player.memory()
    if arguments.keep:
        arguments.keep.mkdir(parents=True, exist_ok=True)
        kept = json.dumps(result, indent=1, ensure_ascii=False)
        (arguments.keep / f"{project.name}.json").write_text(kept, encoding="utf-8")
    counts.update(labels.score(project, sessions, result))
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path, help="a folder with a clone of each project")
    parser.add_argument("--split", choices=["development", "held-out"], default="development")
    parser.add_argument("--only", default="", help="a part of one project's name")
    parser.add_argument("--answers", type=Path, help="a folder of a model's answers")
    parser.add_argument("--keep", type=Path, help="a folder for what was given and learned")
    parser.add_argument("--sb", type=Path, default=ROOT / "bin" / "sb", help="another version")
    arguments, total = parser.parse_args(), Counter[str]()
    for project in labels.projects(arguments.split):
        if arguments.only in project.name:
            total.update(counts := replay(project, arguments))
            print(project.name, dict(counts), flush=True)
    print("all", dict(total))
    print(
        f"learned {total['learned'] / total['durable']:.0%}, "
        f"in time {total['in_time'] / total['repeats']:.0%}, "
        f"{total['characters'] / total['sessions']:,.0f} characters a session"
    )


if __name__ == "__main__":
    main()
