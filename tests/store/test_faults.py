"""Nothing is lost or half done: not by a kill, a failing disk, a full one, or other writers."""

import json
import os
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from world import ROOT, context_of, prompt, put

from second_brain import processes
from second_brain.errors import UserError
from second_brain.learning.dreams import review
from second_brain.notes import purge, write
from second_brain.records import Change, Record
from second_brain.store import dreams, purging
from second_brain.store.conversations import archive, sessions
from second_brain.store.journal import Edit

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it forks")
FAULTS = "kill,fail,full"


def sweep(world, *arguments, within=()):
    (folder := world.home / "disk").mkdir(exist_ok=True)
    command = [*within, sys.executable, ROOT / "tests" / "sweeps.py", folder, *arguments]
    done = subprocess.run(command, env=world.environ, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)[arguments[0]]


@on_linux
@pytest.mark.parametrize("operation", ["pin", "accept", "undo", "purge", "migration"])
def test_a_fault_at_any_step_or_in_recovery_leaves_the_store_wholly_old_or_new(world, operation):
    # Pin and undo are rolled back as accept is. The last two recover by running again.
    in_recovery = FAULTS if operation == "accept" else "kill"
    ends = sweep(world, operation, FAULTS, in_recovery)
    for fault in FAULTS.split(","):
        assert set(ends[fault]) == {"old", "new"}
        assert sum(ends[fault].values()) >= 10
    assert sum(ends["recovery"].values()) >= 5


@on_linux
def test_a_disk_that_really_fills_at_any_step_leaves_the_store_wholly_old_or_new(world):
    (disk := world.home / "disk").mkdir()
    mount = 'mount -t tmpfs -o size=3m tmpfs "$0" && exec "$@"'
    within = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, disk]
    if subprocess.run(["env", *within, "true"], env=world.environ, capture_output=True).returncode:
        pytest.skip("this user may not mount a file system in a namespace")
    ends = sweep(world, "accept", "fill", "", within=within)["fill"]
    assert ends["old"] >= 10
    assert ends["new"]


def test_a_turn_that_was_written_and_not_committed_is_archived_once(world):
    world.say(prompt("Where is the wombat?"))
    with world.memory() as memory:
        refuse = "TRIGGER full BEFORE UPDATE ON sessions BEGIN SELECT raise(FAIL, 'full'); END"
        memory.db.execute(f"CREATE TEMP {refuse}")
        session = sessions.get(memory.db, "session-1")
        with pytest.raises(sqlite3.IntegrityError):
            archive.update(memory.db, memory.settings, session)
    file = archive.path_of(world.state, session)
    assert file.read_bytes().count(b"wombat") == 1
    world.drain()
    assert file.read_bytes().count(b"wombat") == 1


def cut_short(memory, edits):
    """The files and the journal, as a writer leaves them that is killed just before it commits."""
    number = memory.journal.commit(edits, "person", "cut short", 0).id.removeprefix("op")
    memory.db.execute("UPDATE operations SET done = 0 WHERE id = ?", [number])


def test_a_session_is_not_given_half_of_a_write_and_a_hand_edit_outlasts_the_rollback(world):
    with world.memory() as memory:
        cut_short(
            memory, [Edit("home", "USER.md", None, b"- Half."), Edit("wiki", "a.md", None, b"A")]
        )
    world.page("a", "By hand.")
    assert "Half" not in context_of(world.cold("SessionStart"))
    assert (world.hot_tier(), world.pages()) == ("", {"a.md": b"By hand."})


def test_a_hook_neither_waits_for_a_live_writer_nor_rolls_it_back(world, memory):
    with memory.journal.locked():
        cut_short(memory, [Edit("wiki", "a.md", None, b"A")])
        world.hook("SessionStart")
        assert world.pages() == {"a.md": b"A"}
        assert world.errors() == ""


@pytest.mark.logs_errors
def test_a_rollback_that_fails_is_named_and_stops_no_hook(world, memory):
    write.pin(memory, "Use tabs.", "person", "test")
    cut_short(memory, [Edit("wiki", "a.md", None, b"A")])
    (world.wiki / "a.md").unlink()
    (world.wiki / "a.md").mkdir()
    assert "Use tabs" in context_of(world.hook("SessionStart"))
    assert "a.md" in world.errors()
    assert "a.md cannot be written" in world.fails("log")


def test_a_hook_leaves_an_unfinished_purge_to_the_worker(world, monkeypatch):
    started, page = [], world.page("a", "It is heron-4471.")
    monkeypatch.setattr(processes, "detach", lambda *arguments: started.append(arguments))
    purging.begin(world.state, purging.Intent("heron-4471", str(world.wiki), {}, {}), [])
    world.environ["SB_WORKER"] = "on"
    world.hook("PreToolUse", tool_name="Read")
    assert b"heron" in page.read_bytes()
    assert len(started) == 1

    world.sb(*started[0])
    assert page.read_bytes() == b"It is purged."
    assert b"heron" not in world.stored()


def test_a_purge_that_a_reader_holds_up_is_finished_by_the_next_command(world):
    world.sb("remember", "It is heron-4471.")
    with (
        closing(sqlite3.connect(world.state / "state.db")) as reader,
        world.memory(wait=0) as memory,
    ):
        reader.execute("BEGIN").execute("SELECT * FROM edits").fetchall()
        with pytest.raises(UserError, match="another program is reading"):
            purge.purge(memory, "heron-4471", dry_run=False)
    assert "heron" not in world.sb("log")
    assert b"heron" not in world.stored()


def test_a_purge_takes_what_a_killed_writer_left_and_overwrites_no_page(world, memory):
    for text in ("First.", "Second."):
        world.page("heron-4471", text)
        put(world.wiki / ".sb-0123abcd.tmp", "It is heron-4471.")
        purge.purge(memory, "heron-4471", dry_run=False)
    assert sorted(world.pages().values()) == [b"First.", b"Second."]
    assert [path.suffix for path in world.wiki.iterdir()] == [".md", ".md"]
    assert "heron" not in str(world.pages())


@pytest.mark.skipif(sys.platform == "win32" or os.geteuid() == 0, reason="it needs file rights")
def test_a_purge_that_could_not_finish_does_not_begin(world):
    pages = [world.page(name, "It is heron-4471.") for name in ("a", "locked/b")]
    pages[1].parent.chmod(0o500)
    assert "nothing was purged" in world.fails("purge", "heron-4471", "--yes")
    world.sb("log")
    assert all(b"heron" in page.read_bytes() for page in pages)


@pytest.mark.parametrize("how", ["plain", "private", "about", "page", "supersedes"])
@pytest.mark.parametrize("actor", ["person", "agent"])
def test_a_note_that_is_sent_again_or_twice_at_once_is_kept_once(world, how, actor):
    put(world.project / "db.py", "PORT = 1\n")
    world.page("old", "The port is 8080.\n")
    options = {"about": {"about": ["db.py"]}, "page": {how: "old"}, "supersedes": {how: "old"}}
    text = "The port is 9090." + " <private>Or so.</private>" * (how == "private")

    def send(_):
        with world.memory() as memory:
            write.remember(memory, text, actor, "test", **options.get(how, {}))
            return len(memory.journal.latest(9)) + len(dreams.select(memory.db))

    with ThreadPoolExecutor(3) as pool:
        assert [*pool.map(send, range(3)), send(0)] == [1] * 4


def test_a_note_about_code_that_has_changed_since_is_no_repeat(world, memory):
    for port in (1, 2):
        put(world.project / "db.py", f"PORT = {port}\n")
        assert write.remember(memory, "It is fixed.", "person", "test", about=["db.py"]).operation


def test_a_dream_is_cancelled_only_together_with_keeping_what_it_learned(memory):
    dream = dreams.create(memory.db, "", [Change("add", Record("Learned."))], "running", 0)
    memory.db.execute(
        "CREATE TEMP TRIGGER full BEFORE INSERT ON dreams BEGIN SELECT raise(ABORT, 'full'); END"
    )
    with pytest.raises(sqlite3.Error, match="full"):
        review.cancel(memory, dream)
    assert dreams.get(memory.db, dream).status == "running"


@on_linux
def test_eight_writers_with_kills_lose_double_and_refuse_nothing(world):
    command = [sys.executable, "-m", "benchmarks.writers", world.home / "run"]
    options = {"cwd": ROOT, "env": world.environ, "capture_output": True, "encoding": "utf-8"}
    done = subprocess.run([*command, "--operations=40", "--kills=0.3", "--patient"], **options)
    assert done.returncode == 0, done.stderr
    counts = json.loads(done.stdout)
    assert [counts[f"through {route}"] for route in ("hooks", "cli", "mcp")] == [15, 10, 15]
    assert counts["kills"] > 0
