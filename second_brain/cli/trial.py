"""`sb trial`: your own sessions, with memory and without."""

from typing import TYPE_CHECKING

import click

from second_brain.cli.common import (
    Amount,
    json_option,
    open_memory,
    progress,
    report,
    require_person,
)

if TYPE_CHECKING:
    from second_brain.evals.trials import Side, Trial
    from second_brain.memory import Memory


@click.group()
def trial() -> None:
    """Withhold memory from half of this project's new sessions, and let its tests compare them.

    Example: sb trial start --test "pytest -q"
    """


@trial.command()
@click.argument("name", default="")
@click.option(
    "--test",
    default="",
    metavar="COMMAND",
    help="The tests that decide, run at the root. By default, the runbook's.",
)
@click.option(
    "--timeout",
    type=Amount(),
    default=600,
    metavar="SECONDS",
    help="How long one run of the tests may take.",
)
@json_option
def start(name: str, test: str, timeout: float, as_json: bool) -> None:
    """Start a trial. The tests run once now, and then in the background for each session.

    Example: sb trial start spring --test "pytest -q"
    """
    from second_brain.evals import trial

    with open_memory() as memory, progress("Running the tests"):
        require_person(memory)
        started, ran = trial.start(memory, name, test, timeout)
    lines = [
        f"Started {started.name}. `{started.command}` will decide each session.",
        "About half of the new sessions in this project get no memory, until `sb trial end`.",
    ]
    if ran.exit_code:
        lines += ["", "The tests fail now. If that is not the code's fault, end the trial:"]
        lines.append(ran.tail(10))
    found = {"trial": started.name, "test": started.command, "passes": not ran.exit_code}
    report(as_json, found, "\n".join(lines))


@trial.command()
@json_option
def end(as_json: bool) -> None:
    """Give every session memory again, wait for the last tests, and report.

    Example: sb trial end
    """
    from second_brain.evals import trial

    with open_memory() as memory:
        require_person(memory)
        with progress("Running the last tests"):
            ended = trial.end(memory)
        _report(memory, ended, as_json)


@trial.command("report")
@click.argument("name", default="")
@json_option
def show(name: str, as_json: bool) -> None:
    """Compare sessions with memory and without, in the latest trial or the one named.

    Example: sb trial report
    """
    from second_brain.evals import trial

    with open_memory() as memory:
        _report(memory, trial.find(memory, name), as_json)


def _report(memory: "Memory", which: "Trial", as_json: bool) -> None:
    from second_brain.evals import trial_report

    found = trial_report.gather(memory, which)
    report(as_json, found, trial_report.describe(found))


@trial.command(hidden=True)
@click.argument("side", type=click.Choice(["before", "after"]))
@click.argument("session")
def verify(side: "Side", session: str) -> None:
    """For the hooks: take a snapshot of a session's checkout, and run the tests that are due.

    Example: sb trial verify after SESSION
    """
    from second_brain.evals import trial

    with open_memory(anywhere=True) as memory:
        trial.verify(memory, session, side)
