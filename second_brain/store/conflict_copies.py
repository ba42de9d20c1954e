"""The second file that a sync service makes when two machines have changed one page."""

import os
import re
from pathlib import Path

from second_brain import files

WHY = "it is a sync service's conflict copy; merge what you need into the original, and delete it"
# Dropbox translates its mark. Nextcloud, Obsidian Sync and Seafile have one of the same shape.
MARKS = "conflicted copy|sfconflict|konflikt stehende kopie|copie en conflit|copia en conflicto"
# The patterns are compiled when first needed, because hooks import this.
CERTAIN = (
    r"(?i)\.sync-conflict-\d{8}-\d{6}"  # Syncthing
    r"|_conflict-\d{8}-\d{6}"  # ownCloud
    rf"|\([^()]*(?:{MARKS})[^()]*\d{{4}}-?\d\d-?\d\d"
)
# OneDrive adds the computer's name. These are the names that Windows and macOS give by themselves.
COMPUTER = (
    r"(.+?)-(?:(?:DESKTOP|LAPTOP)-[A-Z\d]{7,8}|[^-]*\b(?:MacBook[ -](?:Pro|Air)|iMac))(?:-\d+)?\.md"
)
NUMBERED = r"(.+) (?:[2-9]|\(\d\))\.md"  # iCloud and Google Drive
WRITTEN = rb"(?m)^method: \w+\r?\n(?:.*\n)*?valid_from: .*\nsource: .*"
HEADER_BYTES = 4000


def is_one(folder: str | Path, name: str) -> bool:
    if "nfli" in name.lower() and re.search(CERTAIN, name):
        return True
    if ("TOP-" in name or "Mac" in name) and (found := re.fullmatch(COMPUTER, name)):
        # "Setup-iMac" is an ordinary name too, which "Setup-DESKTOP-4F7K2QX" is not.
        if "TOP-" in name:
            return os.path.isfile(os.path.join(folder, f"{found[1]}.md"))
        return _is_same_note(folder, name, found[1])
    found = re.fullmatch(NUMBERED, name) if " " in name else None
    return bool(found and _is_same_note(folder, name, found[1]))


def _is_same_note(folder: str | Path, name: str, original: str) -> bool:
    """A second chapter is no copy of the first, so both must have the header of one note."""
    origin = _origin(Path(folder, f"{original}.md"))
    return bool(origin) and origin == _origin(Path(folder, name))


def _origin(file: Path) -> list[bytes]:
    try:
        data = files.read(file, files.MAX_SETTINGS_BYTES) or b""
    except OSError:
        return []
    found = re.search(WRITTEN, data[:HEADER_BYTES])
    return found[0].splitlines()[-2:] if found else []
