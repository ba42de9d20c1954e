"""`sb code runbook` and `sb code verify`."""

import sys

import click

from second_brain.claims import PURPOSES, Claim
from second_brain.cli.code import ask
from second_brain.cli.common import Amount, json_option, open_memory, report, require_person
from second_brain.code import runbook
from second_brain.text import clean


@click.command("runbook")
@json_option
def commands(as_json: bool) -> None:
    """List how to install, build, test, lint and run this repository, and what has been proven.

    Example: sb code runbook
    """
    found = ask(runbook.read)
    report(as_json, found.to_json(), runbook.describe(found))


@click.command()
@click.argument("names", metavar="[COMMAND]...", nargs=-1)
@click.option(
    "--yes", is_flag=True, help="Run them. They are the repository's code, with your rights."
)
@click.option(
    "--purpose", type=click.Choice(PURPOSES[:-1]), help="Only the commands with this purpose."
)
@click.option(
    "--timeout",
    type=Amount(),
    default=600,
    metavar="SECONDS",
    help="How long each command may take. By default, 600.",
)
@json_option
def verify(
    names: tuple[str, ...], yes: bool, purpose: str | None, timeout: float, as_json: bool
) -> None:
    """List the runbook's commands that would be run. With --yes, run them and record the results.

    Example: sb code verify --yes "npm test"
    """
    if yes:
        with open_memory() as memory:
            require_person(memory)
    plan = runbook.choose(ask(runbook.read), names, purpose)
    if yes:
        plan = plan._replace(runs=[_run(claim, timeout, as_json) for claim in plan.due])
    report(as_json, plan.to_json(), runbook.describe_plan(plan))
    if plan.failed or (yes and names and plan.skipped):
        sys.exit(1)


def _run(claim: Claim, timeout: float, as_json: bool) -> runbook.Run:
    if sys.stderr.isatty():
        click.echo(f"Running {claim.name}", err=True)
    with open_memory() as memory:
        done = runbook.run(memory, claim, timeout)
    if not as_json:
        click.echo(clean(runbook.describe_run(done)))
    return done
