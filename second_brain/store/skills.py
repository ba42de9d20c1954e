"""The skills that `sb distill` wrote: where they are, and whether they were edited since."""

import sqlite3
from pathlib import Path

from second_brain import files
from second_brain.settings import Settings
from second_brain.text import decode, digest

OPENING = "<!-- Written by `sb distill`, "


def signed(text: str) -> str:
    return f"{text}{OPENING}{digest(text)} -->\n"


def body_of(text: str) -> str:
    return text.removesuffix("\n").rpartition("\n")[0] + "\n"


def is_untouched(text: str) -> bool:
    return signed(body_of(text)) == text.removesuffix("\n") + "\n"


def note(db: sqlite3.Connection, file: Path) -> None:
    db.execute("INSERT OR IGNORE INTO distilled VALUES (?)", [str(file)])


def listing(db: sqlite3.Connection, settings: Settings) -> dict[Path, str]:
    """Each with its text. One that was copied or moved is found where the client looks."""
    found = [Path(path) for (path,) in db.execute("SELECT path FROM distilled")]
    query = " UNION ".join(f"SELECT root FROM {t}" for t in ("sessions", "clones", "tracked"))
    folders = [Path(root, ".claude") for (root,) in db.execute(query) if root]
    for folder in [settings.client_home, Path(".claude").absolute(), *folders]:
        found += folder.glob("skills/*/SKILL.md")
    texts = {}
    for path in found:
        try:
            texts[path] = decode(files.read(path, files.MAX_SETTINGS_BYTES) or b"")
        except OSError:
            continue
    return {path: text for path, text in texts.items() if OPENING in text}
