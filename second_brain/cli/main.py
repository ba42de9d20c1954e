"""The command group, and the one place where errors become messages."""

import io
import os
import sys
from importlib import import_module

import click

from second_brain import __version__, log
from second_brain.errors import Problem
from second_brain.settings import Settings

# Each command's module. Only the one that is asked for is imported, to keep `sb` quick.
MODULES = {
    "notes": ("query", "show", "remember", "pin", "forget", "log", "undo"),
    "recalling": ("recall", "why", "relate", "neighbors", "track", "import"),
    "code": ("code",),
    "evals": ("eval",),
    "dreams": ("dream",),
    "upkeep": ("capture", "maintain", "lint", "review", "drain", "reindex", "purge"),
    "system": ("setup", "demo", "status", "doctor", "auth", "config", "help", "hook"),
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in MODULES.values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for module, names in MODULES.items():
            if cmd_name in names:
                found = vars(import_module(f"second_brain.cli.{module}")).values()
                return next(c for c in found if isinstance(c, click.Command) and c.name == cmd_name)
        return None


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="Second Brain")
def sb() -> None:
    """A memory for Claude Code. The project is the one that the working directory is in.

    Example: sb query "staging database"
    """


def run(arguments: list[str]) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    settings = Settings(os.environ)
    try:
        sys.exit(sb.main(arguments or ["--help"], "sb", standalone_mode=False, obj=settings))
    except click.ClickException as error:
        context = getattr(error, "ctx", None)
        command = context.command_path if context else "sb"
        print(f"sb: {error.format_message()} See `{command} --help`.", file=sys.stderr)
        sys.exit(2)
    except click.Abort:
        sys.exit(130)
    except Problem as problem:
        sys.exit(f"sb: {problem}")
    except Exception as error:  # noqa: BLE001 - a person gets a sentence, and the log the place.
        from second_brain.health.doctor import explain

        log.error(settings.home, f"sb {arguments[0]}", error)
        sys.exit(f"sb: {explain(error, settings)}")
