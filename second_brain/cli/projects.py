"""`sb project`: which repositories share a memory."""

from pathlib import Path

import click

from second_brain.cli.common import json_option, open_memory, report, require_person
from second_brain.context import prepare
from second_brain.memory import Memory
from second_brain.notes import refiling
from second_brain.text import count


@click.group("project")
def project() -> None:
    """See which repositories share a memory, and join or split them.

    Example: sb project list
    """


@project.command("list")
@json_option
def list_projects(as_json: bool) -> None:
    """List the projects that have a memory. A star marks this one.

    Example: sb project list
    """
    with open_memory() as memory:
        memory.scan()
        found = refiling.listing(memory)
    lines = [
        f"{'*' if each['is_current'] else ' '} {each['project']}  "
        + ", ".join([count(each["sessions"], "session"), *each["remotes"], *each["folders"]])
        for each in found
    ]
    report(as_json, {"projects": found}, "\n".join(lines))


@project.command()
@click.argument("name")
@json_option
def join(name: str, as_json: bool) -> None:
    """Bring another project's notes and conversations into this one, and share a memory with it.

    Use it for a fork, or for the history of a folder that has moved. NAME is a project or a folder.

    Example: sb project join shop
    """
    with open_memory() as memory:
        require_person(memory)
        _finish(memory, refiling.join(memory, name), as_json)


@project.command()
@json_option
def split(as_json: bool) -> None:
    """Give this repository a memory of its own, with its sessions and what was learned in them.

    Example: sb project split
    """
    with open_memory() as memory:
        require_person(memory)
        _finish(memory, refiling.split(memory, Path.cwd()), as_json)


@project.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@json_option
def take(ids: tuple[str, ...], as_json: bool) -> None:
    """Move notes or sessions from another project to this one.

    Example: sb project take shop-02b46b4a/staging-listens-on-5433
    """
    with open_memory() as memory:
        require_person(memory)
        _finish(memory, refiling.take(memory, ids), as_json)


def _finish(memory: Memory, moved: refiling.Moved, as_json: bool) -> None:
    for each in (moved.source, moved.target):
        with memory.within(each):
            prepare.everything(memory)
    report(as_json, moved._asdict(), refiling.describe(moved))
