"""The `sb code` commands for the facts that are drawn from the code map."""

import sys

import click

from second_brain.cli.code import ask
from second_brain.cli.common import json_option, open_memory, report
from second_brain.code import claim_queries
from second_brain.code import export as exporting
from second_brain.code import validate as validation
from second_brain.code.access import open_map
from second_brain.code.atlas import render


@click.command()
@click.argument("path", default=".")
@json_option
def rules(path: str, as_json: bool) -> None:
    """Show the constraints on a path, and the commands that check it.

    Example: sb code rules src/billing/invoice.py
    """
    found = ask(lambda memory, code: claim_queries.rules(memory, code, path))
    report(as_json, found, claim_queries.describe_rules(found))


@click.command()
@json_option
def atlas(as_json: bool) -> None:
    """Print the onboarding page, as Markdown.

    Example: sb code atlas > ATLAS.md
    """
    page = ask(lambda memory, code: render(code, claim_queries.current_claims(memory, code)))
    report(as_json, {"markdown": page}, page.rstrip("\n"))


@click.command()
@json_option
def export(as_json: bool) -> None:
    """Write the facts about this repository to `.second-brain/`, for you to commit.

    Example: sb code export
    """
    found = ask(exporting.write)
    report(as_json, found, exporting.describe_written(found))


@click.command()
@click.option("--check", is_flag=True, help="Exit with 1 if it does not, for CI.")
@json_option
def drift(check: bool, as_json: bool) -> None:
    """Say whether the export still describes the code. It writes nothing to the repository.

    Example: sb code drift --check
    """
    found = ask(lambda memory, code: exporting.drift(code))
    report(as_json, found, exporting.describe_drift(found))
    sys.exit(1 if check and found["drift"] else 0)


@click.command()
@click.argument("old")
@click.argument("new", default="")
@json_option
def diff(old: str, new: str, as_json: bool) -> None:
    """Compare two exports, each a folder or a git revision. NEW is by default this checkout's.

    Example: sb code diff main
    """
    with open_memory() as memory:
        found = exporting.diff(open_map(memory).root, old, new)
    report(as_json, found, exporting.describe_diff(found))


@click.command()
@json_option
def validate(as_json: bool) -> None:
    """Check the providers, their input files, the zones and the export. Exits 1 on a problem.

    Example: sb code validate
    """
    found = ask(
        lambda memory, code: validation.faults(code, claim_queries.current_claims(memory, code))
    )
    report(as_json, found, validation.describe_faults(found))
    sys.exit(1 if found["problems"] else 0)


@click.command()
@json_option
def providers(as_json: bool) -> None:
    """List the providers that draw facts from the code, and what each found here.

    Example: sb code providers
    """
    found = ask(lambda memory, code: claim_queries.providers(code))
    report(as_json, found, claim_queries.describe_providers(found))
