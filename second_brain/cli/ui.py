"""`sb ui`."""

import click

from second_brain.cli.common import open_memory


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="By default, a free one.")
@click.option("--no-open", is_flag=True, help="Print the address, and start no browser.")
def ui(port: int, no_open: bool) -> None:
    """Browse memory in a local page, and review dreams there. It runs until Ctrl+C.

    Example: sb ui
    """
    from second_brain.viewer import server

    with open_memory() as memory:
        if not memory.pages.is_scanned:
            click.echo("Reading the wiki for the first time…", err=True)
        memory.scan()
    server.serve(memory.settings, port, click.echo, opens=not no_open)
