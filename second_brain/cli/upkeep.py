"""Commands for the worker, the inbox and keeping the store in order."""

import json
import os
import re
import sys
from pathlib import Path

import click

from second_brain import deadline, log
from second_brain.cli.common import (
    actor,
    json_option,
    open_memory,
    progress,
    report,
    require_person,
    settings,
    source,
    text_argument,
    text_of,
    warn,
)
from second_brain.errors import UserError
from second_brain.learning import pipeline
from second_brain.learning.dreams import review as dreaming
from second_brain.memory import Memory
from second_brain.notes import inbox, overview
from second_brain.notes import lint as linter
from second_brain.notes import purge as purging
from second_brain.records import title_for
from second_brain.sharing import history
from second_brain.store.state import transaction
from second_brain.text import count, decode
from second_brain.worker import drain as worker
from second_brain.worker import on_request

# One word with a slash or an extension. A URL is text, and so is a sentence with no spaces.
LIKE_A_FILE = re.compile(r"(?a)(?!\w+://)(?:[!-~]*[/\\][!-~]*|[!-~]+\.[a-zA-Z]\w{0,3})")


@click.command()
@click.option("--background", is_flag=True, hidden=True)
@click.option("--stage", hidden=True)
@json_option
def drain(background: bool, stage: str | None, as_json: bool) -> None:
    """Do the background work now: archive sessions, learn from them, tidy and index.

    Example: sb drain
    """
    if stage:  # The offline step of learning, which `pipeline.run_offline` starts.
        order = json.loads(stage)
        with Memory(settings(), clock=lambda: float(order["now"])) as memory:
            if "import" in order:
                click.echo(json.dumps(history.commit(memory)))
            else:
                pipeline.save_answers(memory, order["session"], order["dream"])
        return
    if sys.platform != "win32":
        os.nice(5)
    with open_memory(anywhere=True) as memory, progress("Embedding") as show:
        if background:
            late = TimeoutError("the worker was stopped at its deadline")
            home = memory.settings.home
            deadline.die_after(2 * worker.SHIFT_SECONDS, lambda: log.error(home, "worker", late))
        shift = worker.Worker(memory, background=background, progress=show)
        shift.drain()
    warn(shift.failed)
    text = f"Read {count(shift.turns, 'new turn')} and embedded {count(shift.vectors, 'passage')}."
    report(as_json, {"turns": shift.turns, "embedded": shift.vectors, "failed": shift.failed}, text)


@click.command()
@json_option
def maintain(as_json: bool) -> None:
    """Tidy this project now: empty the inbox, and propose merges and fixes as a dream.

    Example: sb maintain
    """
    with open_memory() as memory, progress("Maintaining"):
        done = on_request.maintain(memory)
    warn(done.failed)
    waiting = (
        f"Waiting for review: {', '.join(done.dreams)}; see `sb dream review`."
        if done.dreams
        else "Nothing waits for review."
    )
    text = (
        f"Drained {count(done.inbox, 'inbox item')}; lint found {count(done.problems, 'problem')}."
    )
    report(as_json, done._asdict(), f"{text}\n{waiting}")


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
@click.option("--fix", is_flag=True, help="Offer what can be mended as a dream.")
@json_option
def lint(fix: bool, as_json: bool) -> None:
    """List dead links, orphans, broken relations, duplicates, bad headers and unreadable pages.

    Example: sb lint --fix
    """
    with open_memory() as memory:
        findings = linter.lint(memory)
        dream = dreaming.offer_fixes(memory, findings) if fix else ""
    problems = [
        {"kind": f.kind, "path": f.path, "detail": f.detail, "fixable": bool(f.fix)}
        for f in findings
    ]
    text = linter.describe([each._replace(fix=None) for each in findings] if fix else findings)
    offer = f"\nThe fixes wait in a dream: `sb dream show {dream}`." if dream else ""
    if fix and findings and not dream:
        offer = "\nThere is no new fix to offer; these need your own edit."
    report(as_json, {"problems": problems, "dream": dream}, text + offer)


@click.command()
@json_option
def review(as_json: bool) -> None:
    """Show blockers, stale projects and waiting dreams, across all projects. It changes nothing.

    Example: sb review
    """
    with open_memory(anywhere=True) as memory:
        projects = overview.gather(memory)
    report(as_json, {"projects": projects}, overview.describe(projects))


@click.command()
@click.argument("words", metavar="[TEXT_OR_FILE]", nargs=-1)
@click.option("--list", "listing", is_flag=True, help="Show what is in the inbox.")
@click.option("--discard", default="", metavar="ID", help="Remove an item from the inbox.")
@json_option
def capture(words: tuple[str, ...], listing: bool, discard: str, as_json: bool) -> None:
    """Put loose material in the inbox, for `sb maintain` to make pages of. Use - for stdin.

    Example: sb capture meeting-notes.txt
    """
    if len([given for given in (words, listing, discard) if given]) > 1:
        raise click.UsageError("Give only one of text, --list and --discard.")
    with open_memory() as memory:
        if discard:
            inbox.close(memory, item := inbox.get(memory, discard), "discarded")
            said = f"Discarded {item.id}; `sb show {item.id}` can still read it."
            report(as_json, {"id": item.id, "status": "discarded"}, said)
        elif words:
            items = _add_to_inbox(memory, words)
            ids = ", ".join(item.id for item in items)
            them = "a page of it" if len(items) == 1 else "pages of them"
            data = items[0]._asdict() | {"ids": [item.id for item in items]}
            report(as_json, data, f"Captured as {ids}; `sb maintain` makes {them}.")
        else:
            items = inbox.waiting(memory)
            lines = [
                f"{item.id:<10} {item.time[:10]}  {title_for(item.text)} "
                f"({count(len(item.text), 'character')})"
                for item in items
            ]
            report(
                as_json,
                {"items": [item._asdict() for item in items]},
                "\n".join(lines) or "The inbox is empty.",
            )


def _add_to_inbox(memory: Memory, words: tuple[str, ...]) -> list[inbox.Item]:
    """Add each file, or else the words as text. A mistyped file name is an error, not a note."""
    who = actor(memory)
    if not all(os.path.exists(word) or LIKE_A_FILE.fullmatch(word) for word in words):
        return [inbox.add(memory, text_of(words), who, source(), is_typed=words != ("-",))]
    texts = {path: _read(path) for path in map(Path, words)}
    with transaction(memory.db):
        return [
            inbox.add(memory, text, who, f"{source()} of {path.name}", is_typed=False)
            for path, text in texts.items()
        ]


def _read(path: Path) -> str:
    if os.path.isdir(path):
        raise UserError(
            f"{path} is a folder; name its files, or index it in place with `sb track`."
        )
    try:
        with path.open("rb") as file:
            text = decode(file.read(8 * inbox.MAX_CHARS))
    except OSError as error:
        raise UserError(
            f"{path} cannot be read ({error.strerror}); check the name, or use - for stdin."
        ) from None
    if "\0" in text or text.startswith("%PDF-"):
        raise UserError(f"{path} is not text; convert it first.")
    return text


@click.command()
@text_argument
@click.option("--yes", is_flag=True, help="Erase. Without this, it only counts the places.")
@json_option
def purge(words: tuple[str, ...], yes: bool, as_json: bool) -> None:
    """Erase a string from everything stored, in any letter case. This cannot be undone.

    Example: sb purge "hunter2-staging" --yes
    """
    with open_memory(anywhere=True) as memory:
        require_person(memory)
        done = purging.purge(memory, text_of(words), dry_run=not yes)
    where = f"{count(done.files, 'file')}, {count(done.renamed, 'file name')} and "
    where += count(done.database_values, "database value")
    if not yes and not any(done):
        raise UserError(
            "That text is nowhere in what is stored. With --yes, conversations that have not been "
            "read yet are checked too."
        )
    if not yes:
        stays = "".join(f"\nIt would stay in {place}." for place in done.left)
        raise UserError(
            f"It is in {where}. Nothing was changed; add --yes to destroy it for good.{stays}"
        )
    left = "".join(f"\nStill in {place}, which is yours to change." for place in done.left)
    report(
        as_json,
        done._asdict(),
        f"Purged from {where}.{left}\nNot searched: Claude Code's own transcripts, the history of "
        "your repositories, and skills that release 0.11.0 or earlier distilled outside them.",
    )
