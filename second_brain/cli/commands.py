"""Every top-level command: the module that defines it, and when a person would use it.

A new command gets a line here. `sb --help` and `sb help` are printed from this table, so neither
has to import the commands. A command's module is imported only when that command is run.
"""

import re
from collections.abc import Iterable, Mapping
from importlib import import_module
from typing import Any, NamedTuple

import click


class Entry(NamedTuple):
    name: str
    module: str
    when: str


DAILY = "Daily commands"
_SECTIONS = {
    DAILY: [
        ("query", "lookup", "To find a note."),
        ("recall", "recall", "To find what was said in a past conversation."),
        ("remember", "notes", "To keep a fact. Claude is given it when it is relevant."),
        ("pin", "notes", "To give every session a standing instruction."),
        ("forget", "notes", "When a note or a pin is wrong or no longer needed."),
        ("undo", "notes", "To take back a change to memory, yours or a learned one."),
        ("ui", "ui", "To see your sessions and correct memory in your browser."),
        ("doctor", "system", "When something does not seem to work."),
    ],
    "Notes": [
        ("show", "lookup", "To read a whole note."),
        ("log", "notes", "To see what changed in memory, and find an id to undo."),
        ("why", "recall", "To see what a prompt would be given, and why."),
        ("given", "given", "To see what your sessions were really given, and why."),
        ("unhelpful", "given", "When something that was given did not belong there."),
        ("confirm", "notes", "When a note is marked stale but still holds."),
        ("dispute", "notes", "When you doubt a note or a fact about the code."),
        ("relate", "notes", "To record how two pages relate."),
        ("neighbors", "notes", "To see which pages link to a page."),
        ("task", "notes", "To see or change what a session keeps through compaction."),
    ],
    "Reviewing and tidying": [
        ("dream", "dreams", "To accept or discard proposed notes that wait for you."),
        ("review", "upkeep", "To see which of all your projects are blocked or have gone quiet."),
        ("lint", "upkeep", "To find dead links and broken pages after editing the wiki."),
        ("maintain", "upkeep", "To run this project's automatic tidying now."),
        ("purge", "upkeep", "When a secret has been stored. It is erased for good."),
        ("project", "projects", "When two repositories should share a memory, or should not."),
    ],
    "Importing and sharing": [
        ("import", "sharing", "To learn from past conversations, CLAUDE.md and other rule files."),
        ("track", "notes", "To make a repository's own docs searchable."),
        ("capture", "upkeep", "To drop in loose text that should become notes later."),
        ("accept", "notes", "When you trust a clipped web page, so that sessions get it."),
        ("share", "sharing", "To pass notes to your team through the repository."),
        ("distill", "sharing", "To turn this project's notes into a skill."),
        ("export", "sharing", "To hand this project's notes to another program, as JSON."),
    ],
    "Code": [
        ("code", "code", "To ask who calls a symbol, or which files a task needs."),
        ("cortex", "cortex", "To ask which of your other repositories use this code."),
        ("attempt", "attempts", "To record an approach to a bug, so that none is tried twice."),
        ("suggest", "attempts", "Before a task, to see what worked and failed on similar ones."),
    ],
    "Guards": [
        ("guard", "safety", "To see whether a shell command would be stopped."),
        ("audit", "safety", "To see what the guards stopped in a session."),
        ("compress", "safety", "To shorten a long log in a pipe."),
    ],
    "Agents, which spend money on a model": [
        ("think", "recall", "Before a large task, to get a brief on its risks."),
        ("swarm", "swarm", "When a test keeps failing, to have several agents try at once."),
        ("team", "team", "To have agents carry out a plan in parallel."),
        ("code-review", "code_review", "Run for you by /second-brain:code-review-deep."),
    ],
    "Measuring": [
        ("eval", "evals", "To measure search and memory on your own tasks."),
        ("trial", "evals", "To compare your real sessions with memory and without."),
        ("doubt", "doubt", "To test that the installed plugin keeps its promises."),
    ],
    "Setting up": [
        ("demo", "system", "To watch it work on a made-up project."),
        ("setup", "system", "Once after installing, to fetch the search model."),
        ("connect", "connect", "To use this memory in Codex, Gemini CLI, Cursor or OpenCode."),
        ("status", "system", "To see sizes, the queue and today's spend."),
        ("config", "system", "To see or change a setting."),
        ("auth", "system", "To see or test which account pays for model calls."),
        ("completion", "system", "To add tab completion to your shell."),
        ("upgrade", "system", "After updating the plugin, to migrate at once."),
        ("uninstall", "system", "Before removing the plugin. Your notes are kept."),
        ("help", "system", "To list every command and setting, or explain one command."),
    ],
    "Run for you in the background": [
        ("drain", "upkeep", "To finish learning now, without waiting for the worker."),
        ("reindex", "upkeep", "To bring search up to date now."),
        ("hook", "system", "Called by your coding agent at each event of a session."),
    ],
}
SECTIONS = {heading: [Entry(*row) for row in rows] for heading, rows in _SECTIONS.items()}
MODULES = {entry.name: entry.module for entries in SECTIONS.values() for entry in entries}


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
        write_sections(formatter, [DAILY])


def write_sections(formatter: click.HelpFormatter, headings: Iterable[str]) -> None:
    width = max(map(len, MODULES))  # So that all sections line up.
    for heading in headings:
        with formatter.section(heading):
            formatter.write_dl([(e.name.ljust(width), e.when) for e in SECTIONS[heading]])


def _with_whole_summary(command: click.Command) -> click.Command:
    """Use the help's whole first sentence, which click would cut at the end of the line."""
    command.short_help = re.split(r"(?<=\.) ", " ".join((command.help or "").split()))[0]
    if isinstance(command, click.Group):
        for subcommand in command.commands.values():
            _with_whole_summary(subcommand)
    return command
