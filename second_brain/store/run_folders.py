"""Where each swarm's and team's files are: in `runs/`, or in a folder that the person chose."""

import os
from pathlib import Path

from second_brain import files

STATE = "run.json"
POINTER = "elsewhere"


def set_folder(entry: Path, folder: Path) -> None:
    """Record in a run's `entry` under `runs/` that its files are in `folder`."""
    if folder != entry:
        files.replace(entry / POINTER, os.fsencode(folder))


def follow(entry: Path) -> Path:
    """The folder that holds the files of the run at `entry`."""
    return Path(os.fsdecode(files.read(entry / POINTER) or b"") or entry)


def listing(home: Path) -> list[Path]:
    """The folder of every run.

    A chosen folder without a `run.json` is left out, because it may have been put to another use.
    """
    found = ((entry, follow(entry)) for entry in home.glob("runs/*/"))
    return [folder for entry, folder in found if folder == entry or (folder / STATE).is_file()]
