"""Migrations and their backups, data from a newer version, and leaving."""

import json
import shlex
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from world import ROOT, put

from second_brain import install, locks
from second_brain.errors import UserError
from second_brain.health import upgrade
from second_brain.hooks.events import HANDLERS
from second_brain.notes import purge, write
from second_brain.settings import Settings
from second_brain.store import backups, connection, state

NOW = len(state.MIGRATIONS)
STEP = """
    CREATE TABLE later (text TEXT);
    CREATE TRIGGER noted AFTER DELETE ON later BEGIN SELECT 1; SELECT 2; END;
    INSERT INTO later VALUES ('one; two')"""


@pytest.fixture
def release(world, monkeypatch):
    """A store with something in it, and a way to become the next release."""
    put(world.state / "config.json", '{"inject_hits": 2}')
    with world.memory() as memory:
        write.pin(memory, "The codeword is marmalade.", "person", "test", user=True)
        write.pin(memory, "Ship on Tuesdays.", "person", "test")
    return lambda step: monkeypatch.setattr(state, "MIGRATIONS", (*state.MIGRATIONS, step))


def dump(folder):
    with closing(sqlite3.connect(folder / "state.db")) as db:
        return connection.version(db), list(db.iterdump())


def contents(folder):
    """Not logs, or the shared memory that even a reader of SQLite writes to."""
    paths = [p for p in folder.rglob("*") if p.is_file() and p.parent.name != "logs"]
    return {p.relative_to(folder): p.read_bytes() for p in paths if not p.name.endswith("-shm")}


def test_upgrade_migrates_after_a_backup_and_only_once(world, release):
    with world.memory() as other:  # While it is open, its write is only in the write-ahead log.
        other.db.execute("INSERT INTO schedule VALUES ('p', 'in the log', 0)")
        before, plain = dump(world.state), backups.plain_files(world.state)
        release(STEP)
        first = upgrade.run(Settings(world.environ))
    (backup,) = backups.listing(world.state)
    saved = contents(backup)

    second = upgrade.run(Settings(world.environ))

    assert (first.migrated, second.migrated, second.format) == (True, False, NOW + 1)
    assert contents(backup) == saved
    assert dump(backup) == before
    assert len(plain) == 3
    assert all(saved[path.relative_to(world.state)] == path.read_bytes() for path in plain)
    assert set(dump(world.state)[1]) > {*before[1], """INSERT INTO "later" VALUES('one; two');"""}
    assert sys.platform == "win32" or not any(p.stat().st_mode & 0o77 for p in backup.rglob("*"))


def test_whoever_opens_the_store_first_migrates_it_and_few_backups_are_kept(world, release):
    def rows(_):
        with world.memory() as memory:
            return memory.db.execute("SELECT count(*) FROM later").fetchone()[0]

    release(STEP)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(rows, range(4))) == [1] * 4
    for _ in range(3):
        release("INSERT INTO later VALUES ('more')")
        assert "marmalade" in str(world.hook("SessionStart"))

    assert [dump(each)[0] for each in backups.listing(world.state)] == [NOW + 1, NOW + 2, NOW + 3]


@pytest.mark.parametrize("fault", ["step", "backup"])
def test_a_migration_that_fails_or_has_no_backup_changes_nothing(world, release, fault):
    before = dump(world.state)
    release(STEP)
    if fault == "step":
        release("DELETE FROM operations; SELECT * FROM missing")
    else:
        put(world.state / "backups", "in the way")

    with pytest.raises(UserError, match="is as it was"):
        world.memory()

    assert dump(world.state) == before


def test_purge_cleans_backups(world, release):
    release(STEP)
    with world.memory() as memory:
        put(world.state / "backups/draft/USER.md", "marmalade")
        purge.purge(memory, "marmalade", dry_run=False)

    assert b"marmalade" not in world.stored()
    assert "Ship on Tuesdays" in str(dump(backups.listing(world.state)[0]))


@pytest.mark.parametrize("left", ["closed", "with its log", "in another journal mode"])
@pytest.mark.logs_errors
def test_data_from_a_newer_version_is_refused_and_left_alone(world, release, left):
    with closing(sqlite3.connect(world.state / "state.db")) as db:
        db.execute(f"PRAGMA journal_mode = {'DELETE' if 'mode' in left else 'WAL'}")
        db.execute(f"PRAGMA user_version = {NOW + 1}")
        killed = contents(world.state)
    for path, data in killed.items() if "log" in left else ():
        (world.state / path).write_bytes(data)
    before = contents(world.state)

    first = world.cold("SessionStart") if left == "closed" else world.hook("SessionStart")
    later = [world.hook(event) for event in HANDLERS]
    commands = ["upgrade", "setup --no-vectors", "config set llm off", "purge marmalade --yes"]
    for command in commands if left == "closed" else commands[:1]:
        assert "newer Second Brain" in world.fails(*command.split())

    assert "update the plugin" in first["systemMessage"]
    assert not any("systemMessage" in reply for reply in later)
    assert contents(world.state) == before


@pytest.mark.logs_errors
def test_upgrade_mends_shims_and_indexes_and_says_how_to_update_the_plugin(world, release):
    shim = put(world.state / "bin/sb", "#!/bin/sh\nexec '/old/hooks/launch' \"$@\"\n")
    plugins = {"plugins": {"other@x": [], "second-brain@acme": []}}
    put(world.home / ".claude/plugins/installed_plugins.json", json.dumps(plugins))
    with closing(sqlite3.connect(world.state / "cache/pages.db")) as db:
        db.execute("PRAGMA user_version = 99")

    report = world.json("upgrade")

    with closing(sqlite3.connect(world.state / "cache/pages.db")) as db:
        assert connection.version(db) != 99
        assert len(db.execute("SELECT * FROM chunks").fetchall()) == 2
    assert report["backups"] == []
    assert report["update"][-1] == "claude plugin update second-brain@acme"
    assert ROOT.as_posix() in shim.read_text(encoding="utf-8")


def test_uninstall_removes_only_what_is_ours_and_can_be_made_again(world, release):
    world.page("note", "Kept.")
    put(world.project / "a.py", "def f(): pass\n")
    world.sb("setup")
    world.sb("code", "index")
    environment = put(world.home / ".cache/second-brain/environments/py311-0123abcd/ready", "")
    others = [".cache/huggingface/hub/model", ".second-brain/bin/mine", ".second-brain/bin/sb-mcp"]
    for path in others:
        put(world.home / path, "not ours")
    before = contents(world.home)

    assert str(environment.parent) in world.sb("uninstall", "--dry-run")
    assert "confirmation" in world.fails("uninstall", CLAUDECODE="1")
    assert contents(world.home) == before
    said = world.sb("uninstall")

    ours = (".cache/second-brain/", ".second-brain/cache/")
    kept = {p: data for p, data in before.items() if not p.as_posix().startswith(ours)}
    for name in ["sb", *(["sb.cmd", "sb-mcp.cmd"] if sys.platform == "win32" else [])]:
        del kept[(world.state / "bin" / name).relative_to(world.home)]
    assert contents(world.home) == kept
    assert str(world.wiki) in said
    assert "claude plugin uninstall second-brain@" in said
    assert world.json("uninstall")["removed"] == []
    assert world.json("query", "kept")["hits"][0]["id"] == "note"


@pytest.mark.skipif(not shutil.which("sh"), reason="the launcher is a shell script")
def test_uninstall_installs_nothing_and_opens_no_store(world):
    put(world.home / ".cache/second-brain/python", f"{sys._base_executable}\n")
    put(world.state / "state.db", "damaged")
    cache, mine = (put(world.state / "cache" / name, "") for name in ("pages.db", "mine.db"))

    done = subprocess.run(
        [ROOT / "bin/sb", "uninstall", "--json"], env=world.environ, capture_output=True, timeout=60
    )

    assert (json.loads(done.stdout)["removed"], done.stderr) == ([cache.as_posix()], b"")
    assert mine.exists()
    assert not (world.home / ".cache/second-brain").exists()


def test_an_older_release_leaves_the_newer_ones_shims_and_upgrade_to_it(world):
    newer = put(world.home / "new/.claude-plugin/plugin.json", '{"version": "99.0.0"}').parents[1]
    quoted = shlex.quote(f"{newer}/hooks/launch").replace("'\"'\"'", "'\\''")
    shim = put(world.state / "bin/sb", f'#!/bin/sh\nexec {quoted} "$@"\n')
    world.hook("SessionStart", source="compact")
    assert quoted in shim.read_text(encoding="utf-8")
    plugins = {"plugins": {"second-brain@x": [{"installPath": str(newer)}]}}
    put(world.home / ".claude/plugins/installed_plugins.json", json.dumps(plugins))
    assert f"run {newer}" in world.fails("upgrade")


def test_an_open_session_does_not_install_again_what_was_just_removed(world, monkeypatch):
    monkeypatch.setattr(install, "is_managed", lambda: True)
    monkeypatch.setattr(install, "_install", lambda env, last: put(env / "ready", ""))
    with locks.hold(world.state / "run/servers/session-1"):
        world.sb("uninstall")
    assert not install.ensure(background=True)
    assert not install.environment().exists()
    assert install.ensure(background=False)
    assert not (install.folder() / install.REMOVED).exists()
