"""`sb code`: the code map."""

from collections.abc import Callable

import click

from second_brain.cli.groups import Commands
from second_brain.cli.shared import json_option, open_memory, progress, report
from second_brain.code.codemap import CodeMap
from second_brain.memory import Memory
from second_brain.repository import answers, wording
from second_brain.repository.answers import Answer
from second_brain.text import clean

LARGE_FILES = 1000
MODULES = {
    "routes": ("routes",),
    "runbook": ("runbook", "verify"),
    "brain": ("rules", "atlas", "export", "drift", "diff", "validate", "providers"),
}
task_argument = click.argument("words", metavar="TASK", nargs=-1, required=True)
limit_option = click.option(
    "-k", "limit", type=click.IntRange(1, 10**6), default=30, help="How many to show, as text."
)


def ask(question: Callable[[Memory, CodeMap], Answer]) -> Answer:
    with open_memory() as memory, progress("Mapping the code") as advance:
        return memory.code.ask(lambda mapped: question(memory, mapped), advance)


@click.group(cls=Commands, modules=MODULES)
def code() -> None:
    """Ask about this repository's code. Each command brings the map up to date first.

    Example: sb code callers Queue.deliver
    """


@code.command()
@click.option("--rebuild", is_flag=True, help="Start from nothing.")
@json_option
def index(rebuild: bool, as_json: bool) -> None:
    """Build the map, or bring it up to date, and say what it left out.

    Example: sb code index
    """
    from second_brain.repository import briefing

    def build(memory: Memory, mapped: CodeMap) -> Answer:
        if not briefing.brief(memory):  # Later, the worker keeps it current.
            briefing.save(mapped)
        return mapped.remembered("compiled", lambda: _compile(memory, mapped)) | answers.status(
            mapped
        )

    if rebuild:
        with open_memory() as memory:
            memory.code.discard()
    found = ask(build)
    report(as_json, found, wording.status(found))


def _compile(memory: Memory, mapped: CodeMap) -> Answer:
    """After a few edits to a large repository, that takes longer than the map, and can wait."""
    settings, files = memory.settings, len(mapped.files)
    has_worker = settings.brain_os and settings.auto_codemap
    if has_worker and files > LARGE_FILES and mapped.changed < files / 10:
        from second_brain.store import checkouts

        checkouts.want(memory.db, clean(str(mapped.root)), memory.project)
    else:
        from second_brain.brain import compiler

        compiler.current(mapped, compiler.READ_AS_STORED)
    return {}


@code.command()
@json_option
def status(as_json: bool) -> None:
    """Show what the map holds and left out, and count records by layer, method and status.

    Example: sb code status --json
    """
    from second_brain.repository import knowing

    found = ask(
        lambda memory, code: answers.status(code) | knowing.counts(knowing.brain(memory, code))
    )
    report(as_json, found, "\n".join([wording.status(found), *knowing.describe_counts(found)]))


@code.command("map")
@click.argument("words", metavar="[TASK]", nargs=-1)
@click.option("--budget", type=click.IntRange(50), default=1000, metavar="TOKENS", help="Its size.")
@json_option
def overview(words: tuple[str, ...], budget: int, as_json: bool) -> None:
    """List the files and symbols that the rest relies on, or those around a task.

    Example: sb code map "session cookies" --budget 500
    """
    from second_brain.code.overview import describe

    found = ask(lambda memory, mapped: answers.overview(mapped, " ".join(words), budget))
    report(as_json, found, describe(found))


@code.command()
@click.argument("text", metavar="NAME")
@limit_option
@json_option
def find(text: str, limit: int, as_json: bool) -> None:
    """Find symbols by name, or by part of one.

    Example: sb code find parse_header
    """
    found = ask(lambda memory, mapped: answers.find(mapped, text, limit))
    report(as_json, found, wording.symbols(found))


@code.command()
@click.argument("symbol")
@click.option("--source", is_flag=True, help="Add its source.")
@limit_option
@json_option
def explain(symbol: str, source: bool, limit: int, as_json: bool) -> None:
    """Show a symbol's signature, callers, callees, history and notes.

    Example: sb code explain src/queue.ts#Queue.deliver --source
    """
    found = ask(lambda memory, mapped: answers.explain(memory, mapped, symbol, source=source))
    report(as_json, found, wording.explanation(found, limit))


@code.command()
@click.argument("path")
@json_option
def outline(path: str, as_json: bool) -> None:
    """List what a file defines, with lines and signatures.

    Example: sb code outline src/queue.ts
    """
    found = ask(lambda memory, mapped: answers.outline(mapped, path))
    report(as_json, found, wording.outline(found))


@code.command()
@click.argument("symbol")
@limit_option
@json_option
def callers(symbol: str, limit: int, as_json: bool) -> None:
    """List the calls of `name`, `Class.name` or `path#name`. Uncertain ones are listed apart.

    Example: sb code callers Queue.deliver
    """
    found = ask(lambda memory, mapped: answers.callers(mapped, symbol))
    report(as_json, found, wording.callers(found, limit))


@code.command()
@click.argument("target", metavar="PATH_OR_SYMBOL")
@click.option("--depth", type=click.IntRange(1, 6), default=1, help="Steps of callers to follow.")
@limit_option
@json_option
def neighbors(target: str, depth: int, limit: int, as_json: bool) -> None:
    """Show the blast radius: callers, importers, tests, and files that change together.

    Example: sb code neighbors src/queue.ts
    """
    found = ask(lambda memory, mapped: answers.neighbors(mapped, target, depth))
    report(as_json, found, wording.neighbors(found, limit))


@code.command("pack")
@task_argument
@click.option("-k", "limit", type=click.IntRange(1, 1000), default=10, help="How many files.")
@click.option("--budget", type=click.IntRange(50), default=1500, metavar="TOKENS", help="Its size.")
@click.option("--extracted-only", is_flag=True, help="Beside the files, only parsed facts.")
@json_option
def context_pack(
    words: tuple[str, ...], limit: int, budget: int, extracted_only: bool, as_json: bool
) -> None:
    """Gather what a task needs: its files, anchors, blast radius, contracts and precedent.

    Example: sb code pack "retry failed deliveries"
    """
    from second_brain.repository import pack

    task = " ".join(words)
    found = ask(
        lambda memory, mapped: pack.build(
            memory, mapped, task, limit, budget, extracted=extracted_only
        )
    )
    report(as_json, found, pack.describe(found))
