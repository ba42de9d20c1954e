"""`sb` and `sb-mcp` at a path that lasts. The plugin's own folder changes with every version."""

from pathlib import Path

from second_brain import files
from second_brain.processes import ROOT

LAUNCHER = ROOT / "hooks" / "launch"


def write(home: Path) -> Path | None:
    """Returns their folder. None when installed from a wheel, which brings its own commands."""
    if not LAUNCHER.is_file():
        return None
    quoted = "'" + LAUNCHER.as_posix().replace("'", "'\\''") + "'"
    for name, argument in (("sb", ""), ("sb-mcp", " mcp")):
        script = f'#!/bin/sh\nexec {quoted}{argument} "$@"\n'.encode(errors="surrogateescape")
        if files.read(home / "bin" / name) != script:
            files.replace(home / "bin" / name, script, 0o700)
    return home / "bin"


def refresh(home: Path) -> None:
    if (home / "bin").is_dir():
        write(home)
