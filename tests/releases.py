"""Stores that releases wrote, and what each release answered about its own. They never change."""

import shlex
import sqlite3
from contextlib import closing

from world import ROOT, put

FOLDER = ROOT / "tests" / "data" / "releases"
HOME = "{home}"
FILES = {
    "cart.py": "def total(items):\n    return sum(items)\n",
    "docs/deploy.md": "# Deploying\n\nReleases go out on Tuesdays.\n",
    "Makefile": "test:\n\ttrue\n\nmigrate:\n\ttrue\n",
    "AGENTS.md": "- Never log card numbers.\n",
}
QUESTIONS = (
    "query staging --history",
    "query invoices",
    "query tuesdays",
    "query checkout",
    "query tax",
    "recall January",
    "show PROJECT",
    "show USER",
    "log",
    "dream list",
    "attempt list",
)
# A later ranker may score and excerpt differently.
UNSTABLE = ("score", "snippet")


def furnish(world):
    """The project, known by its remote wherever it lies."""
    for name, text in FILES.items():
        put(world.project / name, text)
    world.git(world.project, "remote", "add", "origin", "https://example.com/acme/shop.git")
    world.git(world.project, "add", "-A")
    world.git(world.project, "commit", "-qm", "Add the shop")


def ask(world, question):
    return world.json(*shlex.split(question))


def restore(world, release):
    def read(path):
        return path.read_text(encoding="utf-8").replace(HOME, world.home.as_posix())

    furnish(world)
    for name, root in {"wiki": world.wiki, "home": world.state}.items():
        for path in (release / name).rglob("*.*"):
            put(root / path.relative_to(release / name), read(path))
    dump = (release / "state.sql").read_text(encoding="utf-8")
    with closing(sqlite3.connect(world.state / "state.db")) as db:
        db.executescript(dump.replace(HOME, world.home.as_posix().replace("'", "''")))
    return read(release / "answers.json")


def lacks(then, now, where=""):
    """What an old answer had and a new one has not. A new one may have more keys."""
    if isinstance(then, dict) and isinstance(now, dict):
        keys = [key for key in then if key not in UNSTABLE]
        return [gap for key in keys for gap in lacks(then[key], now.get(key), f"{where}.{key}")]
    if isinstance(then, list) and isinstance(now, list):
        return [f"{where}: {old}" for old in then if all(lacks(old, new) for new in now)]
    return [] if then == now else [f"{where}: {then!r} is now {now!r}"]
