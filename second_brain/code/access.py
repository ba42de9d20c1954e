"""Opening a checkout's code map. Hooks import this, so the map itself is imported on first use."""

from pathlib import Path
from typing import TYPE_CHECKING, cast

from second_brain.memory import Memory

if TYPE_CHECKING:
    from second_brain.code.map.codemap import CodeMap


def open_map(memory: Memory) -> "CodeMap":
    """The map of the checkout that `memory` is in. It stays open until `memory` is closed."""
    if "code" not in memory.opened:
        from second_brain.code.map.codemap import CodeMap

        memory.opened["code"] = CodeMap(memory.settings, memory.root or Path.cwd(), memory.wait)
    return cast("CodeMap", memory.opened["code"])
