"""Writes a small store with this version, for every later one to open.

python -m scripts.release_store
"""

import json
import re
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from second_brain import __version__

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
import releases
from world import World, answer, prompt, put, tool_call


def live(world):
    """A little of everything that is stored."""
    sb, agent = world.sb, {"CLAUDECODE": "1"}
    sb("config", "set", "inject_hits", "4")
    sb("pin", "Use pnpm, never npm.")
    sb("pin", "--user", "Keep answers short.")
    old = world.json("remember", "Staging listens on 8080.")["id"]
    new = world.json("remember", "Staging listens on 5433.", "--supersedes", old)["id"]
    tied = world.json("remember", "Totals are in cents.", "--about", "cart.py#total")["id"]
    sb("remember", "Run the migrations before the tests.", "--on-command", "make test")
    sb("relate", tied, "depends_on", new)
    sb("forget", world.json("remember", "The café closes at five.")["id"])
    sb("remember", "A note that was taken back.")
    sb("undo")
    sb("dream", "accept", world.json("remember", "Retries are off in staging.", **agent)["dream"])
    sb("dream", "discard", world.json("remember", "The moon affects tests.", **agent)["dream"])
    sb("remember", "Checkout times out when the pool is full.", **agent)
    sb("track", "docs")
    sb("import", "host")
    sb("capture", "-", stdin=b"Ask the vendor about rate limits.")
    sb("attempt", "claim", "Fix the flaky login test", "Raise the timeout")
    sb("attempt", "finish", "a1", "failed", "--note", "It still fails")
    world.hook("SessionStart", source="startup")
    world.ask("Which port does staging listen on?", "session-1")
    world.say(
        prompt("Remember that invoices are numbered per year."),
        *tool_call("Bash", {"command": "pytest"}, "3 passed"),
        answer("Invoices restart at one each January."),
        event="SessionEnd",
    )
    sb("drain")


def main():
    folder = releases.FOLDER / __version__
    shutil.rmtree(folder, ignore_errors=True)
    with tempfile.TemporaryDirectory() as scratch:
        world = World(Path(scratch).resolve() / "home")
        releases.furnish(world)
        live(world)
        answers = {question: releases.ask(world, question) for question in releases.QUESTIONS}
        with closing(sqlite3.connect(world.state / "state.db")) as db:
            version = db.execute("PRAGMA user_version").fetchone()[0]
            dump = "\n".join([*db.iterdump(), f"PRAGMA user_version = {version};"])
        kept = {"state.sql": dump, "answers.json": json.dumps(answers, indent=1)}
        for name, root in {"wiki": world.wiki, "home": world.state}.items():
            for path in filter(Path.is_file, root.rglob("*")):
                inner = path.relative_to(root).as_posix()
                if not re.match(r"cache/|run/|bin/|logs/|state\.db", inner):
                    kept[f"{name}/{inner}"] = path.read_text(encoding="utf-8")
        for name, text in kept.items():
            put(folder / name, text.replace(str(world.home), releases.HOME))


if __name__ == "__main__":
    main()
