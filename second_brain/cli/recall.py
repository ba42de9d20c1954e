"""Commands for past conversations, tracked docs, the graph, and seeing why."""

from pathlib import Path

import click

from second_brain.cli.common import actor, json_option, open_memory, progress, report, source, warn
from second_brain.cli.notes import text_argument, text_of, written
from second_brain.context import recall as episodes
from second_brain.context import why as reasons
from second_brain.notes import graph
from second_brain.notes import track as docs
from second_brain.sharing import history
from second_brain.sharing import transcripts as importing
from second_brain.sharing.instructions import proposal
from second_brain.text import count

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


@click.group("import")
def import_group() -> None:
    """Import past conversations, or the rule files of your coding tools.

    Example: sb import transcripts
    """


@import_group.command()
@json_option
def host(as_json: bool) -> None:
    """Propose your coding tools' rule files as notes, in one dream. The files are not changed.

    It reads CLAUDE.md and its imports, .claude/rules, AGENTS.md, .cursorrules, .cursor/rules,
    Copilot's instructions and Claude Code's auto-memory. Run again, it proposes only what changed.

    Example: sb import host
    """
    with open_memory() as memory:
        done = proposal.run(memory)
    report(as_json, done._asdict(), proposal.describe(done))


@import_group.command()
@click.argument("path", required=False, type=click.Path(path_type=Path))
@click.option("--no-model", is_flag=True, help="Send nothing to a model, even if one is set up.")
@json_option
def transcripts(path: Path | None, no_model: bool, as_json: bool) -> None:
    """Archive Claude Code's existing history, or the transcripts in PATH, and learn from it.

    All that is learned is one operation, which `sb undo` can take back. A model reads the newest
    sessions, as far as today's cap allows. It can be stopped and run again.

    Example: sb import transcripts
    """
    with open_memory(anywhere=True) as memory, progress("Importing") as show:
        done = importing.run(memory, path, show, use_model=not no_model)
    warn({f"skipped {file}": cause for file, cause in done.skipped.items()})
    news = f"{count(done.turns, 'new turn')} of {count(done.sessions, 'session')}"
    lines = [f"Imported {news}, from {count(done.files, 'file')}.", *history.describe(done.learned)]
    report(as_json, done._asdict() | {"learned": done.learned._asdict()}, "\n".join(lines))


@click.command()
@click.argument("patterns", metavar="[PATH_OR_GLOB]", nargs=-1)
@click.option("--remove", is_flag=True, help="Stop tracking them.")
@json_option
def track(patterns: tuple[str, ...], remove: bool, as_json: bool) -> None:
    """Make this project's docs searchable without copying them. Alone, it lists them.

    Example: sb track docs "**/README.md"
    """
    with open_memory() as memory:
        if patterns:
            (docs.remove if remove else docs.add)(memory, list(patterns), Path.cwd())
        found = docs.listing(memory)
    lines = [f"{pattern}: {count(files, 'file')}" for pattern, files in found.items()]
    data = [{"pattern": pattern, "files": files} for pattern, files in found.items()]
    report(as_json, {"tracked": data}, "\n".join(lines) or "Nothing is tracked in this project.")


@click.command()
@click.argument("page", metavar="FROM")
@click.argument("kind", metavar="TYPE")
@click.argument("target", metavar="TO")
@click.option("--from", "start", default="", metavar="DATE", help="When it began to hold.")
@click.option(
    "--until", "end", default="", metavar="DATE", help="When it ceased. This ends an open one."
)
@json_option
def relate(page: str, kind: str, target: str, start: str, end: str, as_json: bool) -> None:
    """Write a typed relation between two pages. With `supersedes`, TO gives way to FROM.

    Example: sb relate notes/api depends_on notes/redis --from 2026-01-10
    """
    with open_memory() as memory:
        outcome = graph.relate(
            memory, page, kind, target, actor(memory), source(), start=start, end=end
        )
    written(outcome, as_json, "Related")


@click.command()
@click.argument("page", metavar="ID")
@click.option("--depth", type=click.IntRange(1, 5), default=1, help="How many steps to walk.")
@click.option("--type", "kind", default="", help="Only this relation, or link.")
@click.option("--as-of", default="", metavar="DATE", help="What held at the end of that day.")
@click.option("--recorded", is_flag=True, help="With --as-of, use only what was recorded by then.")
@json_option
def neighbors(page: str, depth: int, kind: str, as_of: str, recorded: bool, as_json: bool) -> None:
    """List the links and relations to and from a page.

    Example: sb neighbors notes/api --depth 2 --as-of 2026-03-01
    """
    with open_memory() as memory:
        edges = graph.neighbors(memory, page, depth, as_of=as_of, recorded=recorded, kind=kind)
    report(as_json, {"edges": [edge._asdict() for edge in edges]}, graph.describe(edges))
