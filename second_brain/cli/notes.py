"""Commands that write notes, and show their links and history.

A command imports for itself what only it needs and is slow to load, such as YAML.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from second_brain.cli.common import (
    actor,
    json_option,
    open_memory,
    page_ids,
    report,
    require_person,
    source,
    text_argument,
    text_of,
)
from second_brain.errors import UserError
from second_brain.memory import Outcome
from second_brain.notes import disputes, editing, render, task_state, write
from second_brain.notes import track as docs
from second_brain.records import KINDS, SEVERITIES
from second_brain.store.markdown import hot
from second_brain.text import count, timestamp


def _report_write(
    outcome: Outcome, as_json: bool, done: str, hot_file: str = "", copies: Sequence[str] = ()
) -> None:
    record = outcome.ids[0] if outcome.ids else f"{outcome.dream}.1"
    if outcome.dream:
        path, status = "", "held"
    else:
        path = hot_file if record.startswith("hot:") else f"{record}.md"
        status = "applied" if outcome.operation else "unchanged"
    data = {"id": record, "path": path, "status": status, "operation": outcome.operation}
    more = {"dream": outcome.dream, "moved": outcome.moved, "replaced": outcome.replaced}
    text = render.outcome(outcome, done)
    if copies:
        more["copies"] = tuple(copies)
        text += f"\nStill current, with the same text: {', '.join(copies)}."
    report(as_json, data | more, text)


@click.command()
@text_argument
@click.option("--title", default="", help="By default, the first words.")
@click.option(
    "--kind", type=click.Choice(KINDS), help="By default note, or rule with --on-command."
)
@click.option("--about", multiple=True, metavar="PATH[#SYMBOL]", help="Code that it concerns.")
@click.option("--on-command", multiple=True, metavar="PREFIX", help="A command that it concerns.")
@click.option("--on-error", multiple=True, metavar="LINE", help="An error that it explains.")
@click.option("--severity", type=click.Choice(SEVERITIES), help="A critical one always comes up.")
@click.option("--supersedes", default="", metavar="ID", help="The note that it replaces.")
@click.option("--global", "everywhere", is_flag=True, help="For every project, not only this one.")
@json_option
def remember(
    words: tuple[str, ...],
    title: str,
    kind: str | None,
    about: tuple[str, ...],
    on_command: tuple[str, ...],
    on_error: tuple[str, ...],
    severity: str | None,
    supersedes: str,
    everywhere: bool,
    as_json: bool,
) -> None:
    """Write a wiki page. It is given to prompts that it fits. TEXT may be - for stdin.

    Example: sb remember "Staging listens on port 5433." --about deploy/staging.yml
    """
    if not kind and severity:
        kind = "failure"
    elif not kind:
        kind = "rule" if on_command else "note"
    with open_memory() as memory:
        outcome = write.remember(
            memory,
            text_of(words),
            actor(memory),
            source(),
            title=title,
            kind=kind,
            about=[
                *about,
                *(f"command:{c}" for c in on_command),
                *(f"error:{e}" for e in on_error),
            ],
            severity=severity or "",
            supersedes=supersedes,
            everywhere=everywhere,
        )
    _report_write(outcome, as_json, "Remembered")


@click.command()
@text_argument
@click.option("--user", is_flag=True, help="To USER.md, for every project.")
@click.option(
    "--section",
    type=click.Choice([name.lower() for name in hot.SECTIONS], case_sensitive=False),
    help="Where in PROJECT.md. By default, conventions.",
)
@json_option
def pin(words: tuple[str, ...], user: bool, section: str | None, as_json: bool) -> None:
    """Add an item to the hot tier, which every session is given.

    Example: sb pin "Use pnpm, never npm."
    """
    with open_memory() as memory:
        outcome = write.pin(
            memory, text_of(words), actor(memory), source(), user=user, section=section or ""
        )
    _report_write(outcome, as_json, "Pinned", hot.path_of("" if user else memory.project))


@click.command()
@click.argument("record", metavar="ID", shell_complete=page_ids)
@click.option("--said", is_flag=True, help="ID is a sentence from a past conversation.")
@json_option
def forget(record: str, said: bool, as_json: bool) -> None:
    """Archive a page or a hot-tier item, or stop quoting a sentence. Nothing is deleted.

    Example: sb forget notes/old-deploy-steps
    """
    if said:
        _forget_sentence(record, as_json)
        return
    with open_memory() as memory:
        outcome = write.forget(memory, record, actor(memory), source())
        is_page = outcome.ids and not record.startswith("hot:")
        copies = write.copies_of(memory, outcome.ids[0]) if is_page else []
    _report_write(outcome, as_json, "Archived", copies=copies)


def _forget_sentence(sentence: str, as_json: bool) -> None:
    with open_memory() as memory:
        require_person(memory)
        operation = editing.forget_sentence(memory, sentence, source()).operation
    done = f"No session will be given that sentence again (undo with `sb undo {operation}`)."
    report(as_json, {"status": "applied", "operation": operation}, done)


@click.command()
@click.argument("record", metavar="ID", shell_complete=page_ids)
@click.option("--about", multiple=True, metavar="PATH[#SYMBOL]", help="What it concerns now.")
@json_option
def confirm(record: str, about: tuple[str, ...], as_json: bool) -> None:
    """Say that a page marked stale is still true of the code as it is now.

    Example: sb confirm shop-02b46b4a/totals-round-half-up
    """
    with open_memory() as memory:
        outcome = write.confirm(memory, record, actor(memory), about)
    _report_write(outcome, as_json, "Confirmed")


@click.command()
@click.argument("records", metavar="ID...", nargs=-1, required=True, shell_complete=page_ids)
@json_option
def accept(records: tuple[str, ...], as_json: bool) -> None:
    """Trust clipped web pages, so that sessions may be given them.

    Example: sb accept "Clippings/Tuning Postgres"
    """
    with open_memory() as memory:
        require_person(memory)
        outcome = write.accept(memory, records)
    _report_write(outcome, as_json, "Accepted")


@click.command()
@click.argument("target")
@click.argument("words", metavar="REASON", nargs=-1, required=True)
@click.option("--overrule", is_flag=True, help="Stop giving it to Claude. Only a person can.")
@json_option
def dispute(target: str, words: tuple[str, ...], overrule: bool, as_json: bool) -> None:
    """Object to a page, a fact about the code, or path#symbol. Claude is shown both sides.

    Example: sb dispute "command:make test" "It skips the database tests."
    """
    with open_memory() as memory:
        if overrule:
            require_person(memory)
        who = "person" if overrule else actor(memory)
        outcome = disputes.dispute(memory, target, text_of(words), who, source(), overrule=overrule)
    _report_write(outcome, as_json, "Overruled" if overrule else "Disputed")


@click.command()
@click.option("-n", "limit", type=click.IntRange(1, 10**9), default=20, help="How many to list.")
@json_option
def log(limit: int, as_json: bool) -> None:
    """List the latest operations, newest first.

    Example: sb log -n 5
    """
    with open_memory() as memory:
        operations = memory.journal.latest(limit)
    lines = [
        f"{op.id:<6} {timestamp(op.time)}  {op.actor:<6}  {op.summary}"
        + (" (undone)" if op.undone_by else "")
        for op in operations
    ]
    data = [{**op._asdict(), "time": timestamp(op.time)} for op in operations]
    report(as_json, {"operations": data}, "\n".join(lines) or "Nothing has been written yet.")


@click.command()
@click.argument("operation", default="")
@json_option
def undo(operation: str, as_json: bool) -> None:
    """Take an operation back: by default, your own latest. Later hand edits are kept.

    Example: sb undo op12
    """
    with open_memory() as memory:
        require_person(memory)
        undone, by = memory.undo(operation)
        not_found = memory.journal.not_found(by)
    data = {"undone": undone.id, "operation": by.id, "not_found": not_found}
    report(as_json, data, render.undone(undone, by, not_found))


@click.command()
@click.argument("patterns", metavar="[PATH_OR_GLOB]", nargs=-1)
@click.option("--remove", is_flag=True, help="Stop tracking them.")
@json_option
def track(patterns: tuple[str, ...], remove: bool, as_json: bool) -> None:
    """Make this project's docs searchable without copying them. Alone, it lists them.

    Example: sb track docs "**/README.md"
    """
    with open_memory() as memory:
        if patterns and remove:
            docs.remove(memory, list(patterns), Path.cwd())
        elif patterns:
            docs.add(memory, list(patterns), Path.cwd())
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
    from second_brain.notes import graph

    with open_memory() as memory:
        outcome = graph.relate(
            memory, page, kind, target, actor(memory), source(), start=start, end=end
        )
    _report_write(outcome, as_json, "Related")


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
    from second_brain.notes import graph

    with open_memory() as memory:
        edges = graph.neighbors(memory, page, depth, as_of=as_of, recorded=recorded, kind=kind)
    report(as_json, {"edges": [edge._asdict() for edge in edges]}, graph.describe(edges))


@click.command("task")
@click.option("--set", "task", default="", metavar="TEXT", help="Say what the task is.")
@click.option("--subtask", "subtasks", multiple=True, help="Add a subtask.")
@click.option("--done", multiple=True, help="Tick a subtask or lift a blocker: text or number.")
@click.option("--decision", "decisions", multiple=True, help="Note a decision.")
@click.option("--blocker", "blockers", multiple=True, help="Note a blocker.")
@click.option("--file", "files", multiple=True, help="Add a file in play.")
@click.option("--reset", is_flag=True, help="Empty the state first.")
@json_option
def working_state(as_json: bool, **changes: Any) -> None:
    """Show or change the working state, which a session gets back after compaction.

    From Claude's shell it is that session's, and in a terminal this project's latest.

    Example: sb task --set "Move billing to Stripe" --subtask "Port the webhooks"
    """
    with open_memory() as memory:
        environ = memory.settings.environ
        if memory.settings.in_agents_shell:  # An agent never writes into another session's notes.
            session = environ.get("CLAUDE_CODE_SESSION_ID", "")
        else:
            session = task_state.latest_session(memory)
        if not session and any(changes.values()):
            raise UserError(
                "There is no session to change. Start one in this project, and give Claude a task."
            )
        state = task_state.update(memory, session, **changes)
    report(as_json, task_state.facts(session, state), task_state.describe(state))
