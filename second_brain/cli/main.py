"""The command group, and the one place where errors become messages."""

import io
import os
import sys

import click

from second_brain import __version__, log
from second_brain.cli.groups import Commands
from second_brain.errors import UserError
from second_brain.settings import Settings

MODULES = {
    "notes": (
        "query",
        "show",
        "remember",
        "pin",
        "confirm",
        "accept",
        "dispute",
        "forget",
        "log",
        "undo",
    ),
    "recall": ("recall", "why", "relate", "neighbors", "track", "import"),
    "code": ("code",),
    "task": ("task",),
    "attempts": ("attempt", "suggest", "distill", "export"),
    "safety": ("guard", "audit"),
    "compress": ("compress",),
    "cortex": ("cortex",),
    "evals": ("eval",),
    "trial": ("trial",),
    "swarm": ("swarm",),
    "team": ("team",),
    "code_review": ("code-review",),
    "ui": ("ui",),
    "think": ("think",),
    "doubt": ("doubt",),
    "dreams": ("dream",),
    "share": ("share",),
    "projects": ("project",),
    "upkeep": ("capture", "maintain", "lint", "review", "drain", "reindex", "purge"),
    "lifecycle": ("upgrade", "uninstall"),
    "system": ("setup", "demo", "status", "doctor", "auth", "config", "help", "completion", "hook"),
}
SECTIONS = {
    "Commands": ("notes", "recall", "dreams", "ui", "share"),
    "Code and tasks": ("code", "cortex", "task", "attempts"),
    "Guards": ("safety", "compress"),
    "Agents": ("swarm", "team", "code_review", "think"),
    "Measuring": ("evals", "trial", "doubt"),
    "Upkeep": ("upkeep", "projects"),
    "Setting up": ("system", "lifecycle"),
}


@click.group(
    cls=Commands,
    modules=MODULES,
    sections=SECTIONS,
    context_settings={"help_option_names": ["-h", "--help"]},
)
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
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
    except click.ClickException as error:
        context = getattr(error, "ctx", None)
        command = context.command_path if context else "sb"
        print(f"sb: {error.format_message()} See `{command} --help`.", file=sys.stderr)
        sys.exit(2)
    except click.Abort:
        sys.exit(130)
    except UserError as problem:
        sys.exit(f"sb: {problem}")
    except Exception as error:  # noqa: BLE001 - a person gets a sentence, and the log the place.
        from second_brain.health.doctor import explain

        log.error(settings.home, f"sb {arguments[0]}", error)
        sys.exit(f"sb: {explain(error, settings)}")
