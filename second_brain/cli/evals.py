"""`sb eval`: measuring the product on your own work."""

import click

from second_brain.cli.shared import json_option, open_memory, progress, report


@click.group("eval")
def evaluate() -> None:
    """Measure how well it does here. Nothing leaves the machine.

    Example: sb eval code
    """


@evaluate.command("code")
@click.option("--cases", type=click.IntRange(1), default=150, help="How many past commits.")
@click.option("-k", "limit", type=click.IntRange(1), default=10, help="How many files each gets.")
@click.option("--rev", default="HEAD", help="The newest commit to use.")
@click.option("--memory", "sessions", is_flag=True, help="Compare with and without sessions.")
@json_option
def packs(cases: int, limit: int, rev: str, sessions: bool, as_json: bool) -> None:
    """Compare the pack with keyword search, on this repository's past commits.

    Example: sb eval code --cases 100
    """
    from second_brain.evals import code

    run = code.run_with_memory if sessions else code.run
    describe = code.describe_with_memory if sessions else code.describe
    with open_memory() as memory, progress("Replaying commits") as advance:
        found = memory.code.ask(lambda mapped: run(mapped, cases, limit, rev, advance))
    report(as_json, found, describe(found))
