"""Commands that search the notes and read one. They load nothing that only a write needs."""

import click

from second_brain.cli.common import (
    json_option,
    open_memory,
    page_ids,
    report,
    text_argument,
    text_of,
)
from second_brain.notes import excerpts, find, render
from second_brain.store import usage


@click.command()
@text_argument
@click.option("-k", "limit", type=click.IntRange(1, 10_000), default=5, help="How many hits.")
@click.option("--lexical", is_flag=True, help="Keywords only: quicker, and loads no model.")
@click.option("--all-projects", is_flag=True, help="Include other projects' pages.")
@click.option("--history", is_flag=True, help="Include archived and superseded pages.")
@json_option
def query(
    words: tuple[str, ...],
    limit: int,
    lexical: bool,
    all_projects: bool,
    history: bool,
    as_json: bool,
) -> None:
    """Search the notes: pages, pins, and those that wait for review.

    Example: sb query "why did we drop redis" -k 3
    """
    with open_memory() as memory:
        hits = find.search(
            memory, text_of(words), limit, lexical=lexical, everywhere=all_projects, history=history
        )
    found = [render.hit(hit) for hit in hits]
    report(as_json, {"hits": found}, render.hits(found))


@click.command()
@click.argument("record", metavar="ID", shell_complete=page_ids)
@click.option(
    "--detail",
    type=click.Choice(["gist", "outline", "whole"]),
    default="whole",
    help="How much of it to show.",
)
@click.option("--query", "about", default="", metavar="TEXT", help="Only the sections that match.")
@json_option
def show(record: str, detail: excerpts.Detail, about: str, as_json: bool) -> None:
    """Read a page, a held note, or the hot tier (USER or PROJECT).

    Example: sb show notes/release-checklist
    """
    with open_memory() as memory:
        shown = find.fetch(memory, record)
        session = memory.settings.environ.get("CLAUDE_CODE_SESSION_ID", "")
        if session or shown.record.status == "held":
            usage.record_use(memory.db, session, shown.record.id, "fetched", memory.now())
    detail = "sections" if about else detail
    data = {
        **shown.record._asdict(),
        "path": shown.path,
        "candidates": shown.candidates,
        "remark": shown.remark,
    }
    report(
        as_json,
        data
        | {"title": shown.record.label, "text": excerpts.cut(shown.record.text, detail, about)},
        render.record(shown, detail, about),
    )
