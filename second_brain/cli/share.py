"""`sb share`."""

import click

from second_brain.cli.common import json_option, open_memory, page_ids, report, require_person
from second_brain.errors import UserError
from second_brain.sharing.pages import folder, overview, sync_state


@click.command()
@click.argument("ids", nargs=-1, metavar="[ID]...", shell_complete=page_ids)
@click.option("--withdraw", is_flag=True, help="Remove these pages' files, and keep the pages.")
@click.option(
    "--trust/--no-trust",
    default=None,
    help="Let pages on this clone's default branch apply without review, or stop that.",
)
@json_option
def share(ids: tuple[str, ...], withdraw: bool, trust: bool | None, as_json: bool) -> None:
    """Write pages to `.second-brain/pages/` in the repository, for you to commit.

    With no ID, take in what others have shared, and show what is shared, what differs and what
    could be. Pages that arrive are held in a dream until you accept it.

    Example: sb share shop-1a2b3c4d/retry-with-backoff
    """
    if withdraw and not ids:
        raise click.UsageError("--withdraw needs the ids of pages.")
    if ids and trust is not None:
        raise click.UsageError("Trust is for the whole repository; leave out the ids.")
    with open_memory() as memory:
        if memory.root and (cause := folder.obstacle(memory.root, memory.settings.home)):
            raise UserError(cause)
        if ids or trust is not None:
            require_person(memory)
        if trust is not None:
            (sync_state.trust if trust else sync_state.distrust)(memory)
        found = overview.run(memory, ids, withdraw=withdraw)
    report(as_json, found, overview.describe(found))
