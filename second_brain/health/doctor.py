"""`sb doctor`: checks that each part works, even when the store cannot be opened."""

import errno
import os
import re
import sqlite3
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from second_brain import log, processes
from second_brain.clients.base import Client
from second_brain.errors import UserError
from second_brain.health import connect, drives
from second_brain.llm import calls, route
from second_brain.memory import Memory
from second_brain.search import model
from second_brain.settings import Settings
from second_brain.store import backups, failures, projects
from second_brain.store.connection import has_wal_reset_bug
from second_brain.store.markdown import hot
from second_brain.text import count, shorten, timestamp

SHOWN = 5
OLDEST_CLAUDE_CODE = "2.1.358"  # The release that `scripts/check-client` tests.


class Check(NamedTuple):
    name: str
    status: Literal["ok", "warning", "error"]
    detail: str


def examine(settings: Settings, folder: Path) -> list[Check]:
    python = f"{sys.version.split()[0]}, SQLite {sqlite3.sqlite_version}"
    checks = [Check("python", "ok", python), _check_sqlite(), *_check_claude_code(settings)]
    checks += [Check("settings", "error", problem) for problem in settings.problems]
    if not settings.problems:
        checks.append(Check("settings", "ok", str(settings.config_path)))
    if processes.is_developer_stub("git"):
        lacking = "not installed, so clones do not share a memory"
        checks.append(Check("git", "warning", f"{lacking}; run `xcode-select --install`"))
    elif not processes.which("git"):
        checks.append(
            Check("git", "warning", "not on PATH, so clones do not share a memory; install it")
        )
    checks += [
        _check_folder("home", settings.home, "SB_HOME"),
        _check_folder("wiki", settings.wiki, "knowledge_dir"),
    ]
    if (service := drives.service(settings.home, settings.environ)) == drives.SHARE:
        how = "so its databases use a rollback journal, which relies on the share's file locks"
        checks.append(Check("drive", "ok", f"{settings.home} is on {service}, {how}"))
    elif service:
        risk = f"{settings.home} is on {service}, which can corrupt its databases"
        step = "move it to a local disk and set SB_HOME. The wiki may stay there."
        checks.append(Check("drive", "warning", f"{risk}; {step}"))
    checks += [_check_client(settings, client) for client in connect.connected(settings)]
    # Read first, so that what these checks log themselves is not listed twice.
    errors = log.recent(settings.home, time.time() - 86400)
    try:
        with Memory(settings, folder, wait=2) as memory:
            for check in _check_store(memory):
                checks.append(check)
    except (UserError, sqlite3.Error, OSError) as error:
        checks.append(Check("state", "error", explain(error, settings)))
    if errors:
        where = f"{count(len(errors), 'error')} in the last day, in {log.path(settings.home)}"
        checks.append(Check("log", "warning", f"{where}. The last: {errors[-1]}"))
    return checks


def explain(error: Exception, settings: Settings) -> str:
    """Say what caused an error, usually one of storage, and what to do about it."""
    state = settings.home / "state.db"
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if isinstance(error, UserError):
        return str(error)
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        if (backup := backups.recent(settings.home)).is_file():
            return (
                f"{state} is damaged. Move it and its -wal file away, and the backup of "
                f"{timestamp(backup.stat().st_mtime)} takes its place. Notes and conversations "
                "are safe."
            )
        return (
            f"{state} is damaged. Move it and its -wal file away. Notes and conversations are "
            "safe. The undo history, dreams, the inbox, tasks, trials and usage are lost."
        )
    if code == sqlite3.SQLITE_BUSY:
        return f"A database in {settings.home} is locked by another program; close it and retry."
    if isinstance(error, OSError) and error.errno == errno.ENAMETOOLONG:
        return f"{shorten(str(error.filename), 200)} is too long for a file name; shorten it."
    if isinstance(error, OSError | sqlite3.OperationalError):
        return f"{log.describe(error)}. Check the permissions and free space of {settings.home}."
    return f"{log.describe(error)}. This is a bug; {log.path(settings.home)} has the details."


def _check_client(settings: Settings, client: Client) -> Check:
    if problem := connect.problem(settings, client):
        return Check(client.name, "warning", problem)
    reader = "a model may read" if settings.lets_model_read(client.name) else "no model reads"
    return Check(client.name, "ok", f"connected; {reader} its conversations")


def _check_sqlite() -> Check:
    if has_wal_reset_bug():
        how = "so checkpoints hold the write lock, which prevents it"
        return Check("sqlite", "ok", f"has the WAL-reset bug, {how}")
    return Check("sqlite", "ok", "does not have the WAL-reset bug")


def _check_claude_code(settings: Settings) -> Iterator[Check]:
    if not (program := route.program(settings.environ)):
        return
    try:
        said = subprocess.run(
            [program, "--version"],
            env=settings.environ,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=20,
        ).stdout.decode(errors="replace")
    except (OSError, subprocess.TimeoutExpired):
        said = ""
    if not (found := re.search(r"\d+\.\d+\.\d+", said)):
        yield Check("claude", "warning", f"`{program} --version` gives no version; reinstall it")
    elif _numbers(found[0]) < _numbers(OLDEST_CLAUDE_CODE):
        needed = f"Second Brain needs {OLDEST_CLAUDE_CODE} or later; run `claude update`"
        yield Check("claude", "warning", f"Claude Code is {found[0]}, and {needed}")
    else:
        yield Check("claude", "ok", f"Claude Code {found[0]}")


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


def _check_folder(name: str, path: Path, setting: str) -> Check:
    nearest = next(folder for folder in (path, *path.parents) if os.path.exists(folder))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        return Check(
            name, "error", f"{nearest} is not a writable folder; fix that, or set {setting}."
        )
    return Check(name, "ok", f"{path}{'' if nearest == path else ' (made on first use)'}")


def _check_store(memory: Memory) -> Iterator[Check]:
    settings = memory.settings
    if memory.db.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
        damage = sqlite3.DatabaseError()
        damage.sqlite_errorcode = sqlite3.SQLITE_CORRUPT
        raise damage
    memory.db.execute("BEGIN IMMEDIATE").connection.rollback()
    yield Check("state", "ok", f"project {memory.project}")
    if warning := projects.mixed_remotes_warning(memory.db, memory.project):
        yield Check("project", "warning", warning)
    memory.scan()
    problems = list(memory.pages.use(lambda index: index.problems()).values())
    yield from (Check("pages", "warning", problem) for problem in problems[:SHOWN])
    if problems[SHOWN:]:
        yield Check("pages", "warning", f"and {len(problems) - SHOWN} more; `sb lint` lists them")
    if over := hot.overflow(memory.hot_items(), settings.hot_tier_chars):
        left_out = f"over budget, so sessions are not given {count(len(over), 'item')}"
        yield Check("hot tier", "warning", f"{left_out}; the next `sb pin` moves them to the wiki")
    yield _check_vectors(settings)
    reason = calls.why_not(settings)
    if reason:
        yield Check("model", "ok", f"none is called: {reason}")
    else:
        yield Check("model", "ok", f"by {calls.route(settings)}; `sb auth doctor` tries it")
    prefix = " ".join(processes.offline()[:2])
    how = f"no network ({prefix})" if prefix else "no key; this system cannot take its network away"
    yield Check("stage two", "ok", f"checks a model's answers with {how}")
    for failure in failures.current(memory.db):
        detail = f"{failure.task} failed {count(failure.times, 'time')}. {failure.cause}"
        yield Check("worker", "warning", detail)


def _check_vectors(settings: Settings) -> Check:
    reason, found = model.why_not(settings), model.locate(settings)
    try:
        if found and not reason:
            from second_brain.search import encoder  # Its packages are slow, and optional.

            encoder.load(found).encode("test")
            return Check("vectors", "ok", found.name)
    except (ImportError, UserError) as error:
        reason = str(error)
        if "DLL load failed" in reason:  # A new Windows lacks it, and Python brings only a part.
            step = "run `winget install Microsoft.VCRedist.2015+.x64`"
            reason += f" onnxruntime needs the Visual C++ runtime; {step}"
    return Check("vectors", "warning" if settings.vectors else "ok", f"keywords only: {reason}")
