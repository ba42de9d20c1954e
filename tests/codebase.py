"""A repository's code map, asked in the test's own process."""

import textwrap

from world import put

from second_brain.code import queries
from second_brain.code.access import open_map


def write(folder, files):
    for name, text in files.items():
        put(folder / name, textwrap.dedent(text).lstrip("\n"))


def commit(world, subject, *paths):
    for path in paths:
        with (world.project / path).open("a", encoding="utf-8") as file:
            file.write("\n")
    world.git(world.project, "add", "-A")
    world.git(world.project, "commit", "-qm", subject)


def ask(world, question, *arguments, folder=None):
    with world.memory(folder) as memory:
        return open_map(memory).ask(lambda code: question(code, *arguments))


def callers(world, symbol, key="callers", folder=None):
    found = ask(world, queries.callers, symbol, folder=folder)
    return [f"{site['path']}#{site['symbol']}" for site in found[key]]


def users(world, symbol, key="callers"):
    """Only the names of the callers."""
    return [caller.partition("#")[2] for caller in callers(world, symbol, key)]


def outline(world, path):
    found = ask(world, queries.outline, path)
    return [f"{each['kind']} {each['symbol']}" for each in found["symbols"]], found["imports"]
