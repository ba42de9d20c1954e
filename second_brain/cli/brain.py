"""`sb code`: the repository's brain."""

import sys

import click

from second_brain.brain import exports
from second_brain.cli.code import ask
from second_brain.cli.shared import json_option, open_memory, report
from second_brain.repository import exporting, knowing
from second_brain.repository.atlas import render
from second_brain.text import count


@click.command()
@click.argument("path", default=".")
@json_option
def rules(path: str, as_json: bool) -> None:
    """Show the constraints on a path, and the commands that check it.

    Example: sb code rules src/billing/invoice.py
    """
    found = ask(lambda memory, code: knowing.rules(memory, code, path))
    report(as_json, found, knowing.describe_rules(found))


@click.command()
@json_option
def atlas(as_json: bool) -> None:
    """Print the onboarding page, as Markdown.

    Example: sb code atlas > ATLAS.md
    """
    found = ask(lambda memory, code: {"markdown": render(code, knowing.brain(memory, code))})
    report(as_json, found, found["markdown"].rstrip("\n"))


@click.command()
@json_option
def export(as_json: bool) -> None:
    """Write the brain to `.second-brain/` in the repository, to be committed and reviewed.

    Example: sb code export
    """
    found = ask(exporting.write)
    done = f"wrote {count(len(found['written']), 'file')}" if found["written"] else "up to date"
    lines = [f"{found['folder']}/: {count(found['records'], 'record')}, {done}."]
    report(as_json, found, "\n".join(lines + found["problems"]))


@click.command()
@click.option("--check", is_flag=True, help="Exit with 1 if it does not, for CI.")
@json_option
def drift(check: bool, as_json: bool) -> None:
    """Say whether the export still describes the code. It writes nothing to the repository.

    Example: sb code drift --check
    """
    found = ask(lambda memory, code: exporting.drift(code))
    verdict = "The export no longer describes the code; run `sb code export`."
    lines = [*exports.describe(found), *found["problems"], verdict]
    report(as_json, found, "\n".join(lines) if found["drift"] else "The export describes the code.")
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
        root = memory.code.root
    before, after = (exporting.named(root, each) for each in (old, new or str(root)))
    found = exports.compare(before.claims, after.claims)
    lines, problems = (
        exports.describe(found) or ["No difference."],
        before.problems + after.problems,
    )
    report(as_json, found | {"problems": problems}, "\n".join(lines + problems))


@click.command()
@json_option
def validate(as_json: bool) -> None:
    """Check the providers, the files that they read, the zones and the export. Exits with 1 if not.

    Example: sb code validate
    """
    found = ask(lambda memory, code: knowing.faults(code, knowing.brain(memory, code)))
    settled = f"{count(len(found['conflicts']), 'conflict')} settled by provenance"
    totals = f"{count(found['records'], 'record')}, {count(len(found['problems']), 'problem')}"
    report(as_json, found, "\n".join([*found["problems"], f"{totals}, {settled}."]))
    sys.exit(1 if found["problems"] else 0)


@click.command()
@json_option
def providers(as_json: bool) -> None:
    """List the providers, their layers, and how each fared here.

    Example: sb code providers
    """
    found = ask(lambda memory, code: {"providers": knowing.providers(knowing.brain(memory, code))})
    lines = [
        f"{each['name']:<12} {', '.join(each['layers']):<19} "
        + (count(each["claims"], "record") if each["outcome"] == "ran" else each["outcome"])
        + (each["error"] and f": {each['error']}")
        for each in found["providers"]
    ]
    report(as_json, found, "\n".join(lines))
