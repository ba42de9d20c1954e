"""Commands for the guards, and for shortening a command's output as the hook does."""

import shutil
import sys
from pathlib import Path

import click

from second_brain import inputs, shell
from second_brain.cli.common import json_option, open_memory, report, settings
from second_brain.context.compress import saved, shorten
from second_brain.guards import audit as log
from second_brain.guards import calls, counters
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
        context = GuardContext(memory.settings, memory.root or Path.cwd(), str(Path.cwd()))
    try:
        found = calls.judge(
            "PowerShell" if powershell else "Bash", {"command": " ".join(words)}, context
        ).verdicts
    except ValueError:
        found, why = [], "it cannot be parsed, and the guards let such a command through."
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
        entries = log.entries(memory.settings.home)
        own = memory.settings.environ.get("CLAUDE_CODE_SESSION_ID")
        session = session or own or (entries[-1]["session"] if entries else "")
        counts = counters.tallies(memory.db, session)
    entries = [entry for entry in entries if entry["session"] == session]
    lines = [f"{e['time']}  {e['decision']:<5} {e['rule']}: {e['subject']}" for e in entries]
    numbers = {name: counts.get(name, 0) for name in ("guarded", "deny", "ask", "flag")}
    text = (
        "\n".join([f"Session {session}: {counters.summary(counts)}", *lines])
        if session
        else "No guard has had anything to say."
    )
    report(as_json, {"session": session, "counts": numbers, "entries": entries}, text)


@click.command("compress")
@click.option("--command", "line", required=True, help="The command that printed the input.")
def compress(line: str) -> None:
    """Shorten a command's long output, from stdin to stdout. Failures and summaries are kept.

    Example: sb compress --command "pytest -v" < test.log
    """
    data = sys.stdin.buffer.read(inputs.MAX_MESSAGE_BYTES + 1)
    if len(data) > inputs.MAX_MESSAGE_BYTES:
        # A filter must lose nothing, so what is too large to shorten passes through.
        sys.stdout.buffer.write(data)
        shutil.copyfileobj(sys.stdin.buffer, sys.stdout.buffer)
        sys.stdout.buffer.flush()
        return
    output = data.decode("utf-8", errors="surrogateescape")
    if shortened := shorten.compress(shell.commands(line), shell.is_filtered(line), output):
        try:
            path = saved.keep(settings().home, output)
        except OSError as error:
            print(f"sb: warning: not shortened, as no copy could be kept: {error}", file=sys.stderr)
        else:
            data = f"{saved.reply(shortened, path)}\n".encode("utf-8", errors="surrogateescape")
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()
