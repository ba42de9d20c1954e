"""What is ours under `cache/`. It goes by name: `SB_HOME` may hold other things too."""

import re
import shutil
from pathlib import Path

NAMES = re.compile(
    r"(pages|conversations|exchanges|sentences|catalog|anchors)\.db(-wal|-shm)?"
    r"|code|contexts|outputs|reviews|uplift"
)


def listing(home: Path) -> list[Path]:
    """A database comes after its log, which must not outlive it and meet the next one."""
    return sorted((p for p in home.glob("cache/*") if NAMES.fullmatch(p.name)), reverse=True)


def discard(home: Path) -> None:
    for path in listing(home):
        if path.is_dir():
            shutil.rmtree(path.resolve())
        path.unlink(missing_ok=True)
