"""Drives the product as a person and the client do: real processes, files and repositories."""

import atexit
import gc
import json
import os
import pkgutil
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

from second_brain.hooks.events import respond
from second_brain.memory import Memory
from second_brain.settings import Settings

ROOT = Path(__file__).parent.parent
SB = [sys.executable, "-I", str(ROOT / "second_brain" / "__main__.py")]
SERVER = [sys.executable, "-I", str(ROOT / "mcp_server" / "__main__.py")]
GIT = shutil.which("git")
SYSTEM, SYSTEM_PATH = {}, os.defpath
if sys.platform == "win32":
    SYSTEM = {name: os.environ[name] for name in ("SYSTEMROOT", "COMSPEC", "PATHEXT", "TEMP")}
    # conda's Python finds its libraries on PATH.
    SYSTEM_PATH = rf"{SYSTEM['SYSTEMROOT']}\System32;{sys.base_prefix}\Library\bin"


def wait_for(condition, seconds=120):
    """For work that another process does. The limit only turns a hang into a failure."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


def prompt(text, source="typed", **fields):
    origin = {"origin": {"kind": "human"}} if source == "typed" else {}
    return record("user", text, promptSource=source, **origin) | fields


def answer(text):
    return record("assistant", [{"type": "text", "text": text}])


def tool_call(name, given, result):
    call = f"toolu_{uuid.uuid4().hex}"
    return [
        record("assistant", [{"type": "tool_use", "id": call, "name": name, "input": given}]),
        record("user", [{"type": "tool_result", "tool_use_id": call, "content": result}]),
    ]


def record(kind, content, **fields):
    message = {"role": kind, "content": content}
    stamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    return {
        "type": kind,
        "uuid": str(uuid.uuid4()),
        "timestamp": stamp,
        "message": message,
        **fields,
    }


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def stand_in(path, *command):
    """Write a program that runs `command` with its own arguments added."""
    if sys.platform == "win32":  # A batch file, as npm installs it.
        from second_brain.windows import batch_path

        words = [batch_path(w, path.parent) if isinstance(w, Path) else w.encode() for w in command]
        put(path := path.with_suffix(".cmd"), "").write_bytes(b'@"%s" %%*\r\n' % b'" "'.join(words))
    else:
        put(path, f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n').chmod(0o755)
    return path


def context_of(reply):
    return reply.get("hookSpecificOutput", {}).get("additionalContext", "")


@cache
def _git_has_a_shell():
    """Git for Windows brings one, but a bare git.exe does not."""
    if sys.platform != "win32":
        return True
    probe = [GIT, "-c", "alias.probe=!exit 0", "probe"]
    environ = SYSTEM | {"PATH": os.pathsep.join([str(Path(GIT).parent), SYSTEM_PATH])}
    return subprocess.run(probe, env=environ, capture_output=True).returncode == 0


class World:
    def __init__(self, home):
        self.home, self.state, self.wiki = home, home / ".second-brain", home / "knowledge"
        self.environ = SYSTEM | {
            "HOME": str(home),
            "USERPROFILE": str(home),
            "PATH": os.pathsep.join([str(Path(GIT).parent), SYSTEM_PATH]),
            "GIT_CONFIG_NOSYSTEM": "1",
            "SB_VECTORS": "off",
            "SB_WORKER": "off",
            "SB_LLM": "api",  # So that no test can reach a real `claude` on this machine.
        }
        self.project = self.repository(home / "my café")

    def git(self, folder, *arguments):
        if arguments[0] in ("clone", "submodule") and not _git_has_a_shell():
            import pytest

            pytest.skip("this git came without the shell that it needs to clone")
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        command = [GIT, *identity, "-c", "protocol.file.allow=always", *map(str, arguments)]
        done = subprocess.run(
            command, cwd=folder, env=self.environ, capture_output=True, check=True
        )
        return done.stdout.decode()

    def repository(self, folder, commit=True):
        folder.mkdir(parents=True, exist_ok=True)
        self.git(folder, "init", "-q", "-b", "main")
        if commit:
            self.git(folder, "commit", "-q", "--allow-empty", "-m", f"Start {uuid.uuid4()}")
        return folder

    def memory(self, folder=None, **options):
        return Memory(Settings(self.environ), folder or self.project, **options)

    def run(self, *arguments, cwd=None, stdin=b"", fresh=False, **environ):
        """`fresh` starts a new interpreter, for a test of what only shows in one, like imports."""
        command, environ = [*SB, *map(str, arguments)], self.environ | environ
        options = {"cwd": cwd or self.project, "env": environ, "input": stdin, "timeout": 300}
        if fresh or arguments[:1] == ("hook",) or not _can_fork(environ):
            done = subprocess.run(command, capture_output=True, **options)
        else:
            done = _run_forked(command, **options)
        done.stdout, done.stderr = (
            stream.decode().replace(os.linesep, "\n") for stream in (done.stdout, done.stderr)
        )
        return done

    def sb(self, *arguments, **options):
        done = self.run(*arguments, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def json(self, *arguments, **options):
        return json.loads(self.sb(*arguments, "--json", **options))

    def fails(self, *arguments, **options):
        done = self.run(*arguments, **options)
        assert done.returncode != 0
        assert not done.stdout
        assert len(done.stderr.splitlines()) <= 2, done.stderr
        return done.stderr

    def payload(self, session="session-1", **fields):
        transcript = self.home / f"{session}.jsonl"
        known = {
            "session_id": session,
            "cwd": str(self.project),
            "transcript_path": str(transcript),
        }
        return known | fields

    def hook(self, event, warm=False, **fields):
        return respond(event, self.payload(**fields), Settings(self.environ), warm=warm)

    def cold(self, event, **fields):
        """The same, in a process of its own."""
        return json.loads(
            self.sb("hook", event, stdin=json.dumps(self.payload(**fields)).encode()) or "{}"
        )

    def ask(self, text, session=None, **fields):
        """What a prompt is given. By default, in a context that has had nothing."""
        session = session or str(uuid.uuid4())
        return context_of(self.hook("UserPromptSubmit", prompt=text, session=session, **fields))

    def say(self, *records, session="session-1", event="Stop"):
        with (self.home / f"{session}.jsonl").open("a", encoding="utf-8") as transcript:
            transcript.writelines(json.dumps(each) + "\n" for each in records)
        return self.hook(event, session=session)

    def drain(self, background=False, **options):
        from second_brain.worker.drain import Worker

        with self.memory(**options) as memory:
            worker = Worker(memory, background=background)
            worker.drain()
            return worker

    def page(self, name, text):
        path = self.wiki / f"{name}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def pages(self):
        return {
            p.relative_to(self.wiki).as_posix(): p.read_bytes() for p in self.wiki.rglob("*.md")
        }

    def hot_tier(self):
        paths = [*self.state.glob("USER.md"), *self.state.glob("projects/*/PROJECT.md")]
        return "".join(path.read_text(encoding="utf-8") for path in paths)

    def stored(self):
        """Every byte that the product has written."""
        paths = [*self.state.rglob("*"), *self.wiki.rglob("*")]
        return b"".join(p.name.encode() + p.read_bytes() for p in paths if p.is_file())

    def errors(self):
        log = self.state / "logs" / "errors.log"
        return log.read_text(encoding="utf-8") if log.exists() else ""

    def check_error_log(self, request):
        """A hook that crashes logs the cause and says nothing, which would pass for silence."""
        if not request.node.get_closest_marker("logs_errors"):
            assert not self.errors(), f"mark the test `logs_errors` if it expects: {self.errors()}"


# Imports are most of what a command costs, so commands run in forks of a parent that has done them.
# Each still has a process, an environment and module state of its own, and enters by `__main__`.
_idle_parents = []


def _can_fork(environ):
    """Forking is safe only on Linux, and some variables are read only as Python starts."""
    at_start = ("LANG", "LC_", "PYTHON", "LD_")
    return sys.platform == "linux" and not any(name.startswith(at_start) for name in environ)


def _run_forked(command, *, cwd, env, input, timeout):
    """As `subprocess.run` with captured output, for a command line that starts with SB."""
    try:
        parent = _idle_parents.pop()
    except IndexError:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        start = f"import sys; sys.path[:0] = {[str(ROOT), str(ROOT / 'tests')]!a}; import world"
        parent = subprocess.Popen(
            [sys.executable, "-I", "-c", f"{start}; world._be_parent()"], env={}, cwd="/", **pipes
        )
        atexit.register(parent.communicate)
    with tempfile.TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("stdin", "stdout", "stderr")]
        streams[0].write_bytes(input)
        request = [command[2:], os.path.abspath(cwd), env, streams, timeout]
        parent.stdin.write(json.dumps(request, default=os.fspath).encode() + b"\n")
        parent.stdin.flush()
        status = int(parent.stdout.readline())
        _idle_parents.append(parent)
        if status == -signal.SIGALRM:
            raise subprocess.TimeoutExpired(command, timeout)
        return subprocess.CompletedProcess(command, status, *(s.read_bytes() for s in streams[1:]))


def run_stage_two_forked(monkeypatch):
    """Stage two keeps its own process, folder and environment, but is not cut from the network."""
    from second_brain.learning import pipeline

    def run(command, *, cwd, env, timeout, **_):
        command = command[command.index(sys.executable) :]
        return _run_forked(command, cwd=cwd, env=env, input=b"", timeout=timeout)

    if _can_fork({}):
        monkeypatch.setattr(
            pipeline, "subprocess", SimpleNamespace(**vars(subprocess) | {"run": run})
        )


def _preload():
    gc.disable()
    package = import_module("second_brain")
    for module in pkgutil.walk_packages(package.__path__, "second_brain."):
        # onnxruntime is left out: it has threads, and a fork has only the one that made it.
        if module.name != "second_brain.search.runtime":
            with suppress(Exception):  # The command that needs it will fail, and say why.
                import_module(module.name)
    for name in ("ruamel.yaml", "rank_bm25", "rich.progress"):  # Imported inside functions.
        import_module(name)
    gc.freeze()  # Or each fork's collections would copy every page.
    gc.enable()


def _await_fork():
    """Returns only in a fork, with its request."""
    with open(os.dup(0), "rb") as requests:
        for line in requests:
            if not (child := os.fork()):
                return json.loads(line)
            os.write(1, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    os._exit(0)


def _become(argv, cwd, env, streams, timeout):
    signal.alarm(timeout)
    for number, path in enumerate(streams):
        with open(path, "ab" if number else "rb") as file:
            os.dup2(file.fileno(), number)
    os.chdir(cwd)
    os.environ.update(env)
    time.tzset()
    sys.argv = argv


def _status_of_main():
    try:
        import_module("second_brain.__main__").main()
    except SystemExit as end:
        if end.code is None or isinstance(end.code, int):
            return end.code or 0
        print(end.code, file=sys.stderr)
        return 1
    return 0


def _be_parent():
    _preload()
    _become(*_await_fork())
    status = _status_of_main()
    # What a normal exit does, short of the slow unloading of every module.
    threading._shutdown()
    atexit._run_exitfuncs()
    gc.collect()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


def history(world, session, days_ago, *records, folder=None):
    """A transcript of an old session, where the client keeps it."""
    when = time.time() - days_ago * 86400
    where = {
        "sessionId": session,
        "cwd": str(folder or world.project),
        "timestamp": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(when)),
    }
    path = world.home / ".claude" / "projects" / "-shop" / f"{session}.jsonl"
    put(path, "".join(json.dumps(each | where) + "\n" for each in records))
    os.utime(path, (when, when))
