"""The databases on a network drive and on an SQLite with the WAL-reset bug, and syncs on macOS."""

import errno
import os
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import pytest
from world import put

from second_brain import files
from second_brain.store import caches, connection, mounts, state

LINUX = r"""/dev/sda1 / ext4 rw 0 0
auto.home /home autofs rw 0 0
nas:/home /home nfs4 rw,vers=4.2 0 0
/dev/sdb1 /home/local ext4 rw 0 0
//nas/files /Volumes/My\040Files cifs rw 0 0"""
MACOS = """/dev/disk3s1s1 on / (apfs, sealed, local)
nas:/home on /home (nfs)
/dev/disk4s1 on /home/local (apfs, local)
//me@nas/My Files on /Volumes/My Files (smbfs, nodev)"""


@pytest.mark.parametrize("table", [LINUX, MACOS], ids=["linux", "macos"])
def test_a_network_drive_is_known_by_its_nearest_mount(table):
    folders = ["/home/me", "/Volumes/My Files/x", "/home/local/me", "/homely"]
    assert [mounts.is_mounted_remotely(f, table) for f in folders] == [1, 1, 0, 0]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no table of mounts")
def test_a_database_that_moves_to_a_network_drive_leaves_wal_and_loses_no_write(
    tmp_path, monkeypatch
):
    path = tmp_path / "state.db"
    with closing(state.connect(path, 30)) as db:
        db.execute("CREATE TABLE t (n)")
    table = put(tmp_path / "mounts", f"nas:/home {tmp_path.resolve()} nfs4 rw 0 0\n")
    monkeypatch.setattr(mounts, "LINUX_TABLE", table)
    monkeypatch.setattr(connection, "_is_remote", {})
    monkeypatch.setattr(connection, "_system_device", lambda: None)

    def write(number):
        with closing(state.connect(path, 30)) as db, state.transaction(db):
            db.execute("INSERT INTO t VALUES (?)", [number])
            return db.execute("PRAGMA journal_mode").fetchone()[0]

    with ThreadPoolExecutor(8) as writers:
        assert set(writers.map(write, range(40))) == {"delete"}
    with closing(state.connect(path, 30)) as db:
        assert sorted(n for (n,) in db.execute("SELECT n FROM t")) == list(range(40))
        assert not list(tmp_path.glob("state.db-*"))


def test_the_releases_with_the_wal_reset_bug_are_known():
    affected = [(3, 40, 1), (3, 44, 5), (3, 45, 9), (3, 50, 6), (3, 51, 2)]
    mended = [(3, 44, 6), (3, 50, 7), (3, 51, 3), (3, 54, 1)]
    assert list(filter(connection.has_wal_reset_bug, affected + mended)) == affected


def test_with_the_wal_reset_bug_nobody_can_write_during_a_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "has_wal_reset_bug", lambda: True)
    path, could_write = tmp_path / "state.db", []

    def try_to_write(sql):
        if "wal_checkpoint" in sql:
            with closing(sqlite3.connect(path, timeout=0)) as other:
                try:
                    could_write.append(bool(other.execute("BEGIN IMMEDIATE")))
                except sqlite3.OperationalError:
                    could_write.append(False)

    with closing(state.connect(path, 30)) as db:
        assert db.execute("PRAGMA wal_autocheckpoint").fetchone()[0] == 0
        db.execute("CREATE TABLE t (a)")
        db.set_trace_callback(try_to_write)
        for _ in range(20):
            with state.transaction(db):
                db.execute("INSERT INTO t VALUES (zeroblob(1000000))")
            assert os.path.getsize(f"{path}-wal") < 2 * connection.LOG_BYTES
        assert db.execute("SELECT count(*) FROM t").fetchone()[0] == 20
        assert state.empty_log(db)
    assert set(could_write) == {False}


@pytest.mark.parametrize("has_bug", [True, False])
def test_a_log_is_emptied_once_nobody_else_needs_it(tmp_path, monkeypatch, has_bug):
    monkeypatch.setattr(connection, "has_wal_reset_bug", lambda: has_bug)
    path, log = tmp_path / "state.db", tmp_path / "state.db-wal"
    with closing(state.connect(path, 0)) as db, closing(state.connect(path, 0)) as other:
        db.executescript(
            "PRAGMA user_version = 7; CREATE TABLE t (a); INSERT INTO t VALUES ('emu')"
        )
        for begin in ("BEGIN", "BEGIN IMMEDIATE"):
            other.execute(begin).execute("SELECT * FROM t").fetchall()
            assert not state.empty_log(db)
            assert b"emu" in log.read_bytes()
            other.rollback()

        assert state.empty_log(db)

        assert b"emu" not in log.read_bytes()
        assert (connection.version(other), other.execute("SELECT a FROM t").fetchone()[0]) == (
            7,
            "emu",
        )


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a symbolic link")
def test_the_log_of_a_linked_database_stays_small_too(tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "has_wal_reset_bug", lambda: True)
    (real := tmp_path / "elsewhere.db").touch()
    (link := tmp_path / "state.db").symlink_to(real)

    with closing(state.connect(link, 30, lasting=False)) as db:
        db.execute("CREATE TABLE t (a)")
        for _ in range(10):
            with state.transaction(db):
                db.execute("INSERT INTO t VALUES (zeroblob(1000000))")
        assert os.path.getsize(f"{real}-wal") < 2 * connection.LOG_BYTES


def test_the_state_asks_for_full_syncs_and_a_cache_does_not(tmp_path):
    with (
        closing(state.open_state(tmp_path, 30)) as lasting,
        closing(caches.open_cache(tmp_path / "cache.db", 30, "CREATE TABLE t (a)", 1)) as cache,
    ):
        assert [db.execute("PRAGMA fullfsync").fetchone()[0] for db in (lasting, cache)] == [1, 0]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot sync a folder")
@pytest.mark.parametrize(
    ("lasting", "fault", "expected"),
    [
        (True, 0, ["full", "full"]),
        (True, errno.ENOTSUP, ["full", "plain", "full", "plain"]),
        (True, errno.EIO, ["full", "refused"]),
        (False, 0, ["plain"]),
    ],
)
def test_on_macos_a_lasting_file_and_its_folder_are_synced_in_full(
    tmp_path, monkeypatch, lasting, fault, expected
):
    path, calls = put(tmp_path / "note.md", "old"), []

    def fcntl(descriptor, command):
        calls.append(command)
        if fault:
            raise OSError(fault, os.strerror(fault))

    monkeypatch.setattr(files, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setitem(sys.modules, "fcntl", SimpleNamespace(fcntl=fcntl, F_FULLFSYNC="full"))
    monkeypatch.setattr(os, "fsync", lambda descriptor: calls.append("plain"))
    try:
        files.replace(path, b"new", lasting=lasting)
    except OSError:
        calls.append("refused")
    assert calls == expected
    assert path.read_bytes() == (b"old" if "refused" in expected else b"new")
