"""Eight writers at once on one store, through hooks, the MCP server and the CLI, with kills.

Run from the repository's root, on Linux: python -m benchmarks.writers FOLDER [--operations 10000]

Each operation carries a word of its own. Some calls get SIGKILL at a random moment, and their
operation is then tried again from its start, as a person or the client would. In the end each word
must be in the store exactly once, and no call that lived may have failed. It prints the counts,
and exits 1 if an operation was lost, doubled or refused. FOLDER must be empty, and keeps the store.

Every command, hook and server is a process of its own that enters by `__main__`, but is forked
from one that has done the imports: those would otherwise be most of the run.
"""

import argparse
import gc
import io
import json
import multiprocessing
import os
import random
import re
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import redirect_stdout, suppress
from importlib import import_module
from multiprocessing.synchronize import Barrier
from pathlib import Path
from typing import Any

from benchmarks.forks import NEVER, Killed, Process, start_server
from second_brain import log
from second_brain.__main__ import main as sb
from second_brain.cli.main import run
from second_brain.hooks import cold, events
from second_brain.memory import Memory
from second_brain.settings import Settings
from second_brain.store import dreams, state
from second_brain.store.markdown import pages

ROUTES = {
    "hooks": ("statement", "turn", "report", "turn", "report"),
    "cli": ("pin", "remember", "accept"),
    "mcp": ("tool_pin", "tool_remember", "tool_append", "tool_append", "tool_append"),
}
WRITERS = ["hooks"] * 3 + ["cli"] * 2 + ["mcp"] * 3
WORD = re.compile(r"w\dn\d+x")
LINES_A_PAGE = 20  # Of each writer's, on a page that they all add to.
TURNS_A_DRAIN = 50
ROUND = 25  # Writers wait for each other this often, or the quick ones would leave early.


class Refused(Exception):
    pass


class Writer:
    """Its public methods are the operations that ROUTES names."""

    def __init__(self, number: int, options: argparse.Namespace) -> None:
        self.number, self.share = number, options.kills
        self.chance = random.Random(f"{options.seed} {number}")
        self.session, self.transcript = f"session-{number}", options.folder / f"{number}.jsonl"
        self.took: dict[str, float] = {}
        self.said = set[str]()
        self.server: Process | None = None

    def statement(self, word: str) -> None:
        self._say(word, f"Remember that the archive keeps a copy of {word}.")

    def turn(self, word: str) -> None:
        self._say(word, f"What does {word} do?")

    def report(self, word: str) -> None:
        text = f"I looked into {word}. " + "It is as expected, and nothing else stood out. " * 5
        self._hook("SubagentStop", agent_type="Explore", agent_id="a", last_assistant_message=text)

    def pin(self, word: str) -> None:
        self._sb("pin", f"Mind the {word} whenever the build is changed.")

    def remember(self, word: str) -> None:
        self._sb("remember", f"A note on {word}.")

    def accept(self, word: str) -> None:
        """Once accepted, the note is a page, and saying it again holds no dream."""
        said = self._sb("remember", f"A finding on {word}.", "--json", CLAUDECODE="1")
        if dream := json.loads(said)["dream"]:
            self._sb("dream", "accept", dream)

    def tool_pin(self, word: str) -> None:
        given, call = {"text": f"Watch the {word} whenever a release is made."}, f"toolu_{word}"
        tool = "mcp__second-brain__pin_to_project"
        self._hook("PreToolUse", tool_name=tool, tool_input=given, tool_use_id=call)
        if "Not applied" in (said := self._tool("pin_to_project", call, **given)):
            raise Refused(said)

    def tool_remember(self, word: str) -> None:
        self._tool("knowledge_remember", text=f"A guess at {word}.")

    def tool_append(self, word: str) -> None:
        page = f"shared-{int(word[3:-1]) // LINES_A_PAGE}"
        self._tool("knowledge_remember", text=f"A line on {word}.", page=page)

    def _say(self, word: str, text: str) -> None:
        if word not in self.said:  # The client writes a turn once, whatever becomes of the hook.
            self.said.add(word)
            line = {"type": "user", "uuid": f"{self.number}-{len(self.said)}"}
            line |= {"promptSource": "typed", "origin": {"kind": "human"}}
            with self.transcript.open("a", encoding="utf-8") as file:
                print(json.dumps(line | {"message": {"role": "user", "content": text}}), file=file)
        self._hook("Stop")
        # A hook would start the worker itself, but then it would not be ours to kill.
        if len(self.said) % TURNS_A_DRAIN == 2:
            self._sb("drain", "--background")

    def _hook(self, event: str, **fields: Any) -> None:
        known = {"session_id": self.session, "transcript_path": str(self.transcript)}
        self._sb("hook", event, payload=known | fields)

    def _sb(self, *arguments: str, payload: Any = None, **environ: str) -> str:
        process = Process(sb, *arguments, **environ)
        if payload:
            process.send(**payload)
        os.close(process.input)
        said = self._read(process, arguments[0])
        if process.wait():
            raise Refused(said)
        return said

    def _tool(self, name: str, call: str = "", **given: str) -> str:
        server = self.server = self.server or start_server()
        params = {"name": name, "arguments": given, "_meta": {"claudecode/toolUseId": call}}
        server.send(jsonrpc="2.0", id=1, method="tools/call", params=params)
        try:
            result = json.loads(self._read(server, name, one_line=True))["result"]
        except Killed:
            os.close(server.input)
            self.server = None
            raise
        if result.get("isError"):
            raise Refused(result["content"][0]["text"])
        return str(result["content"][0]["text"])

    def _read(self, process: Process, kind: str, *, one_line: bool = False) -> str:
        """A kill falls anywhere within the time that the last such call took."""
        began, is_doomed = time.monotonic(), self.chance.random() < self.share
        life = self.chance.uniform(0, self.took.get(kind, 0.05)) if is_doomed else NEVER
        said = process.read(began + life, one_line=one_line)
        self.took[kind] = time.monotonic() - began
        return said


def planned(number: int, operations: int) -> Iterator[tuple[str, str]]:
    kinds = ROUTES[WRITERS[number]]
    for n, _ in enumerate(range(number, operations, len(WRITERS))):
        yield kinds[(n + number) % len(kinds)], f"w{number}n{n}x"


def write(number: int, options: argparse.Namespace, abreast: Barrier) -> None:
    writer, counts = Writer(number, options), Counter[str]()
    for n, (kind, word) in enumerate(planned(number, options.operations)):
        if n % ROUND == 0 and n < options.operations // len(WRITERS):
            abreast.wait(timeout=1800)  # It ends the run if another writer has crashed.
        counts[f"through {WRITERS[number]}"] += 1
        while True:
            try:
                getattr(writer, kind)(word)
            except Killed:
                counts["kills"] += 1
                continue
            except Refused as refusal:
                counts["refused"] += 1
                print(f"refused: {kind} {word}: {refusal}", file=sys.stderr)
            break
    if writer.server:
        os.close(writer.server.input)
        writer.server.wait()
    (options.folder / f"{number}.json").write_text(json.dumps(counts), encoding="utf-8")


def audit(memory: Memory, operations: int) -> Counter[str]:
    """Each word is looked for in the files, and again in the index."""
    home, wiki = memory.settings.home, memory.settings.wiki
    read = [pages.read(wiki, path.relative_to(wiki).as_posix()) for path in wiki.rglob("*.md")]
    texts = [f"{page.record.text} {page.candidates}" for page in read]
    texts += [item.text for item in memory.hot_items()]
    texts += [c.record.text for d in dreams.select(memory.db, ["pending"]) for c in d.changes]
    archive = [path.read_text(encoding="utf-8") for path in home.glob("transcripts/*/*")]
    indexed = [
        each.use(lambda index: [row[0] for row in index.db.execute("SELECT text FROM chunks")])
        for each in (memory.pages, memory.conversations)
    ]
    kept, in_pages, archived, in_turns = (
        Counter(WORD.findall(" ".join(each))) for each in (texts, indexed[0], archive, indexed[1])
    )
    counts = Counter[str]()
    for number in range(len(WRITERS)):
        for kind, word in planned(number, operations):
            places = [kept, in_pages] * (kind not in ("turn", "report"))
            places += [archived, in_turns] * (kind in ROUTES["hooks"])
            if set(found := [place[word] for place in places]) != {1}:
                counts["lost" if 0 in found else "doubled"] += 1
                print(f"{kind} {word} was found {found} times", file=sys.stderr)
    for line in log.recent(home, 0):  # A hook that fails exits 0, and says so only here.
        counts["refused"] += 1
        print(f"refused: {line}", file=sys.stderr)
    if state.is_unfinished(memory.db, home):  # A retry can pass half a write off as a whole one.
        counts["lost"] += 1
        print("an operation was left half done", file=sys.stderr)
    query = "SELECT max(id) - count(*) FROM operations"
    counts["rolled back"] = memory.db.execute(query).fetchone()[0]
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda name: Path(name).absolute())
    parser.add_argument("--operations", type=int, default=10_000)
    parser.add_argument("--kills", type=float, default=0.1, help="the share of calls to aim at")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--patient", action="store_true", help="lift the hooks' time limits")
    options = parser.parse_args()
    if options.patient:
        events.WAIT_SECONDS = cold.DEADLINE_SECONDS = 300
    wiki = options.folder / "knowledge"
    wiki.mkdir(parents=True)
    for n in range(options.operations // len(WRITERS) // LINES_A_PAGE + 1):
        (wiki / f"shared-{n}.md").write_text("Everyone adds to this.\n", encoding="utf-8")
    os.chdir(options.folder)
    os.environ.clear()
    os.environ.update(HOME=str(options.folder), PATH=os.defpath, SB_HOT_TIER_CHARS="8000")
    os.environ.update(SB_VECTORS="off", SB_WORKER="off", SB_LLM="off")
    warm_up(options.folder)
    forking, running = multiprocessing.get_context("fork"), []
    abreast = forking.Barrier(len(WRITERS))
    for number, route in enumerate(WRITERS):
        if route == "mcp":  # Last, because a fork costs as much as has been imported.
            import_module("mcp_server.server")
        gc.freeze()
        running.append(forking.Process(target=write, args=(number, options, abreast)))
        running[-1].start()
    counts = Counter(dict.fromkeys(["lost", "doubled", "refused", "kills"], 0))
    for number, process in enumerate(running):
        process.join()
        counts.update(json.loads((options.folder / f"{number}.json").read_bytes()))
    options.kills = 0
    Writer(0, options)._sb("drain")
    with Memory(Settings(os.environ), options.folder) as memory:
        counts.update(audit(memory, options.operations))
    print(json.dumps({"operations": options.operations, **counts}, indent=1))
    sys.exit(bool(counts["lost"] or counts["doubled"] or counts["refused"]))


def warm_up(folder: Path) -> None:
    """Do each kind of thing once, in another store, so that forks import and compile nothing."""
    os.environ["HOME"] = str(folder / "warm-up")
    with redirect_stdout(io.StringIO()):
        for command in ("pin A rule.", "remember A note.", "dream list", "drain --help"):
            with suppress(SystemExit):
                run(command.split())
    for event in ("PreToolUse", "SubagentStop", "Stop"):
        given = {"tool_name": "mcp__second-brain__pin_to_project", "agent_type": "Explore"}
        events.respond(
            event, given | {"last_assistant_message": "Done. " * 50}, Settings(os.environ)
        )
    os.environ["HOME"] = str(folder)


if __name__ == "__main__":
    main()
