"""A harmless command passes before the store is opened, unless anything at all concerns it."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from world import SB, put

from second_brain.guards import counters
from second_brain.hooks import harmless


def call(command):
    return {"tool_name": "Bash", "tool_input": {"command": command}}


def passes(world, command):
    return harmless.let_pass(world.payload(**call(command)), world.environ)


def decision(world, command):
    reply = world.cold("PreToolUse", **call(command))
    return reply.get("hookSpecificOutput", {}).get("permissionDecision")


@pytest.fixture
def used(world):
    world.sb("pin", "Use pnpm, never npm.")
    return world


def test_it_is_counted_once_and_loads_neither_typing_nor_pathlib(used):
    done = subprocess.run(
        [SB[0], "-S", "-X", "importtime", *SB[1:], "hook", "PreToolUse"],
        input=json.dumps(used.payload(**call("git status && pytest -q | tail"))),
        env=used.environ,
        capture_output=True,
        encoding="utf-8",
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.stdout == ""
    assert "second_brain.hooks.harmless" in imported
    assert imported & {"typing", "pathlib", "second_brain.hooks.events"} == set()
    used.cold("PreToolUse", **call("rm notes.txt"))
    with used.memory() as memory:
        assert counters.tallies(memory.db, "session-1") == {"guarded": 2}


@pytest.mark.parametrize(
    ("command", "expected"),
    [("npm install", "deny"), ("sb pin hello", "ask"), ("echo key > ~/.bashrc", "ask")],
)
def test_a_rule_a_confirmation_and_a_guard_still_apply(used, command, expected):
    assert decision(used, command) == expected


@pytest.mark.parametrize("saved_as", ["variable", "utf-8", "utf-8-sig", "utf-16", "broken", "list"])
def test_the_persons_own_rules_apply_however_they_were_saved(used, saved_as):
    assert passes(used, "make ship")
    text = json.dumps({"guard_rules": "make ship"}, indent=2)
    if saved_as == "variable":
        used.environ["SB_GUARD_RULES"] = "make\N{NO-BREAK SPACE}ship"
    elif saved_as == "broken":
        put(used.state / "config.json", text.replace("\n}", ",\n}"))
    elif saved_as == "list":
        put(used.state / "config.json", f"[{text}]")
    else:
        (used.state / "config.json").write_bytes(text.encode(saved_as))
    assert decision(used, "make ship") == "deny"


def test_it_revokes_the_confirmation_of_a_refused_call(used):
    assert decision(used, "sb pin hello") == "ask"
    assert decision(used, "ls") is None
    with used.memory() as memory:
        assert memory.db.execute("SELECT * FROM confirmations").fetchall() == []
    assert passes(used, "ls")


def test_it_stands_back_during_a_trial(used):
    used.sb("trial", "start", "--test", f'"{sys.executable}" -c pass')
    assert not passes(used, "ls")
    used.sb("trial", "end")
    assert passes(used, "ls")


def test_it_creates_no_store(world):
    assert not passes(world, "ls")
    assert not world.state.exists()


def test_a_newer_store_is_left_as_it_is(used):
    path = used.state / "state.db"
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute("PRAGMA user_version = 999")
        left = {file: file.read_bytes() for file in (path, path.with_name("state.db-wal"))}
    for file, data in left.items():  # As a process that was killed would leave them.
        file.write_bytes(data)
    assert not passes(used, "ls")
    assert {file: file.read_bytes() for file in left} == left
