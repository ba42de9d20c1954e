"""What the guards would do, and what they did."""

from pathlib import Path

import click

from second_brain.cli.common import json_option, open_memory, report
from second_brain.guards import audit as log
from second_brain.guards import calls
from second_brain.guards.verdicts import GuardContext


@click.group()
def guard() -> None:
    """Check what the guards would do with a command.

    Example: sb guard explain "git push --force"
    """


@guard.command(context_settings={"ignore_unknown_options": True})
@click.argument("words", metavar="COMMAND", nargs=-1, required=True)
@click.option("--powershell", is_flag=True, help="Read it as PowerShell.")
@json_option
def explain(words: tuple[str, ...], powershell: bool, as_json: bool) -> None:
    """Say what would happen to a command here, and why. It is not run.

    Example: sb guard explain "git reset --hard"
    """
    why = "no rule is against it."
    with open_memory() as memory:
        scene = GuardContext(memory.settings, memory.root or Path.cwd(), str(Path.cwd()))
    try:
        found = calls.judge(
            "PowerShell" if powershell else "Bash", {"command": " ".join(words)}, scene
        ).verdicts
    except ValueError:
        found, why = [], "it cannot be parsed, and what cannot be is let through."
    data = {
        "decision": found[0].decision if found else "pass",
        "verdicts": [v._asdict() for v in found],
    }
    lines = [f"{v.decision} ({v.rule}): {v.reason} Instead: {v.instead}" for v in found]
    report(as_json, data, "\n".join(lines) or f"pass: {why}")


@click.command()
@click.option(
    "--session",
    default="",
    metavar="ID",
    help="By default, this session or the latest with an entry.",
)
@json_option
def audit(session: str, as_json: bool) -> None:
    """Show what the guards stopped, asked about or flagged in a session.

    Example: sb audit
    """
    with open_memory() as memory:
        entries, own = (
            log.entries(memory.settings.home),
            memory.settings.environ.get("CLAUDE_CODE_SESSION_ID"),
        )
        session = session or own or (entries[-1]["session"] if entries else "")
        counts = log.tallies(memory.db, session)
    entries = [entry for entry in entries if entry["session"] == session]
    lines = [f"{e['time']}  {e['decision']:<5} {e['rule']}: {e['subject']}" for e in entries]
    numbers = {name: counts.get(name, 0) for name in ("guarded", "deny", "ask", "flag")}
    text = (
        "\n".join([f"Session {session}: {log.summary(counts)}", *lines])
        if session
        else "No guard has had anything to say."
    )
    report(as_json, {"session": session, "counts": numbers, "entries": entries}, text)
