"""`sb compress`: the hook's output filter, for a pipe."""

import shutil
import sys

import click

from second_brain.cli.common import settings


@click.command("compress")
@click.option("--command", "line", required=True, help="The command that printed the input.")
def compress(line: str) -> None:
    """Shorten a command's long output, from stdin to stdout. Failures and summaries are kept.

    Example: sb compress --command "pytest -v" < test.log
    """
    from second_brain import inputs, shell
    from second_brain.context.compress import saved, shorten

    data = sys.stdin.buffer.read(inputs.MAX_MESSAGE_BYTES + 1)
    if len(data) > inputs.MAX_MESSAGE_BYTES:
        # A filter must lose nothing, so what is too large to shorten passes through.
        sys.stdout.buffer.write(data)
        shutil.copyfileobj(sys.stdin.buffer, sys.stdout.buffer)
        sys.stdout.buffer.flush()
        return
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
