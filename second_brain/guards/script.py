"""A shell line as the steps that it would take: where each runs, on what, and what feeds it."""

import os
import re
import shlex
import time
from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

from second_brain.guards import grammar, shell

if TYPE_CHECKING:
    from tree_sitter import Node

UNKNOWN = "\0"  # It stands on both sides of the name of a value that cannot be known.
TEMPORARY = "/tmp/made-for-this"
TEMPORARY_NAME = re.compile(r"(?i)tmp|(?:^|_)(?:temp(?!l)|scratch)")
LISTERS = ("find", "ls", "fd")
MAX_DEPTH, MAX_STEPS, MAX_WORDS = 60, 500, 300
PARSING_SECONDS = 1


class Step(NamedTuple):
    words: list[str]  # Without its wrappers.
    cwd: str
    writes: tuple[str, ...] = ()
    reads: tuple[str, ...] = ()
    given: str = ""  # Text on its standard input.
    fed_by: tuple["Step", ...] = ()  # The steps before it in a pipe.
    inner: tuple["Step", ...] = ()  # Those whose output is in its words.
    setting: str = ""  # The variables that are set for it alone.
    is_powershell: bool = False

    @property
    def program(self) -> str:
        return self.words[0] if self.words else ""

    @property
    def operands(self) -> list[str]:
        at = self.words.index("--") if "--" in self.words else len(self.words)
        return [w for w in self.words[1:at] if w[:1] != "-"] + self.words[at + 1 :]

    def without(self, *options: str) -> "Step":
        """Without these options and their values."""
        pairs = pairwise(["", *self.words])
        return self._replace(words=[b for a, b in pairs if a not in options and b not in options])

    def has(self, letters: str, *names: str) -> bool:
        """One of these short flags, in any cluster, or one of the long ones."""
        short = (word for word in self.words[1:] if re.fullmatch(r"-[a-zA-Z]+", word))
        long = {word.partition("=")[0] for word in self.words[1:]}
        return any(set(letters) & set(word) for word in short) or not long.isdisjoint(names)


class Unreadable(ValueError):
    pass


def located(cwd: str, path: str) -> str:
    is_whole = path.startswith(UNKNOWN) or re.match(r"[A-Za-z]:/", path)
    return path if is_whole else os.path.join(cwd, path).replace(os.sep, "/")


def steps(line: str, cwd: str, values: dict[str, str]) -> list[Step]:
    script = Script(cwd, dict(values))
    if not script.read(line) and not script.steps:
        raise Unreadable("the command could not be parsed")
    return script.steps


class Script:
    def __init__(self, cwd: str, values: dict[str, str]) -> None:
        self.cwd, self.values, self.steps, self.depth = cwd, values, list[Step](), 0
        self.pushed: list[str] = []
        self.turns = 50  # Of loops, after the first of each.
        self.deadline = time.process_time() + PARSING_SECONDS

    def read(self, line: str) -> bool:
        """Whether it was all understood. The steps of the rest are taken either way."""
        top = grammar.parse(line, self.deadline)
        self._walk(top, ())
        return not top.has_error

    def _walk(self, node: "Node", fed_by: tuple[Step, ...], **ends: Any) -> None:
        if self.depth > MAX_DEPTH or len(self.steps) >= MAX_STEPS:
            return
        self.depth += 1
        kind, parts = node.type, node.named_children
        if kind == "command":
            self._command(node, fed_by, ends)
        elif kind == "variable_assignment":
            name, value = (node.child_by_field_name(each) for each in ("name", "value"))
            self.values[grammar.text(name)] = self._word(value, [])[:10_000] if value else ""
        elif kind == "redirected_statement":
            self._redirected(node, fed_by)
        elif kind == "for_statement":
            self._loop(node, ends)
        elif kind != "heredoc_body":
            cwd, start = self.cwd, len(self.steps)
            for part in parts:
                before = tuple(self.steps[start:]) if kind == "pipeline" else ()
                self._walk(part, fed_by + before, **(ends if part == parts[-1] else {}))
            self.cwd = cwd if kind in ("subshell", "command_substitution") else self.cwd
        self.depth -= 1

    def _loop(self, node: "Node", ends: dict[str, Any]) -> None:
        name, cwd = grammar.text(node.child_by_field_name("variable")), self.cwd
        given = node.children_by_field_name("value")[: 1 + self.turns]
        self.turns -= len(given[1:])
        for value in [self._word(each, []) for each in given] or [_unknown(name)]:
            self.values[name], self.cwd = value, cwd
            self._walk(node.named_children[-1], (), **ends)

    def _redirected(self, node: "Node", fed_by: tuple[Step, ...]) -> None:
        body, start = node.child_by_field_name("body"), len(self.steps)
        ends, after = self._ends(node)
        # The grammar takes the words after `2>/dev/null` for more of its targets.
        late = [n for each in node.children for n in each.children_by_field_name("destination")[1:]]
        if body:
            self._walk(body, fed_by, late=late, **ends)
        else:
            self.steps.append(Step([], self.cwd)._replace(**ends))
        # The grammar puts what follows a heredoc's start, as in `<<END | sh`, inside it.
        for rest in after:
            self._walk(rest, tuple(self.steps[start:]) if rest.type == "pipeline" else ())

    def _ends(self, node: "Node") -> tuple[dict[str, Any], list["Node"]]:
        ends: dict[str, Any] = {"writes": (), "reads": (), "given": ""}
        waiting, after = [each for each in node.named_children if "redirect" in each.type], []
        for each in waiting:
            if each.type == "file_redirect" and (target := each.child_by_field_name("destination")):
                key = "reads" if grammar.text(each).lstrip("0123456789")[:1] == "<" else "writes"
                ends[key] += (self._word(target, []),) if target.type != "number" else ()
            elif each.type == "herestring_redirect":
                ends["given"] = self._word(each.named_children[-1], [])
            elif each.type == "heredoc_redirect":
                inside = each.named_children
                ends["given"] = "".join(grammar.text(n) for n in inside if n.type == "heredoc_body")
                waiting += [n for n in inside if n.type == "file_redirect"]
                after += [n for n in inside if not n.type.startswith(("heredoc", "file_"))]
        return ends, after

    def _command(self, node: "Node", fed_by: tuple[Step, ...], ends: dict[str, Any]) -> None:
        inner: list[Step] = []
        nodes = [node.child_by_field_name("name"), *node.children_by_field_name("argument")]
        nodes += ends.pop("late", [])
        words = [self._word(each, inner) for each in nodes[:MAX_WORDS] if each]
        words[:1] = [word.lstrip("\\") for word in words[:1]]
        layers = shell.layers(words)
        words = layers[-1] if layers else []
        if xargs := next((layer for layer in layers[:-1] if layer[0] == "xargs"), None):
            words = _from_xargs(xargs, words, fed_by) or words
        own = {key: value for key, value in self._ends(node)[0].items() if value}
        own["setting"] = " ".join(
            grammar.text(n) for n in node.children if n.type == "variable_assignment"
        )
        step = Step(words, self.cwd, fed_by=fed_by, inner=tuple(inner))._replace(**ends | own)
        self.steps.append(step)
        if step.program in ("cd", "pushd"):
            self.pushed += [self.cwd] * (step.program == "pushd")
            back = self.values.get("OLDPWD", _unknown("OLDPWD"))
            to = step.operands or [back if "-" in words else self.values["HOME"]]
            self.values["OLDPWD"], self.cwd = self.cwd, located(self.cwd, to[0])
        elif step.program == "popd" and self.pushed:
            self.cwd = self.pushed.pop()
        elif step.program == "read" and step.operands:
            self.values[step.operands[-1]] = (_listed(fed_by) or [_unknown("input")])[0]
        elif code := _code_in(step):
            cwd = self.cwd
            self.read(code.replace(UNKNOWN, "\1"))
            self.cwd = cwd

    def _word(self, node: "Node", inner: list[Step]) -> str:
        kind, said = node.type, grammar.text(node)
        if kind in ("command_name", "concatenation", "string"):
            return "".join(self._word(part, inner) for part in node.children if part.type != '"')
        if kind in ("command_substitution", "process_substitution"):
            start = len(self.steps)
            self._walk(node, ())
            inner += self.steps[start:]
            last = " ".join(self.steps[-1].words[:3]) if self.steps[start:] else ""
            ran = self.steps[start:]
            if ran and ran[0].program in LISTERS and _listed(ran):
                return _listed(ran)[0]
            if last.startswith(("realpath ", "readlink -f ")) and ran[-1].operands:
                return located(self.cwd, ran[-1].operands[0])
            root = self.values["CLAUDE_PROJECT_DIR"]
            top = root if f"{os.path.normpath(self.cwd)}/".startswith(f"{root}/") else self.cwd
            said_by = {"pwd": ran[-1].cwd if ran else "", "git rev-parse --show-toplevel": top}
            said_by |= dict.fromkeys(
                ["git branch --show-current", "git rev-parse --abbrev-ref"], "HEAD"
            )
            return TEMPORARY if last.startswith("mktemp") else said_by.get(last, _unknown("output"))
        if kind in ("simple_expansion", "expansion"):
            name, rest = re.split(r"(?=\W|$)", said.strip("${}"), maxsplit=1)
            known = self.cwd if name == "PWD" else self.values.get(name)
            if known is None and TEMPORARY_NAME.search(name):
                return TEMPORARY
            default = re.fullmatch(r":?[-=]([\w./-]+)", rest)
            return known or (default[1] if default else "" if known == "" else _unknown(name))
        if kind == "word" and said[:2] in ("~", "~/"):
            said = self.values["HOME"] + said[1:]
        said = said[1:-1] if kind == "raw_string" else re.sub(r'\\([\\"$` ;])', r"\1", said)
        return said.replace("\1", UNKNOWN)


def _unknown(name: str) -> str:
    return f"{UNKNOWN}{name}{UNKNOWN}"


def _from_xargs(words: list[str], rest: list[str], fed_by: tuple[Step, ...]) -> list[str]:
    """Its arguments are what the pipe's first command lists."""
    is_all = rest[0] == "git" and [step.program for step in fed_by] == ["git"]
    listed = ["."] if is_all else _listed(fed_by)
    mark = words[words.index("-I") + 1] if "-I" in words[:-1] else "{}"
    if mark and any(mark in word for word in rest):
        return [w.replace(mark, each) for w in rest for each in (listed if mark in w else [mark])]
    return rest + listed


def _listed(fed_by: Sequence[Step]) -> list[str]:
    """What a pipe would print. An `x` stands for only some of what is in a folder."""
    source = fed_by[0] if fed_by else Step([], "")
    is_narrowed = len(fed_by) > 1 or source.program != "ls"
    listed = {
        "echo": source.operands,
        "printf": source.operands[1:] or source.operands,
        "ls": [f"{each}/{'x' if is_narrowed else '*'}" for each in source.operands or ["."]],
        "fd": [f"{each}/x" for each in source.operands[1:] if "/" in each] or ["x"],
        "find": found_by(source),
        "git": ["x"],
        "grep": ["x"],
    }
    return listed.get(source.program, [_unknown("input")])


def found_by(step: Step) -> list[str]:
    """What `find` would list: all that is in its folders, or only something there."""
    words = [word for word in step.words[1:] if word not in ("-L", "-H", "-P")]
    ends = (n for n, word in enumerate(words) if word[:1] in ("-", "(", "!", "\\"))
    tests = ("name", "path", "regex", "time", "min", "newer", "empty", "size", "user", "perm")
    # A test after `-delete` comes too late.
    before = words[: words.index("-delete")] if "-delete" in words else words
    is_narrowed = any(
        (word[:1] == "-" and word.endswith(tests) and value != "*")
        or (word in ("-type", "-xtype") and value in ("l", "s", "p"))
        for word, value in pairwise([*before, ""])
    )
    return [f"{f}/{'x' if is_narrowed else '*'}" for f in words[: next(ends, None)] or ["."]]


def _code_in(step: Step) -> str:
    """Text is code only where a shell is told to run it."""
    if step.program == "eval":
        return " ".join(step.words[1:])
    if step.program == "find" and "-exec" in step.words:
        # Deletes are judged on `find` itself.
        rest = step.words[step.words.index("-exec") + 1 :]
        is_edit = rest[:1] in (["sed"], ["perl"]) and any(re.match(r"-\w*i", w) for w in rest)
        return shlex.join(["sed", "-i", "p", *found_by(step)]) if is_edit else ""
    if step.program not in (*shell.SHELLS, "su"):
        return ""
    code = shell.code_given(step.words)
    return code if code is not None else "" if step.operands else text_for(step)


def text_for(step: Step) -> str:
    """What it would read on its standard input, as far as that is written out."""
    source = step.fed_by[-1] if step.fed_by else Step([], "")
    echoed = " ".join(source.operands) if source.program in ("echo", "printf") else source.given
    return step.given or echoed
