"""Groups whose commands lie in several modules. Only the one that is asked for is imported."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

import click


class Commands(click.Group):
    def __init__(
        self, *arguments: Any, modules: Mapping[str, tuple[str, ...]], **options: Any
    ) -> None:
        super().__init__(*arguments, **options)
        self.modules = modules

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*self.commands, *(name for names in self.modules.values() for name in names)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for module, names in self.modules.items():
            if cmd_name in names:
                found = vars(import_module(f"second_brain.cli.{module}")).values()
                return next(c for c in found if isinstance(c, click.Command) and c.name == cmd_name)
        return self.commands.get(cmd_name)
