"""Second Brain beside claude-mem and auto-memory, in the real client: context, delay and memory.

Run from the repository's root, after scripts/check-client has installed the client:
python -m benchmarks.plugins WORK --hf-home .cache/huggingface [options]

Each memory gets an empty home, its default settings, no telemetry, no network, and the client
tests' scripted API in place of a model. Every figure is over the client with no memory at all.
Auto-memory is on by default, so it stays on, and empty, beside each plugin.

Install claude-mem yourself, and name its plugin folder. It needs node, bun, uvx and python3.13 in
the folders of --path, and its Chroma server in --uv-cache, ready for uvx to start with no network.
"""

import argparse
import json
import logging
import os
import shutil
import signal
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from tokenizers import Tokenizer

from benchmarks import driving
from benchmarks.driving import ROOT, Product

# The client tests import each other by their bare names.
sys.path += [str(ROOT / "tests"), str(ROOT / "tests" / "client")]

import scripted_api
from claude import CLAUDE, Client, Session
from test_context_cost import TOKENIZER, lines

FACTS = 50  # As many as claude-mem shows at a session's start.
PROMPTS = (
    "can i edit a migration that already shipped?",
    "why does the log formatter drop the traceback",
    "add a helper that formats money for the receipts",
)
START, FIRST = "SessionStart hooks", "From launch to the first request"
PROMPT, BASH, READ, STOP = "A prompt", "A Bash call", "A Read call", "Stop"
IDLE_SECONDS, MOST_WAITING_SECONDS = 0.15, 60
CLAUDE_MEM_PORT = 37700
COMMITTED = "2026-01-01T00:00:00Z"

Request = dict[str, Any]


class Context(NamedTuple):
    tokens: int
    facts: int


class Process(NamedTuple):
    name: str
    resident: float
    proportional: float


class StampedEvents(list[Request]):
    """The client's events, each with the time at which it was read."""

    def append(self, event: Request) -> None:
        super().append(event | {"read_at": time.perf_counter()})


class NoMemory:
    """The client in a home of its own. Each subclass gives it one kind of memory."""

    name = "No memory"

    def __init__(self, client: Client, options: argparse.Namespace) -> None:
        self.client, self.options = client, options
        self.home = client.world.home
        self.project = client.world.project = client.world.repository(self.home / "shop", False)
        self.seconds: dict[str, list[float]] = {}
        self.during: list[list[Process]] = []
        self.after: list[Process] = []
        client.is_patient = False
        # A plugin that looks for `claude` must find this copy, and never the person's own.
        (self.home / "python" / "claude").symlink_to(CLAUDE)
        shutil.copytree(
            Path(logging.__file__).parent,
            self.project / "src",
            ignore=shutil.ignore_patterns("__pycache__"),
        )
        # The commit's hash is in the request, and must take the same tokens in every home.
        client.environ |= dict.fromkeys(["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"], COMMITTED)
        client.world.git(self.project, "add", "-A")
        client.world.git(self.project, "commit", "-qm", "Add the sources")

    def install(self, stack: ExitStack) -> None:
        self.client.environ["CLAUDE_CODE_DISABLE_AUTO_MEMORY"] = "1"

    def fill(self, facts: list[str]) -> None:
        pass

    def check(self) -> None:
        """Stop if a part did not run, because a broken memory is a quick and small one."""

    def settle(self) -> None:
        """Wait for work in the background, which a real model's or person's pause would hide."""
        deadline, before = time.monotonic() + MOST_WAITING_SECONDS, self._cpu()
        while time.monotonic() < deadline:
            time.sleep(IDLE_SECONDS)
            now = self._cpu()
            if now.keys() == before.keys() and sum(now.values()) - sum(before.values()) < 0.015:
                return
            before = now
        sys.exit(f"{self.name} never became idle; see {self.home}.")

    def _cpu(self) -> dict[int, float]:
        used = {}
        for pid in self.client.processes():
            with suppress(OSError):
                used[pid] = driving.cpu_seconds(pid)
        return used

    def processes(self, but: int = 0) -> list[Process]:
        found = []
        for pid in set(self.client.processes()) - {but}:
            with suppress(OSError, KeyError):
                rows = Path(f"/proc/{pid}/smaps_rollup").read_text(encoding="utf-8").splitlines()
                sizes = {row.split()[0]: int(row.split()[1]) * 1024 / 1e6 for row in rows[1:]}
                name = Path(f"/proc/{pid}/exe").readlink().name
                found.append(Process(name, sizes["Rss:"], sizes["Pss:"]))
        return sorted(found, key=lambda process: -process.resident)

    def end_processes(self) -> None:
        """The home is new, so a process that has it is one that this run started."""
        while pids := self.client.processes():
            for pid in pids:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            time.sleep(IDLE_SECONDS)

    @contextmanager
    def session(self) -> Iterator[Session]:
        with self.client.session("--allowedTools", "Bash(git status)") as session:
            session.events = StampedEvents()
            yield session
        if session.hook_errors:
            sys.exit(f"A hook of {self.name} failed: {session.hook_errors[0]}")
        if any(server["status"] != "connected" for server in session.init["mcp_servers"]):
            sys.exit(f"A server of {self.name} failed: {session.init['mcp_servers']}")
        self.settle()

    def first_use(self) -> None:
        """A session with no prompt, so that a daemon runs and a first start's work is done."""
        with self.client.session():
            time.sleep(1)
            self.settle()
        self.settle()

    def context(self, tokenizer: Any, facts: list[str]) -> Context:
        with self.session() as session:
            self.settle()  # So that the server's tools are in the first request.
            request = json.loads(session.say("Hello"))
            self.settle()
        tools = json.dumps(request["tools"], separators=(",", ":"), ensure_ascii=False)
        text = "\n".join([tools, *lines([request["system"], request["messages"]])])
        driving.write(self.home / f"first-request-{len(facts)}.txt", text)
        return Context(len(tokenizer.encode(text).ids), sum(fact in text for fact in facts))

    def time_session(self) -> None:
        """Each delay runs from what we send to what the client sends next, whatever its hooks."""
        began = time.perf_counter()

        def note(row: str, ended: float) -> None:
            self.seconds.setdefault(row, []).append(ended - began)

        def step(row: str, answer: object) -> Callable[[Request], object]:
            def turn(_: Request) -> object:
                nonlocal began
                note(row, time.perf_counter())
                self.settle()
                began = time.perf_counter()
                return answer

            return turn

        with self.session() as session:
            session.say("Hello", step(FIRST, "Hello."))
            starts = [e["read_at"] for e in session.events if e.get("hook_event") == "SessionStart"]
            self.seconds.setdefault(START, []).append(starts[-1] - starts[0] if starts else 0)
            for prompt, source in zip(PROMPTS, sorted(self.project.glob("src/*.py")), strict=True):
                self.settle()
                began = time.perf_counter()
                sent = session.say(
                    prompt,
                    step(PROMPT, scripted_api.tool("Bash", command="git status")),
                    step(BASH, scripted_api.tool("Read", file_path=str(source), limit=40)),
                    step(READ, "That is done."),
                )
                note(STOP, session.events[-1]["read_at"])
                if '"is_error": true' in sent:
                    sys.exit(f"A tool call failed with {self.name}; see {self.home}.")
            self.settle()
            self.during.append(self.processes(but=session.process.pid))


class AutoMemory(NoMemory):
    name = "Auto-memory"

    def install(self, stack: ExitStack) -> None:
        pass

    def fill(self, facts: list[str]) -> None:
        """A file for each fact and a line in the index, as the client tells Claude to write."""
        [project] = (self.home / ".claude" / "projects").iterdir()
        index = []
        for number, fact in enumerate(facts):
            header = f"name: fact-{number}\ndescription: {json.dumps(fact)}"
            driving.write(project / "memory" / f"fact-{number}.md", f"---\n{header}\n---\n{fact}\n")
            index.append(f"- [{fact}](fact-{number}.md)\n")
        driving.write(project / "memory" / "MEMORY.md", "".join(index))


class SecondBrain(NoMemory):
    name = "Second Brain"

    def install(self, stack: ExitStack) -> None:
        product = Product(self.options, self.home)
        self.client.plugin = ["--plugin-dir", str(self.options.checkout)]
        for name in product.box.variables.keys() & {"XDG_CACHE_HOME", "HF_HOME", "SB_PYTHON"}:
            self.client.environ[name] = product.box.variables[name]
        self.box = driving.Sandbox(self.home / "commands", self.client.environ)
        self.box.folder.mkdir()
        self.box.project.symlink_to(self.project)
        self.sb("code", "index")

    def sb(self, *arguments: str) -> str:
        return self.box.run([self.options.checkout / "bin" / "sb", *arguments]).text

    def fill(self, facts: list[str]) -> None:
        for fact in facts:
            self.sb("remember", "--title", fact, "--", fact)
        self.sb("reindex")

    def check(self) -> None:
        if why := json.loads(self.sb("status", "--json"))["why_no_vectors"]:
            sys.exit(f"Vectors are missing: {why}. Check --hf-home.")
        if (errors := self.client.world.state / "logs" / "errors.log").exists():
            sys.exit(f"Second Brain logged errors, so its figures are void; see {errors}.")


class ClaudeMem(NoMemory):
    name = "claude-mem"

    def install(self, stack: ExitStack) -> None:
        options, environ = self.options, self.client.environ
        self.untold: list[str] = []
        # Its hooks look for their daemon's script only where its installer puts it.
        installed = self.home / ".claude" / "plugins" / "marketplaces" / "thedotmack" / "plugin"
        installed.parent.mkdir(parents=True)
        installed.symlink_to(options.claude_mem)
        self.client.plugin = ["--plugin-dir", str(options.claude_mem)]
        environ |= {"DO_NOT_TRACK": "1", "UV_OFFLINE": "1", "UV_CACHE_DIR": str(options.uv_cache)}
        environ["PATH"] = environ["PATH"].replace(":", f":{options.path}:", 1)
        driving.give_chroma(self.home, options.minilm)
        # Its observer is a second client, which takes a key and an address only from this file.
        observer = stack.enter_context(scripted_api.serve())
        observer.next_turn = self.observe
        keys = f"ANTHROPIC_API_KEY=dummy\nANTHROPIC_BASE_URL={observer.url}\n"
        driving.write(self.home / ".claude-mem" / ".env", keys)
        settings = {"CLAUDE_CODE_PATH": str(CLAUDE), "CLAUDE_MEM_WORKER_PORT": str(CLAUDE_MEM_PORT)}
        driving.write(self.home / ".claude-mem" / "settings.json", json.dumps(settings))

    def observe(self, request: Request) -> str:
        """The least that its parser accepts, so that its worker stores and embeds as it would."""
        asked = json.dumps([turn for turn in request["messages"] if turn["role"] == "user"][-1])
        if "PROGRESS SUMMARY" in asked:
            return "<summary><request>A question</request><completed>Done</completed></summary>"
        if "<what_happened>" not in asked:
            return "<skip_summary/>"
        titles, self.untold = self.untold or [f"Step {len(request['messages'])}"], []
        return "".join(
            f"<observation><type>decision</type><title>{title}</title><narrative>{title}"
            "</narrative><concepts><concept>pattern</concept></concepts></observation>"
            for title in titles
        )

    @contextmanager
    def session(self) -> Iterator[Session]:
        with super().session() as session:
            yield session
        # An observer idles for three minutes after its session, and only two may run at once. Our
        # sessions come faster than a person's, so it is ended here and not counted against it.
        for pid in self.client.processes():
            with suppress(OSError):
                if Path(f"/proc/{pid}/exe").samefile(CLAUDE):
                    os.kill(pid, signal.SIGTERM)
        self.settle()

    def ask(self, path: str) -> Any:
        with urllib.request.urlopen(f"http://127.0.0.1:{CLAUDE_MEM_PORT}{path}", None, 60) as reply:
            return json.load(reply)

    def fill(self, facts: list[str]) -> None:
        """Through its observer, because a memory that is saved by hand is not shown at a start."""
        self.untold = facts
        with self.session() as session:
            session.say("Hello", scripted_api.tool("Bash", command="git status"))
            self.settle()

    def check(self) -> None:
        if self.ask("/api/stats")["database"]["observations"] <= FACTS:
            sys.exit(f"claude-mem's observer stored nothing; see {self.home}/.claude-mem/logs.")
        if (chroma := self.ask("/api/chroma/status?deep=1"))["status"] != "healthy":
            sys.exit(f"claude-mem's Chroma server did not run: {chroma}. Check --uv-cache.")


def read_facts() -> list[str]:
    text = (ROOT / "benchmarks" / "data" / "real" / "written.tsv").read_text(encoding="utf-8")
    rows = (line.split("\t") for line in text.splitlines())
    return [said for label, language, said in rows if (label, language) == ("R", "en")][:FACTS]


def print_figures(memories: list[NoMemory], empty: list[Context], full: list[Context]) -> None:
    bare, *others = memories

    def tokens(row: str, contexts: list[Context]) -> list[str]:
        base = contexts[0].tokens
        return [row, f"{base:,}", *(f"{each.tokens - base:+,}" for each in contexts[1:])]

    def delay(row: str) -> list[str]:
        base = 1000 * median(bare.seconds[row])
        added = (1000 * median(memory.seconds[row]) - base for memory in others)
        return [row, f"{base:,.0f} ms", *(f"{each:+,.0f} ms" for each in added)]

    def size(samples: list[list[Process]]) -> str:
        resident = median(sum(process.resident for process in each) for each in samples)
        shared_out = median(sum(process.proportional for process in each) for each in samples)
        return f"{resident:,.0f} / {shared_out:,.0f} MB"

    rows = [
        tokens("Tokens at the start, empty", empty),
        tokens(f"The same with {FACTS} facts", full),
        ["Facts among those tokens", *(str(each.facts) for each in full)],
        *map(delay, (START, FIRST, PROMPT, BASH, READ, STOP)),
        ["Beside the client, RSS / PSS", *(size(memory.during) for memory in memories)],
        ["The same between sessions", *(size([memory.after]) for memory in memories)],
    ]
    driving.print_table(["", *(memory.name for memory in memories)], rows)
    for memory in memories:
        if last := memory.during[-1]:
            print(f"{memory.name}:", ", ".join(f"{p.name} {p.resident:.0f} MB" for p in last))


def compare(options: argparse.Namespace, stack: ExitStack) -> None:
    found = next(options.hf_home.glob(TOKENIZER.removeprefix("huggingface/")), None)
    if not found or not CLAUDE.exists():
        sys.exit("The client or GPT-2's tokenizer is missing. Run scripts/check-client first.")
    tokenizer, facts = Tokenizer.from_file(str(found)).compile(), read_facts()
    kinds = [NoMemory, AutoMemory, SecondBrain, *([ClaudeMem] if options.claude_mem else [])]
    folder, memories = Path(tempfile.mkdtemp(prefix="run-", dir=options.work)), []
    for number, kind in enumerate(kinds):
        api = stack.enter_context(scripted_api.serve())
        # The home's path is in the request, so all have names of one length.
        memory = kind(Client(folder / str(number), api), options)
        stack.callback(memory.end_processes)
        memory.install(stack)
        memories.append(memory)
        memory.first_use()
    empty = [memory.context(tokenizer, []) for memory in memories]
    for memory in memories:
        memory.fill(facts)
        memory.settle()
    full = [memory.context(tokenizer, facts) for memory in memories]
    for _, memory in driving.turns(memories, options.runs):
        memory.time_session()
    for memory in memories:
        memory.after = memory.processes()
        memory.check()
    print(memories[0].client.cli("--version"))
    print_figures(memories, empty, full)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add, path = parser.add_argument, driving.absolute
    add("work", type=path, help="a folder, outside any repository, for the homes")
    driving.add_product_options(parser)
    add("--claude-mem", type=path, help="its plugin folder; without it, that peer is left out")
    add("--path", default="/usr/bin", help="where claude-mem's programs are, written as PATH is")
    add("--uv-cache", type=path, help="a cache of uv's that holds chroma-mcp")
    add("--minilm", type=path, help="all-MiniLM-L6-v2's model.onnx and tokenizer, for Chroma")
    add("--runs", type=int, default=3, help="how many sessions of each are timed")
    options = parser.parse_args()
    if options.claude_mem and not (options.uv_cache and options.minilm):
        parser.error("--claude-mem needs --uv-cache and --minilm")
    driving.isolate(options)
    # Otherwise a kill or a closed terminal would leave claude-mem's daemon running.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    with ExitStack() as stack:
        compare(options, stack)


if __name__ == "__main__":
    main()
