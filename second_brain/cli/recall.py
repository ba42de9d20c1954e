"""Commands that ask memory a question: `sb recall`, `sb why` and `sb think`."""

import sys

import click

from second_brain import inputs
from second_brain.cli.common import json_option, open_memory, report, text_argument, text_of
from second_brain.context import recall as episodes
from second_brain.context import why as reasons
from second_brain.text import decode

lexical_option = click.option("--lexical", is_flag=True, help="Keywords only.")


@click.command()
@text_argument
@click.option("-k", "limit", type=click.IntRange(1, 10_000), default=5, help="How many hits.")
@click.option(
    "--by",
    type=click.Choice(["turn", "session"]),
    default="turn",
    help="List single turns, or whole sessions.",
)
@click.option("--project", default="", help="Another project's name, or all.")
@click.option("--since", default="", metavar="DATE", help="Such as 2026-03-02, March or last week.")
@click.option("--until", default="", metavar="DATE", help="The last day to include.")
@lexical_option
@json_option
def recall(
    words: tuple[str, ...],
    limit: int,
    by: str,
    project: str,
    since: str,
    until: str,
    lexical: bool,
    as_json: bool,
) -> None:
    """Search this project's past conversations. A date in TEXT favours that time.

    Example: sb recall "the flaky test we fixed last Tuesday" --by session
    """
    with open_memory() as memory:
        hits = episodes.search(
            memory,
            text_of(words),
            limit,
            by_session=by == "session",
            project=project,
            since=since,
            until=until,
            lexical=lexical,
        )
    report(as_json, {"hits": hits}, episodes.describe(hits))


@click.command()
@click.argument("words", metavar="PROMPT", nargs=-1, required=True)
@click.option(
    "--after", default="", metavar="PROMPT", help="The prompt before it, for a follow-up."
)
@lexical_option
@json_option
def why(words: tuple[str, ...], after: str, lexical: bool, as_json: bool) -> None:
    """Show what a prompt would be given, how each note scored, and what was left out.

    Example: sb why "why can't I reach staging?"
    """
    with open_memory() as memory:
        found = reasons.explain(memory, text_of(words), after, lexical=lexical)
    report(as_json, found, reasons.describe(found))


@click.command()
@click.argument("words", metavar="REQUEST", nargs=-1, required=True)
@json_option
def think(words: tuple[str, ...], as_json: bool) -> None:
    """Get the deep model's brief on a request: its intent, what memory adds, the risks, and the
    questions worth asking. It is one paid call, under the daily cap. `-` reads stdin.

    Example: sb think "Move sessions from Postgres to Redis"
    """
    from second_brain.context import advisor  # It loads pydantic.

    request = decode(inputs.read_stdin()) if words == ("-",) else " ".join(words)
    with open_memory() as memory:
        if sys.stderr.isatty():
            print("Asking the deep model, which can take a minute.", file=sys.stderr)
        brief = advisor.think(memory, request)
    report(as_json, brief, advisor.describe(brief))
