"""Where each swarm's and team's files are: in `runs/`, or in a folder that the person chose."""

import os
from pathlib import Path

from second_brain import files

STATE = "run.json"
POINTER = "elsewhere"


def point(entry: Path, folder: Path) -> None:
    if folder != entry:
        files.replace(entry / POINTER, os.fsencode(folder))


def follow(entry: Path) -> Path:
    return Path(os.fsdecode(files.read(entry / POINTER) or b"") or entry)


def listing(home: Path) -> list[Path]:
    """A chosen folder that has lost its state may have been put to another use since."""
    found = ((entry, follow(entry)) for entry in home.glob("runs/*/"))
    return [folder for entry, folder in found if folder == entry or (folder / STATE).is_file()]
