"""Groups whose commands lie in several modules. Only the one that is asked for is imported."""

import re
from collections.abc import Mapping
from importlib import import_module
from typing import Any

import click


class Commands(click.Group):
    def __init__(
        self,
        *arguments: Any,
        modules: Mapping[str, tuple[str, ...]],
        sections: Mapping[str, tuple[str, ...]] | None = None,
        **options: Any,
    ) -> None:
        """`sections` gives the help its headings, each with the modules that stand under it."""
        super().__init__(*arguments, **options)
        self.modules, self.sections = modules, sections

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*self.commands, *(name for names in self.modules.values() for name in names)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for module, names in self.modules.items():
            if cmd_name in names:
                found = vars(import_module(f"second_brain.cli.{module}")).values()
                commands = (each for each in found if isinstance(each, click.Command))
                return _summarised(next(each for each in commands if each.name == cmd_name))
        return self.commands.get(cmd_name)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """click looks for a near miss only among the commands that are loaded."""
        try:
            return super().resolve_command(ctx, args)
        except click.NoSuchCommand:
            names = self.list_commands(ctx)
            raise click.NoSuchCommand(args[0], possibilities=names, ctx=ctx) from None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if not self.sections:
            super().format_commands(ctx, formatter)
        for heading, modules in (self.sections or {}).items():
            names = [name for module in modules for name in self.modules[module]]
            commands = filter(None, (self.get_command(ctx, name) for name in names))
            with formatter.section(heading):
                formatter.write_dl([(f"{c.name:11}", c.get_short_help_str()) for c in commands])


def _summarised(command: click.Command) -> click.Command:
    """Left to itself, click cuts a summary off at the end of the line."""
    command.short_help = re.split(r"(?<=\.) ", " ".join((command.help or "").split()))[0]
    for each in command.commands.values() if isinstance(command, click.Group) else ():
        _summarised(each)
    return command
