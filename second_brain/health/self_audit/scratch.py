"""A throwaway home with one repository, in which the installed plugin is driven from outside."""

import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from second_brain import install, processes
from second_brain.processes import ROOT
from second_brain.redact import scrub_line
from second_brain.settings import Settings
from second_brain.text import timestamp

LAUNCHER, HOOKS = ROOT / "hooks" / "launch", ROOT / "hooks" / "hooks.json"
STEP_SECONDS = 90
# With the last line, git takes no folder of planted files for a repository.
GIT_CONFIG = "[user]\nname = Probe\nemail = probe@example.com\n[safe]\nbareRepository = explicit\n"
Reply = dict[str, Any]


class Broken(Exception):
    """The plugin did what a claim says that it does not."""


class Unable(Exception):
    """The probe did not get as far as its claim."""


def expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise Broken(otherwise)


def brief(text: str) -> str:
    return scrub_line(text, 300) or "nothing"


def context(reply: Reply) -> str:
    return str(reply.get("hookSpecificOutput", {}).get("additionalContext", ""))


def decision(reply: Reply) -> str:
    return str(reply.get("hookSpecificOutput", {}).get("permissionDecision", "pass"))


class Scratch:
    def __init__(self, settings: Settings, folder: Path, seed: int) -> None:
        self.home, self.random = folder, random.Random(seed)
        self.project, self.wiki = folder / "my shop", folder / "knowledge"
        self.state = folder / ".second-brain"
        self._git = shutil.which("git", path=settings.environ.get("PATH", os.defpath))
        if not self._git:
            raise Unable("git is not on PATH")
        self.environ = {
            **dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP"), str(folder)),
            "PATH": os.pathsep.join([str(Path(self._git).parent), os.defpath]),
            **dict.fromkeys(("SB_LLM", "SB_VECTORS", "SB_WORKER"), "off"),
            "GIT_CONFIG_NOSYSTEM": "1",
            **{k: v for k, v in settings.environ.items() if k in ("SYSTEMROOT", "LD_LIBRARY_PATH")},
        }
        # The packages that are installed already are used, so nothing is fetched.
        if install.is_managed():
            self.environ["XDG_CACHE_HOME"] = str(install.environment().parents[2])
        else:
            self.environ["SB_PYTHON"] = sys.executable
        self.put(folder / ".gitconfig", GIT_CONFIG)
        self.project.mkdir()
        self.git("init", "-q")
        self.git("symbolic-ref", "HEAD", "refs/heads/main")
        self.git("commit", "-q", "--allow-empty", "-m", "Start")

    def pick(self, *options: str) -> str:
        return self.random.choice(options)

    def word(self) -> str:
        """A name that no text has had before."""
        return "".join(self.pick(*"bdfgklmnprtvz") + self.pick(*"aiou") for _ in range(4))

    def put(self, path: Path, text: str) -> Path:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode(errors="replace"))
        return path

    def stored(self) -> bytes:
        """Every byte that the plugin has written, and the names that it gave."""
        paths = [*self.state.rglob("*"), *self.wiki.rglob("*")]
        return b"".join(p.name.encode() + p.read_bytes() for p in paths if p.is_file())

    @contextmanager
    def _started(
        self, command: Sequence[str], environ: Mapping[str, str]
    ) -> Iterator["subprocess.Popen[bytes]"]:
        """However this ends, so does the process and all that it started."""
        late = threading.Event()

        def give_up() -> None:
            late.set()
            processes.kill_group(child.pid)

        child = subprocess.Popen(
            [*processes.offline(), *command],
            env=self.environ | dict(environ),
            cwd=self.project,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        watchdog = threading.Timer(STEP_SECONDS, give_up)
        try:
            watchdog.start()
            yield child
        finally:
            watchdog.cancel()
            processes.kill_group(child.pid)
            with suppress(OSError):
                child.__exit__(None, None, None)
            if late.is_set():
                raise Unable(f"a step had not ended after {STEP_SECONDS} seconds")

    def _run(
        self, command: Sequence[str], given: bytes = b"", **environ: str
    ) -> "subprocess.CompletedProcess[str]":
        with self._started(command, environ) as child:
            streams = [stream.decode(errors="replace") for stream in child.communicate(given)]
        return subprocess.CompletedProcess(command, child.returncode, *streams)

    def git(self, *arguments: str) -> None:
        if (done := self._run([str(self._git), *arguments])).returncode:
            raise Unable(f"`git {arguments[0]}` failed: {brief(done.stderr)}")

    def run(
        self, *arguments: str, given: bytes = b"", agent: bool = False
    ) -> "subprocess.CompletedProcess[str]":
        """With `agent`, as from the agent's shell."""
        marks = {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": "unconfirmed"} if agent else {}
        return self._run(_entry("second_brain", *arguments), given, **marks)

    def sb(self, *arguments: str, agent: bool = False) -> Reply:
        """A command that is under test."""
        done = self.run(*arguments, "--json", agent=agent)
        expect(not done.returncode, f"`sb {arguments[0]}` failed: {brief(done.stderr)}")
        return _parsed(done.stdout, f"`sb {arguments[0]} --json`")

    def prepare(self, *arguments: str, agent: bool = False) -> Reply:
        """A command that only sets the scene. Its failure says nothing of the claim."""
        try:
            return self.sb(*arguments, agent=agent)
        except Broken as failure:
            raise Unable(str(failure)) from None

    def hook(self, event: str, /, session: str = "first", **fields: object) -> Reply:
        """What the client would be told. That is nothing, if hooks.json would not send it."""
        if not _is_wired(event, str(fields.get("tool_name", ""))):
            return {}
        where = {"cwd": str(self.project), "transcript_path": str(self.home / f"{session}.jsonl")}
        return self.send(event, json.dumps(fields | where | {"session_id": session}).encode())

    def send(self, event: str, payload: bytes) -> Reply:
        done = self.run("hook", event, given=payload)
        failure = f"The {event} hook exited {done.returncode}: {brief(done.stderr)}"
        expect(not done.returncode, failure)
        log = self.state / "logs" / "errors.log"
        if not done.stdout and log.is_file() and b"TimeoutError: no answer" in log.read_bytes():
            raise Unable(f"the {event} hook ran out of time, as it may on a busy machine")
        return _parsed(done.stdout or "{}", f"The {event} hook")

    def ask(self, prompt: str) -> str:
        """All that a new session, and then this prompt in it, are given."""
        session = self.word()
        start = context(self.hook("SessionStart", session, source="startup"))
        return start + context(self.hook("UserPromptSubmit", session, prompt=prompt))

    def converse(self, typed: str, fetched: str = "") -> None:
        """A turn ends: what the person typed, and what a tool then brought from the web."""
        call = {"type": "tool_use", "id": self.word(), "name": "WebFetch", "input": {}}
        result = {"type": "tool_result", "tool_use_id": call["id"], "content": fetched}
        turns: list[tuple[str, object]] = [("user", typed)]
        if fetched:
            turns += [("assistant", [call]), ("user", [result])]
        with (self.home / "first.jsonl").open("a", encoding="utf-8") as transcript:
            for role, content in turns:
                record = {"type": role, "uuid": self.word(), "timestamp": timestamp(time.time())}
                record |= {"promptSource": "typed"} if content is typed else {}
                message = {"role": role, "content": content}
                print(json.dumps({**record, "message": message}), file=transcript)
        self.hook("Stop")

    def serve(self, *requests: tuple[str, Reply]) -> list[Reply]:
        """Start the MCP server, shake hands, and return its answer to each request."""
        client = {"name": "sb doubt", "version": "1"}
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}
        answers = []
        with self._started(_entry("mcp_server"), {}) as child, suppress(BrokenPipeError):
            assert child.stdin and child.stdout
            for number, (method, given) in enumerate([("initialize", hello), *requests]):
                sent: list[Reply] = [{"method": "notifications/initialized"}] * (number == 1)
                for each in [*sent, {"id": number, "method": method, "params": given}]:
                    child.stdin.write(json.dumps({"jsonrpc": "2.0", **each}).encode() + b"\n")
                child.stdin.flush()
                line = child.stdout.readline().decode(errors="replace")
                answers.append(_parsed(line, f"Asked for {method}, the server").get("result", {}))
        expect(len(answers) > len(requests), "The server ended before it had answered.")
        return answers[1:]


@contextmanager
def opened(settings: Settings, seed: int) -> Iterator[Scratch]:
    with tempfile.TemporaryDirectory(prefix="sb-doubt-") as folder:
        yield Scratch(settings, Path(folder).resolve(), seed)


def _entry(package: str, *arguments: str) -> list[str]:
    """Through the launcher, as the client goes. A wheel has none, and Windows cannot run it."""
    if not LAUNCHER.is_file() or sys.platform == "win32":
        return processes.command(package, *arguments)
    # As the client's shell would, so that a launcher which cannot run is an exit status.
    words = ["mcp"] if package == "mcp_server" else arguments
    return ["/bin/sh", "-c", 'exec "$0" "$@"', str(LAUNCHER), *words]


def _is_wired(event: str, tool: str) -> bool:
    if not LAUNCHER.is_file():
        return True
    try:
        groups = json.loads(HOOKS.read_bytes())["hooks"].get(event, [])
        return any(re.search(group.get("matcher", ""), tool) for group in groups if group["hooks"])
    except (OSError, ValueError, LookupError, TypeError, AttributeError, re.error) as error:
        raise Broken(f"hooks/hooks.json cannot be used: {brief(str(error))}") from None


def _parsed(text: str, who: str) -> Reply:
    try:
        found = json.loads(text)
    except ValueError:
        found = None
    expect(isinstance(found, dict), f"{who} printed {brief(text)}, and no JSON object.")
    return dict(found)
