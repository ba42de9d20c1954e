"""The data of the viewer's code pages: a graph of the main files, and the details of one file."""

from itertools import islice
from typing import Any

from second_brain.code import queries
from second_brain.code.map import overview, usage
from second_brain.code.map.codemap import CodeMap
from second_brain.code.map.sources import is_auxiliary
from second_brain.memory import Memory

MAX_DRAWN_FILES, MAX_FOUND_SYMBOLS = 50, 50
TemplateValues = dict[str, Any]


def whole(code: CodeMap, symbol: str) -> TemplateValues:
    """Return the map's status and main files, or the symbols that are named like `symbol`."""
    if symbol:
        return {**queries.find(code, symbol, MAX_FOUND_SYMBOLS)}
    return {"status": queries.status(code)} | code.remembered("chart", lambda: _chart(code))


def _chart(code: CodeMap) -> TemplateValues:
    ranked = list(islice(overview.ranked(code), MAX_DRAWN_FILES))
    main = [each for each in ranked if not is_auxiliary(each["path"])] or ranked
    paths = {each["path"] for each in main}
    drawn = {file.id: file.path for file in code.files.values() if file.path in paths}
    links = code.db.execute("SELECT file, target FROM links WHERE file != target")
    uses = sorted((drawn[a], drawn[b]) for a, b in links if a in drawn and b in drawn)
    return {"files": main, "uses": uses}


def one_file(memory: Memory, code: CodeMap, wanted: str) -> TemplateValues:
    outline = queries.outline(code, wanted)
    path = outline["path"]
    memory.scan()
    anchored = memory.pages.use(lambda index: index.anchored([path]))
    notes = {
        note.id: note.title
        for _, note in anchored
        if note.project in memory.projects and note.status in ("current", "stale")
    }
    return {
        **outline,
        "importers": sorted(usage.linked_to(code, [path], importing=True), key=is_auxiliary),
        "history": queries.history_of(code, path),
        "notes": notes,
    }
