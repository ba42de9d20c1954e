"""The commands that a shell line would run. Prose in an argument or a heredoc is none of them."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import pairwise
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

GRAMMAR = "tree_sitter_bash"
MAX_CHARS = 200_000
MAX_DEPTH = 4
SHELLS = ("sh", "bash", "zsh", "dash")
# Programs that run another, each with its options that take a value.
WRAPPERS = {
    "sudo": "-u -g",
    "doas": "-u",
    "env": "-u -C",
    "command": "",
    "builtin": "",
    "stdbuf": "",
    "ionice": "-c -n",
    "exec": "",
    "time": "",
    "nohup": "",
    "nice": "-n",
    "timeout": "-k -s",
    "xargs": "-I -n -P -L -d",
    "npx": "-p",
    "bunx": "",
}
RUNNERS = {("uv", "run"), ("poetry", "run"), ("pnpm", "exec"), ("bundle", "exec")}
Words = list[str]
# Spellings of one flag, where a rule about it is common.
SAME_FLAG = {"git push": {"-f", "--force"}, "git commit": {"-n", "--no-verify"}}


def commands(line: str, depth: int = 0) -> list[Words]:
    """Each as its words, and again without each wrapper. Empty if the line cannot be read."""
    if len(line) > MAX_CHARS or depth > MAX_DEPTH:
        return []
    found = []
    for words in _simple(line) if re.fullmatch(r"[\w@%+=:,./ &|;-]*", line) else _parsed(line):
        while words:
            found.append(words := [words[0].rpartition("/")[2], *words[1:]])
            flag = next((n for n, w in enumerate(words[:-1]) if re.fullmatch(r"-[a-z]*c", w)), 0)
            if words[0] in SHELLS and flag:
                found += commands(words[flag + 1], depth + 1)
            words = unwrapped(words)
    return found


def _simple(line: str) -> Iterator[Words]:
    """With no quoting or nesting in it, a line needs no parser, and a hook saves the import."""
    for part in re.split(r"[&|;]+", line):
        words = part.split()
        while words and (re.match(r"\w+=", words[0]) or words[0] in ("if", "then", "else", "do")):
            words.pop(0)
        yield words


@cache
def parser() -> "Parser":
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


def _parsed(line: str) -> Iterator[Words]:
    waiting = [parser().parse(line.encode(errors="replace")).root_node]
    while waiting:
        node = waiting.pop()
        if node.type == "command" and (name := node.child_by_field_name("name")):
            yield [_word(each) for each in (name, *node.children_by_field_name("argument"))]
        waiting += reversed(node.named_children)


def _word(node: "Node") -> str:
    said = (node.text or b"").decode(errors="replace")
    if node.type in ("command_name", "concatenation"):
        return "".join(map(_word, node.children))
    if node.type == "raw_string":
        return said[1:-1]
    return re.sub(r'\\([\\"$` ])', r"\1", said[1:-1] if node.type == "string" else said)


def unwrapped(words: Words) -> Words:
    if re.fullmatch(r"python[\d.]*", words[0]) and words[1:2] == ["-m"]:
        return words[2:]
    is_runner = tuple(words[:2]) in RUNNERS
    if not is_runner and (words[0] not in WRAPPERS or words[:2] == ["command", "-v"]):
        return []
    rest, valued = words[1 + is_runner :], WRAPPERS.get(words[0], "--with").split()
    while rest and (rest[0].startswith("-") or re.match(r"\w+=|[\d.]+[smh]?$", rest[0])):
        rest = rest[2 if rest[0] in valued else 1 :]
    return rest


def is_filtered(line: str) -> bool:
    """Whether its output goes through a pipe or into a file, so that what comes back was chosen."""
    bare = re.sub(r"'[^']*'|\"[^\"]*\"|\|\||2> ?(?:&1|/dev/null)", "", line[:MAX_CHARS])
    return "|" in bare or ">" in bare


def runs(line: str, named: str, unless: Iterable[str] = ()) -> bool:
    """Whether a line runs the command, other than in a form such as `uv run pytest` for pytest."""
    given = commands(line)
    for wanted in commands(named)[:1]:
        for form in map(commands, unless):
            if any(begins(each, wanted) for each in form):
                allowed = [words for words in given if begins(words, form[0])]
                for words in allowed:
                    while words in given:
                        given.remove(words)
                        words = unwrapped(words)
        return any(begins(words, wanted) for words in given)
    return False


def begins(words: Words, wanted: Words) -> bool:
    """Whether a command is one that `wanted` names: its words in order, and its flags anywhere."""
    if words[:1] != wanted[:1]:
        return False
    # The value of an option such as `git -C DIR` is no subcommand.
    rest = [w for before, w in pairwise(words) if before not in ("-C", "-c")]
    plain, named = ([w for w in each if w[:1] != "-"] for each in (rest, wanted[1:]))
    letters = {f"-{c}" for word in rest if re.fullmatch(r"-[a-zA-Z]+", word) for c in word[1:]}
    given = letters | {word.partition("=")[0] for word in rest} | set(rest)
    if given & (alike := SAME_FLAG.get(" ".join([words[0], *plain[:1]]), set())):
        given |= alike
    flags = (word for word in wanted[1:] if word[:1] == "-")
    return plain[: len(named)] == named and all(
        flag in given or (flag[1:2] != "-" and {f"-{c}" for c in flag[1:]} <= letters)
        for flag in flags
    )
