"""`sb code runbook` and `sb code verify`."""

import sys
from itertools import groupby
from typing import Any

import click

from second_brain import git
from second_brain.brain import compiler
from second_brain.brain.runbook import PURPOSES, evidence
from second_brain.claims import Claim
from second_brain.cli.code import ask
from second_brain.cli.shared import json_option, open_memory, report, require_person, settings
from second_brain.code.codemap import CodeMap
from second_brain.memory import Memory
from second_brain.store import verdicts
from second_brain.text import clean, count

NONE = "No commands were found in manifests, Make or just files, CI or Docker files."


def _runbook(memory: Memory, mapped: CodeMap) -> dict[str, Any]:
    brain = compiler.current(mapped, ["operations"])
    claims = evidence.judged(memory.db, memory.project, evidence.in_order(brain.claims))
    return {
        "claims": compiler.dated(mapped, claims),
        "problems": brain.problems,
        "root": mapped.root,
    }


def _facts(claim: Claim) -> dict[str, Any]:
    return {**claim.data, **{k: v for k, v in claim.to_json().items() if k != "data"}}


def _problems(found: dict[str, Any]) -> list[str]:
    return [f"Not read in full: {problem}" for problem in found["problems"]]


@click.command()
@json_option
def runbook(as_json: bool) -> None:
    """List how to install, build, test, lint and run this repository, and what has been proven.

    Example: sb code runbook
    """
    found, lines = ask(_runbook), []
    for folder, claims in groupby(found["claims"], lambda claim: claim.data["folder"]):
        lines.append(f"In {folder}:" if folder else "At the top:")
        for claim in claims:
            purpose = "" if claim.data["rank"] else claim.data["purpose"]
            source = (
                f"{claim.path}:{claim.line}"
                if claim.method != "derived"
                else f"implied by {claim.path}"
            )
            lines.append(
                f"  {purpose:8}{claim.data['command']:32}  {evidence.standing(claim)} · {source}"
            )
    data = {"commands": list(map(_facts, found["claims"])), "problems": found["problems"]}
    report(as_json, data, "\n".join([*(lines or [NONE]), *_problems(found)]))


@click.command()
@click.argument("names", metavar="[COMMAND]...", nargs=-1)
@click.option(
    "--yes", is_flag=True, help="Run them. They are the repository's code, with your rights."
)
@click.option("--purpose", type=click.Choice(PURPOSES[:-1]), help="Only the commands for this.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, 10**6, min_open=True),
    default=600,
    metavar="SECONDS",
    help="For each command; 600 by default.",
)
@json_option
def verify(
    names: tuple[str, ...], yes: bool, purpose: str | None, timeout: float, as_json: bool
) -> None:
    """List the runbook's commands that would be run. With --yes, run them and keep the verdicts.

    Example: sb code verify --yes "npm test"
    """
    from second_brain.brain.runbook.verify import plan

    if yes:
        with open_memory() as memory:
            require_person(memory)
    found = ask(_runbook)
    planned = plan(found["claims"], names, purpose)
    due = [claim for claim, objection in planned if not objection]
    lines = [f"Skipped {claim.name}: {objection}" for claim, objection in planned if objection]
    if yes:
        results = [_run(claim, found, timeout, is_quiet=as_json) for claim in due]
        failed = sum(result["exit_code"] != 0 for result in results)
        last = f"{len(due) - failed} passed, {failed} failed."
    else:
        results, failed = list(map(_facts, due)), 0
        lines[:0] = [f"Would run {evidence.describe(claim)}" for claim in due]
        last = (
            f"Nothing was run. Add --yes to run {count(len(due), 'command')} of this repository's."
        )
    skipped = [_facts(claim) | {"reason": objection} for claim, objection in planned if objection]
    data = {
        "dry_run": not yes,
        "commands": results,
        "skipped": skipped,
        "problems": found["problems"],
    }
    last = last if due else "There is nothing to run." if found["claims"] else NONE
    report(as_json, data, "\n".join([*lines, *_problems(found), last]))
    if failed or (yes and names and skipped):
        sys.exit(1)


def _run(claim: Claim, found: dict[str, Any], timeout: float, *, is_quiet: bool) -> dict[str, Any]:
    """Each verdict is kept and shown at once, so that an interruption loses none."""
    from second_brain.running import run

    if sys.stderr.isatty():
        click.echo(f"Running {claim.name}", err=True)
    revision = git.ask(found["root"], "rev-parse", "--verify", "-q", "HEAD")
    done = run(
        claim.data["command"], found["root"] / claim.data["folder"], settings().environ, timeout
    )
    with open_memory() as memory:
        ended = (done.exit_code, done.seconds, memory.now(), "verify", revision)
        verdicts.record(
            memory.db,
            memory.project,
            verdicts.Verdict(claim.name, claim.data["definition"], *ended),
        )
        [claim] = evidence.judged(memory.db, memory.project, [claim])
    if not is_quiet:
        tail = [f"    {line}" for line in done.tail().splitlines()]
        click.echo(clean("\n".join([evidence.describe(claim), *tail])))
    return _facts(claim) | {"output": done.tail()}
