"""A lost `state.db` comes back from the worker's backup, and agrees with the files."""

import sqlite3
import time
from contextlib import closing

import pytest
from world import answer, prompt

from second_brain.store import backups, connection, state
from second_brain.store.conversations import archive


def lose(world):
    (world.state / "state.db").write_bytes(b"garbage" * 999)
    assert "the backup of" in world.run("doctor").stdout
    (world.state / "state.db").unlink()


@pytest.mark.logs_errors
def test_the_journal_and_the_inbox_come_back_and_undo_stays_right(world):
    kept = world.json("pin", "Use uv.")["operation"]
    world.sb("capture", "The wombat listens on 5433.")
    world.drain()
    lost = world.json("remember", "Invoices are numbered by year.")["operation"]
    lose(world)

    assert world.json("status")["inbox"] == 1
    assert "restored from its backup" in world.hook("Stop")["systemMessage"]
    assert "was restored" in world.fails("undo")
    assert "Use uv." in world.hot_tier()
    world.sb("pin", "--user", "Be brief.")
    assert "no operation" in world.fails("undo", lost)
    world.sb("undo")
    world.sb("undo", kept)
    assert "Use uv." not in world.hot_tier()
    assert "Be brief." not in world.hot_tier()
    assert len(world.pages()) == 1


@pytest.mark.logs_errors
def test_nothing_is_archived_or_learned_twice(world):
    world.say(prompt("Hello."), answer("Hi."))
    world.drain()
    world.say(prompt("From now on, always use uv."), answer("Noted."))
    world.drain()
    world.sb("undo", "op1")
    lose(world)
    world.say(prompt("From now on, always sign commits."))
    assert not world.drain().failed
    assert "sign commits" in world.hot_tier()
    assert "uv" not in world.hot_tier()
    [path] = world.state.glob("transcripts/*/*.jsonl")
    assert len(list(archive.turns(path))) == 5


@pytest.mark.logs_errors
def test_what_was_purged_or_not_captured_does_not_come_back(world):
    world.say(prompt("Hello."))
    world.drain()
    world.say(prompt("It is the zanzibar."))
    world.sb("purge", "zanzibar", "--yes")
    world.drain()
    world.environ["SB_AUTO_CAPTURE"] = "off"
    world.say(prompt("It is the heron."))
    world.drain()
    del world.environ["SB_AUTO_CAPTURE"]
    lose(world)
    world.drain()
    assert b"zanzibar" not in world.stored()
    assert b"heron" not in world.stored()


@pytest.mark.logs_errors
def test_a_damaged_or_emptied_database_never_replaces_the_backup(world):
    world.sb("pin", "Use uv.")
    world.drain()
    file, good = world.state / "state.db", backups.recent(world.state).read_bytes()
    with closing(sqlite3.connect(file)) as db:
        [[page]] = db.execute("SELECT rootpage FROM sqlite_master WHERE name = 'dismissals'")
    with file.open("r+b") as opened:
        opened.seek((page - 1) * 4096)
        opened.write(b"\xff" * 4096)
    assert "is damaged" in str(world.drain(clock=lambda: time.time() + 7200).failed)
    assert backups.recent(world.state).read_bytes() == good
    file.write_bytes(b"")
    assert "Use uv." in world.sb("log")


def test_a_backup_of_an_older_format_is_migrated_and_a_damaged_one_passed_over(world, monkeypatch):
    world.sb("pin", "Use uv.")
    world.drain()
    (world.state / "state.db").unlink()
    later = (*state.MIGRATIONS, "CREATE TABLE later (name TEXT)")
    with monkeypatch.context() as patch:
        for module in ("state", "restore"):
            patch.setattr(f"second_brain.store.{module}.MIGRATIONS", later)
        with world.memory() as memory:
            assert memory.journal.get("op1")
            assert connection.version(memory.db) == len(later)
    (world.state / "state.db").unlink()
    backups.recent(world.state).write_bytes(b"garbage" * 999)
    assert "Use uv." in world.sb("show", "PROJECT")
