"""Commands for dreams, the worker and the index."""

import os
import sys
from typing import Any

import click

from second_brain import log, processes
from second_brain.cli.shared import json_option, open_memory, progress, report, require_person
from second_brain.dream import diff, review, worker
from second_brain.knowledge import describe
from second_brain.knowledge import lint as linter
from second_brain.store import dreams
from second_brain.store.dreams import Dream
from second_brain.text import count, timestamp

dream_argument = click.argument("dream_id", metavar="ID")


def as_data(found: Dream) -> dict[str, Any]:
    changes = [
        {"action": c.action, "target": c.target, **c.record._asdict()} for c in found.changes
    ]
    return {**found._asdict(), "time": timestamp(found.time), "changes": changes}


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def dream(context: click.Context, as_json: bool) -> None:
    """Review what was learned. A dream is a set of changes that waits for you.

    Example: sb dream list
    """
    if context.invoked_subcommand is None:
        context.invoke(list_dreams, as_json=as_json)


@dream.command("list")
@click.option("--all", "everything", is_flag=True, help="Every project's, however old.")
@json_option
def list_dreams(everything: bool, as_json: bool) -> None:
    """List this project's dreams: all that are pending, and the latest of the others.

    Example: sb dream list --json
    """
    with open_memory() as memory:
        found = review.listing(memory, everything=everything)
    report(as_json, {"dreams": list(map(as_data, found))}, diff.table(found))


@dream.command("show")
@dream_argument
@json_option
def show_dream(dream_id: str, as_json: bool) -> None:
    """Show a dream as a diff, with each change's quote and source.

    Example: sb dream show d3
    """
    with open_memory() as memory:
        found = dreams.get(memory.db, dream_id)
    colours = {"+": "green", "-": "red", "@": "cyan"}
    if as_json:
        report(as_json, as_data(found), "")
        return
    for line in diff.render(found).split("\n"):
        click.secho(line, fg=colours.get(line[:1]))


@dream.command()
@dream_argument
@json_option
def accept(dream_id: str, as_json: bool) -> None:
    """Apply a dream's changes as your own.

    Example: sb dream accept d3
    """
    with open_memory() as memory:
        require_person(memory)
        outcome = review.accept(memory, dream_id)
    data = {
        "id": dream_id,
        "status": "accepted",
        "operation": outcome.operation,
        "ids": outcome.ids,
    }
    report(as_json, data, describe.outcome(outcome, "Accepted"))


@dream.command()
@dream_argument
@json_option
def discard(dream_id: str, as_json: bool) -> None:
    """Turn a dream down. It can still be accepted later.

    Example: sb dream discard d3
    """
    with open_memory() as memory:
        found = review.discard(memory, dream_id)
    report(as_json, as_data(found), diff.table([found]))


@dream.command()
@click.option("--background", is_flag=True, help="Return at once, and let the worker do it.")
@json_option
def create(background: bool, as_json: bool) -> None:
    """Learn now from this project's conversations that are still unread.

    Example: sb dream create
    """
    with open_memory() as memory:
        found = review.create(memory, background=background)
    report(as_json, as_data(found), diff.render(found))


@dream.command()
@dream_argument
@json_option
def cancel(dream_id: str, as_json: bool) -> None:
    """Stop a dream that is running.

    Example: sb dream cancel d3
    """
    with open_memory() as memory:
        found = review.cancel(memory, dream_id)
    report(as_json, as_data(found), diff.table([found]))


@click.command()
@click.option("--background", is_flag=True, hidden=True)
@json_option
def drain(background: bool, as_json: bool) -> None:
    """Do all queued work now: archive, learn, index and embed. Hooks start this by themselves.

    Example: sb drain
    """
    with open_memory(anywhere=True) as memory, progress("Embedding") as show:
        if background:
            late = TimeoutError("the worker was stopped at its deadline")
            home = memory.settings.home
            processes.die_after(2 * worker.SHIFT_SECONDS, lambda: log.error(home, "worker", late))
            if sys.platform != "win32":
                os.nice(5)
        shift = worker.Worker(memory, background=background, progress=show)
        shift.drain()
    for task, cause in shift.failed.items():
        print(f"sb: warning: {task}: {cause}", file=sys.stderr)
    text = f"Read {count(shift.turns, 'new turn')} and embedded {count(shift.vectors, 'passage')}."
    report(as_json, {"turns": shift.turns, "embedded": shift.vectors, "failed": shift.failed}, text)


@click.command()
@click.option("--rebuild", is_flag=True, help="Throw the index away first, vectors included.")
@json_option
def reindex(rebuild: bool, as_json: bool) -> None:
    """Bring the index up to date, and return when all vectors are there.

    Example: sb reindex
    """
    with open_memory(anywhere=True) as memory, progress("Indexing") as show:
        if rebuild:
            for indexed in memory.indexes:
                indexed.discard()
        changed = memory.scan() + (memory.conversations.scan() or 0)
        embedded = memory.embed_all(show, memory.indexes)
    text = f"Indexed {count(changed, 'changed file')} and embedded {count(embedded, 'passage')}."
    report(as_json, {"changed": changed, "embedded": embedded}, text)


@click.command()
@json_option
def lint(as_json: bool) -> None:
    """List unreadable pages, bad headers and dead links. It changes nothing.

    Example: sb lint
    """
    with open_memory(anywhere=True) as memory:
        findings = linter.lint(memory)
    report(as_json, {"problems": [each._asdict() for each in findings]}, linter.describe(findings))
