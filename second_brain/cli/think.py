"""`sb think`: the advisor."""

import sys

import click

from second_brain import inputs
from second_brain.cli.common import json_option, open_memory, report
from second_brain.text import decode


@click.command()
@click.argument("words", metavar="REQUEST", nargs=-1, required=True)
@json_option
def think(words: tuple[str, ...], as_json: bool) -> None:
    """Get the deep model's brief on a request: its intent, what memory adds, the risks, and the
    questions worth asking. It is one paid call, under the daily cap. `-` reads stdin.

    Example: sb think "Move sessions from Postgres to Redis"
    """
    from second_brain.context import advisor

    request = decode(inputs.read_stdin()) if words == ("-",) else " ".join(words)
    with open_memory() as memory:
        if sys.stderr.isatty():
            print("Asking the deep model, which can take a minute.", file=sys.stderr)
        brief = advisor.think(memory, request)
    report(as_json, brief, advisor.describe(brief))
