"""What every command does alike: open the store, know who is asking, and print."""

import json
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from second_brain import inputs
from second_brain.errors import UserError
from second_brain.evals import trials
from second_brain.guards import confirm
from second_brain.memory import Memory
from second_brain.settings import Settings
from second_brain.store.markdown import wiki
from second_brain.text import clean, decode
from second_brain.trust import Actor

# Hooks start these commands, so they must run even for a trial's session that is given no memory.
UNATTENDED = ("drain", "trial")


class Amount(click.ParamType[float]):
    """An amount of money or time, above 0. click's own range would let `nan` through."""

    name = "number"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        if not 0 < (number := click.FLOAT.convert(value, param, ctx)) < 1e9:
            self.fail("give a number above 0.", param, ctx)
        return number


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
text_argument = click.argument("words", metavar="TEXT", nargs=-1, required=True)


def text_of(words: tuple[str, ...]) -> str:
    return decode(inputs.read_stdin()) if words == ("-",) else " ".join(words)


def page_ids(context: click.Context, option: click.Parameter, typed: str) -> list[str]:
    """Return the ids of the pages that start with `typed`, for shell completion."""
    ids = (path[:-3] for path in wiki.scan(Settings(os.environ).wiki))
    return sorted(id for id in ids if id.startswith(typed))


def settings() -> Settings:
    found: Settings = click.get_current_context().obj
    return found


def open_memory(*, anywhere: bool = False) -> Memory:
    """With `anywhere`, the working directory does not matter and is not taken for a project."""
    for problem in settings().problems:
        print(f"sb: warning: {problem}", file=sys.stderr)
    memory = Memory(settings(), None if anywhere else Path.cwd())
    session = settings().environ.get("CLAUDE_CODE_SESSION_ID")
    command = click.get_current_context().find_root().invoked_subcommand
    if session and command not in UNATTENDED and trials.is_control(memory.db, session):
        with memory:
            raise UserError(trials.WITHHELD)
    return memory


def actor(memory: Memory) -> Actor:
    """Return who is calling. From the agent's shell, it is the person only if they confirmed it."""
    if not memory.settings.in_agents_shell:
        return "person"
    call, session = confirm.shell_call(sys.argv[1:]), memory.settings.confirming_session
    return "person" if confirm.redeem(memory.db, call, session, memory.now()) else "agent"


def source() -> str:
    """The provenance of a write from this command."""
    where = " in the agent's shell" if settings().in_agents_shell else ""
    return click.get_current_context().command_path + where


def require_person(memory: Memory) -> None:
    if actor(memory) != "person":
        command = click.get_current_context().command_path
        raise UserError(
            f"`{command}` needs the person's confirmation, and this call had none; nothing was "
            f"changed. Ask Claude to run it, or in a terminal use {memory.settings.home}/bin/sb."
        )


def warn(failures: Mapping[str, str]) -> None:
    for what, cause in failures.items():
        print(f"sb: warning: {what}: {cause}", file=sys.stderr)


def report(as_json: bool, data: Mapping[str, Any], text: str) -> None:
    click.echo(json.dumps(data, ensure_ascii=False, indent=2) if as_json else clean(text))


@contextmanager
def progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """Show a progress bar on a terminal. Elsewhere show nothing, and do not load rich."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total or None)
