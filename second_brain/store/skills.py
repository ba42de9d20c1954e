"""The skills that `sb distill` wrote: where they are, and whether they were edited since."""

import os
import sqlite3
from pathlib import Path

from second_brain import files, git
from second_brain.settings import Settings
from second_brain.store import checkouts
from second_brain.text import decode, digest

OPENING = "<!-- Written by `sb distill`, "
SEARCH_SECONDS = 20


def signed(text: str) -> str:
    """The text with a last line that holds its digest, so that a later edit can be noticed."""
    return f"{text}{OPENING}{digest(text)} -->\n"


def body_of(text: str) -> str:
    return text.removesuffix("\n").rpartition("\n")[0] + "\n"


def is_untouched(text: str) -> bool:
    return signed(body_of(text)) == text.removesuffix("\n") + "\n"


def register(db: sqlite3.Connection, file: Path) -> None:
    db.execute("INSERT OR IGNORE INTO distilled VALUES (?)", [str(file)])


def listing(db: sqlite3.Connection, settings: Settings) -> dict[Path, str]:
    """Every skill that `sb distill` wrote, with its text.

    One that was copied or moved, or written by a release that kept no list, is searched for where
    the client looks for skills, and in every known checkout.
    """
    found = [Path(path) for (path,) in db.execute("SELECT path FROM distilled")]
    found += settings.client_home.glob("skills/**/*.md")
    found += Path(".claude").absolute().glob("skills/*/SKILL.md")
    for root in filter(os.path.isdir, checkouts.known(db)):
        found += root.glob(".claude/skills/*/SKILL.md")
        search = ("grep", "-lzF", "--untracked", "--no-exclude-standard", "-e", OPENING)
        places = ("*.md", "*.MD", ":(exclude,glob)**/node_modules/**")
        names = git.fields(root, *search, "--", *places, seconds=SEARCH_SECONDS)
        found += [root / name for name in names or ()]
    texts = {}
    for path in found:
        try:
            texts[path] = decode(files.read(path, files.MAX_SETTINGS_BYTES) or b"")
        except OSError:
            continue
    return {path: text for path, text in texts.items() if OPENING in text}
