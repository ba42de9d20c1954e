"""The code map for a person to look at: the files that matter most, and one file in its place."""

from itertools import islice

from second_brain.code import queries
from second_brain.code.map import overview, usage
from second_brain.code.map.codemap import CodeMap
from second_brain.code.map.sources import is_aside
from second_brain.code.queries import Answer
from second_brain.memory import Memory

DRAWN, FOUND = 50, 50


def whole(code: CodeMap, symbol: str) -> Answer:
    """Given a `symbol`, what is named like it."""
    if symbol:
        return queries.find(code, symbol, FOUND)
    return {"status": queries.status(code)} | code.remembered("chart", lambda: _chart(code))


def _chart(code: CodeMap) -> Answer:
    ranked = list(islice(overview.ranked(code), DRAWN))
    main = [each for each in ranked if not is_aside(each["path"])] or ranked
    paths = {each["path"] for each in main}
    drawn = {file.id: file.path for file in code.files.values() if file.path in paths}
    links = code.db.execute("SELECT file, target FROM links WHERE file != target")
    uses = sorted((drawn[a], drawn[b]) for a, b in links if a in drawn and b in drawn)
    return {"files": main, "uses": uses}


def one_file(memory: Memory, code: CodeMap, wanted: str) -> Answer:
    outline = queries.outline(code, wanted)
    path = outline["path"]
    memory.scan()
    tied = memory.pages.use(lambda index: index.anchored([path]))
    notes = {
        note.id: note.title
        for _, note in tied
        if note.project in memory.projects and note.status in ("current", "stale")
    }
    return outline | {
        "importers": sorted(usage.linked_to(code, [path], importing=True), key=is_aside),
        "history": queries.history_of(code, path),
        "notes": notes,
    }
