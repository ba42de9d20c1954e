"""Commands for after an update, and for leaving."""

import click

from second_brain.cli import uninstall as removal
from second_brain.cli.common import json_option, progress, report, settings
from second_brain.health import upgrade as upgrading


@click.command()
@json_option
def upgrade(as_json: bool) -> None:
    """Migrate stored data, after a backup, and refresh the environment, shims and indexes.

    It fetches no new release, and prints the commands that do.

    Example: sb upgrade
    """
    with progress("Upgrading"):
        done = upgrading.run(settings())
    report(as_json, done._asdict(), upgrading.describe(done))


@click.command(help=removal.HELP)
@click.option("--dry-run", is_flag=True, help=removal.FLAGS["--dry-run"])
@click.option("--yes", is_flag=True, help=removal.FLAGS["--yes"])
@json_option
def uninstall(dry_run: bool, yes: bool, as_json: bool) -> None:
    removal.run(settings(), dry_run=dry_run, yes=yes, as_json=as_json)
