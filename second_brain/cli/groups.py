"""Command groups that import a command's module only when that command is run."""

import re
from collections.abc import Iterable, Mapping
from importlib import import_module
from typing import Any

import click

from second_brain.cli import commands


class LazyGroup(click.Group):
    def __init__(self, *arguments: Any, modules: Mapping[str, str], **options: Any) -> None:
        """`modules` gives, for each command's name, the module of `cli` that defines it."""
        super().__init__(*arguments, **options)
        self.modules = modules

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*self.commands, *self.modules]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.modules:
            return self.commands.get(cmd_name)
        defined = vars(import_module(f"second_brain.cli.{self.modules[cmd_name]}")).values()
        found = (each for each in defined if isinstance(each, click.Command))
        return _with_whole_summary(next(each for each in found if each.name == cmd_name))

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """click suggests a similar name only among the commands that are already imported."""
        try:
            return super().resolve_command(ctx, args)
        except click.NoSuchCommand:
            names = self.list_commands(ctx)
            raise click.NoSuchCommand(args[0], possibilities=names, ctx=ctx) from None


class TopGroup(LazyGroup):
    """`sb` itself. Its --help lists only the daily commands."""

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        write_sections(formatter, [commands.DAILY])


def write_sections(formatter: click.HelpFormatter, headings: Iterable[str]) -> None:
    width = max(map(len, commands.MODULES))  # So that all sections line up.
    for heading in headings:
        with formatter.section(heading):
            formatter.write_dl([(e.name.ljust(width), e.when) for e in commands.SECTIONS[heading]])


def _with_whole_summary(command: click.Command) -> click.Command:
    """Use the help's whole first sentence, which click would cut at the end of the line."""
    command.short_help = re.split(r"(?<=\.) ", " ".join((command.help or "").split()))[0]
    if isinstance(command, click.Group):
        for subcommand in command.commands.values():
            _with_whole_summary(subcommand)
    return command
