"""tree-sitter's grammar for shell, and the lines that it has to be helped with."""

import time
from functools import cache
from types import ModuleType
from typing import TYPE_CHECKING

from second_brain.shell import MAX_CHARS

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

GRAMMAR = "tree_sitter_bash"
END_CHARS = 20_000
MAX_PIPES = 1000
CHUNK_BYTES = 512


def parse(line: str, deadline: float) -> "Node":
    """As much of it as is read by `deadline`, in CPU time. Some nonsense would take minutes."""
    if len(line) > MAX_CHARS:
        # A command that long is a heredoc, and what runs is at its two ends.
        line = f"{line[:END_CHARS]}\n{line[-END_CHARS:]}"
    # A pipe of thousands of commands takes gigabytes, after the last of it has been read.
    *piped, rest = line.split("|", MAX_PIPES)
    line = "|".join([*piped, rest.replace("|", "\n")])
    # The grammar takes a line that starts with a backslash for more of the line above.
    data = line.replace("\n\\", "\n \\").encode(errors="replace")

    def read(at: int, _: object) -> bytes:
        return data[at : at + CHUNK_BYTES] if time.process_time() < deadline else b""

    tree = _parser().parse(read)
    deadline = float("inf")  # The nodes get their text from `read` too.
    return tree.root_node


def text(node: "Node | None", start: int = 0) -> str:
    """`start` is a byte of the line, from which on it is wanted."""
    said = (node.text or b"")[max(0, start - node.start_byte) :] if node else b""
    return said.decode(errors="replace")


@cache
def _parser() -> "Parser":
    import tree_sitter

    return tree_sitter.Parser(tree_sitter.Language(_grammar().language()))


def _grammar() -> ModuleType:
    """The compiled part alone if it can be found: the package's imports cost a hook a seventh."""
    from importlib import import_module
    from importlib.machinery import ExtensionFileLoader, PathFinder

    package = PathFinder.find_spec(GRAMMAR)
    folders = (package and package.submodule_search_locations) or []
    found = PathFinder.find_spec(f"{GRAMMAR}._binding", folders)
    if not found or not isinstance(found.loader, ExtensionFileLoader):
        return import_module(GRAMMAR)
    found.loader.exec_module(binding := found.loader.create_module(found))
    return binding
