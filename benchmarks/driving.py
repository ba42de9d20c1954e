"""Running a program as its user or its client would, apart from the rest of this machine.

Each program gets a scratch HOME and an environment built from nothing. Linux only: it needs
`unshare`, `ip` and /proc.
"""

import argparse
import csv
import json
import os
import resource
import shutil
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

ROOT = Path(__file__).resolve().parent.parent
ISOLATED = "BENCHMARK_IS_ISOLATED"
CERTIFICATES = ("SSL_CERT_FILE", "PIP_CERT")
WARM_UP_CALLS = 3
IDLE_SECONDS, MOST_SETTLING_SECONDS = 2, 300

Command = Sequence[str | Path]
T = TypeVar("T")


class Question(NamedTuple):
    text: str
    page: str


class Result(NamedTuple):
    text: str
    seconds: float
    cpu: float = 0


@dataclass(frozen=True)
class Sandbox:
    """A folder that holds one program's HOME, notes, working directory and stderr."""

    folder: Path
    variables: Mapping[str, str]

    def setting(self, **variables: str) -> Self:
        return replace(self, variables={**self.variables, **variables})

    @property
    def home(self) -> Path:
        return self.folder / "home"

    @property
    def notes(self) -> Path:
        return self.folder / "notes"

    @property
    def project(self) -> Path:
        return self.folder / "project"

    @property
    def log(self) -> Path:
        return self.folder / "stderr.log"

    def start(self, command: Command) -> "subprocess.Popen[bytes]":
        self.home.mkdir(parents=True, exist_ok=True)
        self.project.mkdir(exist_ok=True)
        environ = {"HOME": str(self.home), "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}
        with self.log.open("ab") as log:
            return subprocess.Popen(
                command,
                cwd=self.project,
                env={**environ, **self.variables},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
            )

    def run(self, command: Command, given: bytes = b"") -> Result:
        cpu, began = _children_cpu(), time.perf_counter()
        with self.start(command) as process:
            assert process.stdin
            assert process.stdout
            # Not `communicate`, which would feed a 5 MB prompt in 4 KB pieces.
            process.stdin.write(given)
            process.stdin.close()
            output = process.stdout.read()
        seconds = time.perf_counter() - began
        if process.returncode:
            sys.exit(f"{command[0]} exited with {process.returncode}; see {self.log}.")
        return Result(output.decode(), seconds, _children_cpu() - cpu)

    @contextmanager
    def serve(self, command: Command) -> Iterator["Server"]:
        with self.start(command) as process:
            try:
                server = Server(process, self.log)
                server.initialize()
                yield server
            finally:
                process.terminate()


class Server:
    """An MCP server, spoken to in raw JSON-RPC, so that no client library is in the timings."""

    def __init__(self, process: "subprocess.Popen[bytes]", log: Path) -> None:
        assert process.stdin
        assert process.stdout
        self.pid, self.log, self.requests = process.pid, log, 0
        self.stdin, self.stdout = process.stdin, process.stdout

    def initialize(self) -> None:
        client = {"name": "benchmark", "version": "0"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        self._request("initialize", hello)
        self.stdin.write(b'{"jsonrpc":"2.0","method":"notifications/initialized"}\n')
        self._request("tools/list", {})

    def call(self, tool: str, **arguments: object) -> Result:
        result, seconds = self._request("tools/call", {"name": tool, "arguments": arguments})
        return Result("".join(part["text"] for part in result["content"]), seconds)

    def settle(self) -> None:
        """Wait until the server has loaded its model and looked over its files."""
        for _ in range(MOST_SETTLING_SECONDS // IDLE_SECONDS):
            before = cpu_seconds(self.pid)
            time.sleep(IDLE_SECONDS)
            if cpu_seconds(self.pid) - before < 0.05 * IDLE_SECONDS:
                return
        sys.exit(f"The server never became idle; see {self.log}.")

    def megabytes(self) -> float:
        pages = int(Path(f"/proc/{self.pid}/statm").read_bytes().split()[1])
        return pages * resource.getpagesize() / 1e6

    def _request(self, method: str, params: dict[str, Any]) -> tuple[dict[str, Any], float]:
        self.requests += 1
        request = {"jsonrpc": "2.0", "id": self.requests, "method": method, "params": params}
        data = json.dumps(request).encode() + b"\n"
        began = time.perf_counter()
        self.stdin.write(data)
        self.stdin.flush()
        for line in self.stdout:
            seconds, reply = time.perf_counter() - began, json.loads(line)
            if reply.get("id") == self.requests and "method" not in reply:
                if "error" in reply or reply["result"].get("isError"):
                    sys.exit(f"{method} failed: {line[:500].decode(errors='replace')}")
                return reply["result"], seconds
        sys.exit(f"The server exited; see {self.log}.")


class Product:
    """Second Brain, through its launcher."""

    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.sb_path = options.checkout / "bin" / "sb"
        self.launch = options.checkout / "hooks" / "launch"
        self.cache = options.cache or options.work / "cache"
        self.chosen_python = options.python
        self.store = folder / "store"
        self.box = Sandbox(folder, {"SB_PYTHON": str(options.python)} if options.python else {})
        self.box = self.box.setting(
            XDG_CACHE_HOME=str(self.cache),
            HF_HOME=str(options.hf_home),
            SB_HOME=str(self.store),
            SB_KNOWLEDGE_DIR=str(self.box.notes),
            SB_WORKER="off",
            SB_LLM="off",
        )

    @property
    def python(self) -> Path:
        found = self.cache / "second-brain" / "python"
        return self.chosen_python or Path(found.read_text(encoding="utf-8").splitlines()[0])

    def sb(self, *arguments: str) -> Result:
        return self.box.run([self.sb_path, *arguments])

    def status(self) -> dict[str, Any]:
        return dict(json.loads(self.sb("status", "--json").text))

    def prompt(self, server: Server, text: str) -> Result:
        """Each in a new session, because a session is never given the same page twice."""
        ids = {"session_id": str(uuid.uuid4()), "prompt_id": str(uuid.uuid4())}
        cwd = str(self.box.project)
        return server.call("hook", event="UserPromptSubmit", cwd=cwd, prompt=text, **ids)

    @contextmanager
    def checked(self) -> Iterator[int]:
        """Yields the number of chunks. A hook that fails is quick and exits 0, so read its log."""
        self.sb("reindex")
        status = self.status()
        if not status["vectors"] or status["vectors_pending"]:
            sys.exit(f"Vectors are missing: {status['why_no_vectors']}. Check --hf-home.")
        errors = self.store / "logs" / "errors.log"
        errors.unlink(missing_ok=True)
        yield status["passages"]
        if errors.exists():
            sys.exit(f"Second Brain logged errors, so its timings are void; see {errors}.")


def parser(description: str | None) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = made.add_argument
    add("notes", type=absolute, help="a folder of Markdown")
    add("questions", type=absolute, help="a CSV file with the columns question and page")
    add("work", type=absolute, help="a folder for the indexes, which later runs reuse")
    add_product_options(made)
    return made


def add_product_options(made: argparse.ArgumentParser) -> None:
    add = made.add_argument
    add("--hf-home", type=absolute, required=True, help="an HF_HOME that `sb setup` has filled")
    add("--checkout", type=absolute, default=ROOT, help="the Second Brain to run")
    add("--cache", type=absolute, help="where its launcher keeps its environment (WORK/cache)")
    add("--python", type=absolute, help="use this interpreter's packages instead, as SB_PYTHON")


def absolute(path: str) -> Path:
    # Not resolved: a virtual environment's interpreter is a link.
    return Path(os.path.abspath(path))


def isolate(options: argparse.Namespace) -> None:
    """Let the launcher set itself up, then run this script again with only a loopback network."""
    if ISOLATED in os.environ:
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
        return
    product = Product(options, options.work / "first-use")
    certificates = {name: os.environ[name] for name in CERTIFICATES if name in os.environ}
    # Unlike other commands, this one also installs the packages for vectors.
    product.box.setting(**certificates).run([product.sb_path, "upgrade"])
    restart_isolated()


def restart_isolated() -> None:
    command = ["unshare", "--net", "--map-root-user", sys.executable, *sys.orig_argv[1:]]
    os.execvpe("unshare", command, {"PATH": os.environ["PATH"], ISOLATED: "1"})


def turns(players: Sequence[T], rounds: int) -> Iterator[tuple[int, T]]:
    """Each round's number with each player. Who goes first moves on by one in each round."""
    for number in range(rounds):
        for place in range(len(players)):
            yield number, players[(number + place) % len(players)]


def read_questions(path: Path) -> list[Question]:
    with path.open(encoding="utf-8", newline="") as file:
        return [Question(row["question"], row["page"]) for row in csv.DictReader(file)]


def read_notes(folder: Path) -> dict[str, str]:
    return {
        path.relative_to(folder).as_posix(): path.read_text(encoding="utf-8")
        for path in sorted(folder.rglob("*.md"))
    }


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def give_chroma(home: Path, minilm: Path) -> None:
    """Put the embedding model where Chroma would download it."""
    shutil.copytree(minilm, home / ".cache/chroma/onnx_models/all-MiniLM-L6-v2/onnx")


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.1f} ms" if seconds < 1 else f"{seconds:.2f} s"


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |")
    print()


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
