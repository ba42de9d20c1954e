"""Which project a checkout belongs to.

A project is known by several keys: its checkouts, its first commit, its remote. Any one of them
finds it, and the others are then added, so that a repository keeps its memory as it gains a
commit or a remote, moves, or is cloned.
"""

import sqlite3
from contextlib import suppress
from pathlib import Path

from second_brain.project import Checkout, project_name
from second_brain.settings import Settings
from second_brain.store.state import transaction
from second_brain.text import clean, digest, slug


def identify(
    db: sqlite3.Connection, settings: Settings, checkout: Checkout, *, refresh: bool = False
) -> str:
    """The project's slug. git is asked only for a new checkout, or with `refresh`."""
    project = _find(db, checkout.key)
    if project and not refresh and (checkout.git_dir is None or _has_history(db, project)):
        return project
    name, shared = _shared_keys(checkout) if checkout.git_dir else (checkout.root.name, [])
    keys = [*shared, checkout.key]
    project = (
        project
        or next(filter(None, (_find(db, key) for key in shared)), "")
        or _find(db, checkout.folder_key)  # It was a plain folder before `git init`.
        or _from_folders(db, settings, [*keys, checkout.folder_key])
        or f"{slug(clean(name), 40) or 'project'}-{digest(keys[0], 8)}"
    )
    if not all(_find(db, key) for key in keys):
        # The slug is derived from the keys, so with the database locked it is still right.
        with suppress(sqlite3.OperationalError), transaction(db):
            if checkout.git_dir:
                db.execute("DELETE FROM project_keys WHERE key = ?", [checkout.folder_key])
            rows = [(key, project) for key in keys]
            db.executemany("INSERT OR IGNORE INTO project_keys VALUES (?, ?)", rows)
    return project


def names(db: sqlite3.Connection) -> set[str]:
    """What people call the projects that have been opened here."""
    return {project_name(row[0]) for row in db.execute("SELECT DISTINCT project FROM project_keys")}


def _find(db: sqlite3.Connection, key: str) -> str:
    row = db.execute("SELECT project FROM project_keys WHERE key = ?", [key]).fetchone()
    return str(row[0]) if row else ""


def _from_folders(db: sqlite3.Connection, settings: Settings, keys: list[str]) -> str:
    """After `state.db` was lost, a folder's name still has the key that its project began with."""
    parents = (settings.home / "projects", settings.home / "transcripts", settings.wiki)
    taken = {row[0] for row in db.execute("SELECT project FROM project_keys")}
    found = (
        path.name
        for key in keys
        for parent in parents
        for path in sorted(parent.glob(f"*-{digest(key, 8)}"))
    )
    with suppress(OSError):
        return next((name for name in found if name not in taken), "")
    return ""


def _has_history(db: sqlite3.Connection, project: str) -> bool:
    query = "SELECT 1 FROM project_keys WHERE project = ? AND key NOT LIKE 'checkout:%'"
    return db.execute(query, [project]).fetchone() is not None


def _shared_keys(checkout: Checkout) -> tuple[str, list[str]]:
    """The repository's name, and the keys that its other clones have too."""
    from second_brain import git

    url = git.origin(checkout.root)
    address, commit = git.address(url), git.first_commit(checkout.root)
    if url and not address and not commit:  # A shallow clone of a repository on this machine.
        commit = git.first_commit(checkout.root / Path(url.removeprefix("file://")))
    keys = [f"{kind}:{value}" for kind, value in (("commit", commit), ("remote", address)) if value]
    worktree = checkout.git_dir and checkout.git_dir.name == ".git" and checkout.git_dir.parent
    return address.rpartition("/")[2] or (worktree or checkout.root).name, keys


def lost(folder: str) -> str:
    """The project of an imported conversation whose folder is not on this machine."""
    name = slug(folder.replace("\\", "/").rstrip("/").rpartition("/")[2], 40) or "unknown"
    return f"{name}-lost{digest(folder, 8)}"


def is_lost(project: str) -> bool:
    return project.rpartition("-")[2].startswith("lost")


def writes_since(db: sqlite3.Connection, project: str, since: float) -> int:
    """How many of the project's files the latest operations have written since, dreams apart."""
    query = """
        SELECT count(*) FROM (SELECT id, time FROM operations ORDER BY id DESC LIMIT 500)
        JOIN edits ON operation = id WHERE time > ? AND instr(path, ?)
        AND NOT EXISTS (SELECT 1 FROM dreams WHERE dreams.operation = edits.operation)"""
    return int(db.execute(query, [since, f"{project}/"]).fetchone()[0])
