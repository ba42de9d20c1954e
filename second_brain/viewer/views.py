"""What each address shows or does. A view returns a template and its data, or a whole response."""

import os
from collections.abc import Callable
from datetime import date
from itertools import groupby
from typing import Any

from starlette.datastructures import QueryParams
from starlette.responses import FileResponse, RedirectResponse, Response

from second_brain.code.access import open_map
from second_brain.code.languages.table import language_of
from second_brain.context import injections
from second_brain.errors import UserError
from second_brain.health import costs
from second_brain.learning.dreams import review
from second_brain.memory import Memory
from second_brain.notes import find, render
from second_brain.records import Record
from second_brain.redact import redact
from second_brain.viewer import browse, code_graph, drawing, markdown, page_graph
from second_brain.viewer.render import url

Page = tuple[str, dict[str, Any]]
View = Callable[[Memory, QueryParams], Page | Response]
MAX_HITS, PROMPTS_PER_PAGE, MAX_OPERATIONS = 25, 50, 15


def pages(memory: Memory, given: QueryParams) -> Page:
    text, start = given.get("q", "").strip(), _number(given.get("start", ""))
    everywhere, retired = "everywhere" in given, "retired" in given
    data: dict[str, Any] = {"text": text, "hot": list(map(find.redacted, memory.hot_items()))}
    if text:
        found = find.search(memory, text, MAX_HITS, everywhere=everywhere, history=retired)
        return "pages", data | {"hits": list(map(render.hit, found))}
    kind = given.get("kind", "")
    listing = browse.listing(memory, kind, start, everywhere=everywhere, retired=retired)
    return "pages", data | {"listing": listing, "step": browse.LISTED}


def page(memory: Memory, given: QueryParams) -> Page:
    reading = browse.read(memory, given.get("id", ""))
    record = reading.shown.record
    body = markdown.render(record.text, record.id, reading.wiki, title=record.label)
    file = reading.wiki.page(record.id)
    properties = markdown.render(redact(file.properties), record.id, reading.wiki) if file else ""
    return "page", reading._asdict() | {
        "record": record,
        "body": body,
        "properties": properties,
        "flaw": redact(file.problem) if file else "",
        "anchors": {anchor: _code_url(memory, record, anchor) for anchor in record.about},
        "most": browse.MAX_BACKLINKS,
    }


def _code_url(memory: Memory, record: Record, anchor: str) -> str:
    """Link an anchor to its code page.

    A folder, a file that is gone or is not code, and another project's file get no link.
    """
    path, _, symbol = anchor.partition("#")
    root = memory.root if record.project in memory.projects else None
    is_code = browse.is_relative(path) and language_of(path)
    if not (root and is_code and os.path.isfile(root / path)):
        return ""
    return url("code", path=path) + (f"#s-{symbol}" if symbol else "")


def attachment(memory: Memory, given: QueryParams) -> Response:
    """Only a plain picture is shown. Anything else is a download, SVG and HTML included."""
    file = browse.attachment(memory, given.get("path", ""))
    kind = markdown.PICTURES.get(file.suffix.lower())
    return FileResponse(
        file,
        headers={"Content-Security-Policy": "sandbox; default-src 'none'; frame-ancestors 'none'"},
        media_type=kind or "application/octet-stream",
        filename=None if kind else file.name,
    )


def dreams(memory: Memory, given: QueryParams) -> Page:
    return "review", {
        "dreams": review.listing(memory),
        "log": memory.journal.latest(MAX_OPERATIONS),
    }


def dream(memory: Memory, given: QueryParams) -> Page:
    found = review.read(memory, given.get("id", ""))
    is_open = found.status in review.ACCEPTABLE
    changes = [(c, review.conflict(memory, found, c) if is_open else "") for c in found.changes]
    others = [d.id for d in review.listing(memory) if d.status == "pending" and d.id != found.id]
    return "dream", {"dream": found, "is_open": is_open, "changes": changes, "others": others}


def change(memory: Memory, given: QueryParams) -> Page:
    revision = browse.revision(memory, given.get("id", ""))
    not_found = memory.journal.not_found(revision.operation)
    return "change", {"revision": revision, "lost": not_found and render.lost(not_found)}


def graph(memory: Memory, given: QueryParams) -> Page:
    if "live" not in given:  # The slider asks many times a second.
        memory.scan()
    around, day = given.get("around", ""), page_graph.day_of(given.get("day", ""), memory)
    part, today = page_graph.part(memory, around), date.fromtimestamp(memory.now())
    recorded = given.get("clock") == "recorded"
    nodes, edges = page_graph.on(memory, part, day, recorded=recorded)
    data = {"part": part, "around": around, "when": day, "today": today, "recorded": recorded}
    titles = {node.id: node.title for node in nodes}
    picture = drawing.of_pages(part, nodes, edges)
    return "graph", data | {"picture": picture, "edges": edges, "titles": titles}


def code(memory: Memory, given: QueryParams) -> Page:
    if path := given.get("path"):
        return "file", open_map(memory).ask(
            lambda mapped: code_graph.one_file(memory, mapped, path)
        )
    text = given.get("q", "").strip()
    try:
        found = open_map(memory).ask(lambda mapped: code_graph.whole(mapped, text))
    except UserError as problem:
        return "code", {"text": text, "problem": str(problem)}
    picture = None if text else drawing.of_files(found["files"], found["uses"])
    return "code", found | {"text": text, "problem": "", "picture": picture}


def prompts(memory: Memory, given: QueryParams) -> Page:
    injected = injections.latest(memory.db, memory.project)
    start = browse.clamp_start(_number(given.get("start", "")), len(injected), PROMPTS_PER_PAGE)
    shown = groupby(injected[start : start + PROMPTS_PER_PAGE], lambda each: each.session)
    data = {"sessions": [(session, list(each)) for session, each in shown], "total": len(injected)}
    return "prompts", data | {
        "start": start,
        "step": PROMPTS_PER_PAGE,
        "is_captured": memory.is_captured,
    }


def spend(memory: Memory, given: QueryParams) -> Page:
    return "spend", costs.gather(memory)


def not_found(memory: Memory, given: QueryParams) -> Page:
    raise UserError("The viewer has nothing at that address.")


def accept(memory: Memory, given: QueryParams) -> Response:
    if not (only := list(map(_number, given.getlist("only")))):
        raise UserError("No change was ticked, so nothing was accepted. Go back and tick one.")
    review.accept(memory, given.get("dream", ""), only)
    return RedirectResponse(url("dream", id=given["dream"]), 303)


def discard(memory: Memory, given: QueryParams) -> Response:
    return RedirectResponse(url("dream", id=review.discard(memory, given.get("dream", "")).id), 303)


def undo(memory: Memory, given: QueryParams) -> Response:
    # Looked up first, because an empty name would mean the latest operation.
    _, undoing = memory.undo(memory.journal.get(given.get("operation", "")).id)
    is_whole = "dream" in given and not memory.journal.not_found(undoing)
    after = url("dream", id=given["dream"]) if is_whole else url("change", id=undoing.id)
    return RedirectResponse(after, 303)


def _number(text: str) -> int:
    return int(text) if text.isdecimal() and len(text) < 10 else 0


READS: dict[str, View] = {
    "": pages,
    "page": page,
    "attachment": attachment,
    "review": dreams,
    "dream": dream,
    "change": change,
    "graph": graph,
    "code": code,
    "prompts": prompts,
    "spend": spend,
    "not-found": not_found,
}
WRITES: dict[str, View] = {"accept": accept, "discard": discard, "undo": undo}
