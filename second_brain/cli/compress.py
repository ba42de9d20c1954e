"""`sb compress`: the hook's output filter, for a pipe."""

import sys

import click

from second_brain.cli.shared import settings


@click.command("compress")
@click.option("--command", "line", required=True, help="The command that printed the input.")
def compress(line: str) -> None:
    """Shorten a command's long output, from stdin to stdout. Failures and summaries stay.

    Example: sb compress --command "pytest -v" < test.log
    """
    from second_brain import shell
    from second_brain.compression import saved, shorten

    data = sys.stdin.buffer.read()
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
