"""A shell line as the steps that it would take: where each runs, on what, and what feeds it."""

import os
import re
from typing import TYPE_CHECKING, Any, NamedTuple

from second_brain.guards import shell

if TYPE_CHECKING:
    from tree_sitter import Node

UNKNOWN = "\0"  # It stands on both sides of the name of a value that cannot be known.
TEMPORARY = "/tmp/made-for-this"
TEMPORARY_NAME = re.compile(r"(?i)(?:^|_)(?:te?mp|scratch)")
MAX_DEPTH = 60


class Step(NamedTuple):
    words: list[str]  # Without its wrappers.
    cwd: str
    writes: tuple[str, ...] = ()
    reads: tuple[str, ...] = ()
    given: str = ""  # Text on its standard input.
    fed_by: tuple["Step", ...] = ()  # The steps before it in a pipe.
    inner: tuple["Step", ...] = ()  # Those whose output is in its words.

    @property
    def program(self) -> str:
        return self.words[0] if self.words else ""

    @property
    def operands(self) -> list[str]:
        at = self.words.index("--") if "--" in self.words else len(self.words)
        return [w for w in self.words[1:at] if w[:1] != "-"] + self.words[at + 1 :]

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


def steps(line: str, cwd: str, home: str) -> list[Step]:
    script = Script(cwd, {"HOME": home})
    script.read(line)
    return script.steps


class Script:
    def __init__(self, cwd: str, values: dict[str, str]) -> None:
        self.cwd, self.values, self.steps, self.depth = cwd, values, list[Step](), 0

    def read(self, line: str) -> None:
        if len(line) > shell.MAX_CHARS:
            # A command that long is a heredoc, and what runs is at its two ends.
            line = f"{line[:20_000]}\n{line[-20_000:]}"
        top = shell.parser().parse(line.encode(errors="replace")).root_node
        before = len(self.steps)
        self._walk(top, ())
        if top.has_error and len(self.steps) == before:
            raise Unreadable("the command could not be parsed")

    def _walk(self, node: "Node", fed_by: tuple[Step, ...], **ends: Any) -> None:
        if self.depth > MAX_DEPTH:
            return
        self.depth += 1
        kind, parts = node.type, node.named_children
        if kind == "command":
            self._command(node, fed_by, ends)
        elif kind == "variable_assignment":
            name, value = (node.child_by_field_name(each) for each in ("name", "value"))
            self.values[_text(name)] = self._word(value, []) if value else ""
        elif kind == "redirected_statement":
            self._redirected(node, fed_by)
        elif kind == "for_statement":
            first, name = node.child_by_field_name("value"), node.child_by_field_name("variable")
            self.values[_text(name)] = self._word(first, []) if first else _unknown(_text(name))
            self._walk(parts[-1], ())
        elif kind != "heredoc_body":
            cwd, start = self.cwd, len(self.steps)
            for part in parts:
                before = tuple(self.steps[start:]) if kind == "pipeline" else ()
                self._walk(part, fed_by + before, **(ends if part == parts[-1] else {}))
            self.cwd = cwd if kind in ("subshell", "command_substitution") else self.cwd
        self.depth -= 1

    def _redirected(self, node: "Node", fed_by: tuple[Step, ...]) -> None:
        body, start = node.child_by_field_name("body"), len(self.steps)
        ends, after = self._ends(node)
        if body:
            self._walk(body, fed_by, **ends)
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
                key = "reads" if _text(each).lstrip("0123456789")[:1] == "<" else "writes"
                ends[key] += (self._word(target, []),) if target.type != "number" else ()
            elif each.type == "herestring_redirect":
                ends["given"] = self._word(each.named_children[-1], [])
            elif each.type == "heredoc_redirect":
                inside = each.named_children
                ends["given"] = "".join(_text(n) for n in inside if n.type == "heredoc_body")
                waiting += [n for n in inside if n.type == "file_redirect"]
                after += [n for n in inside if not n.type.startswith(("heredoc", "file_"))]
        return ends, after

    def _command(self, node: "Node", fed_by: tuple[Step, ...], ends: dict[str, Any]) -> None:
        inner: list[Step] = []
        nodes = [node.child_by_field_name("name"), *node.children_by_field_name("argument")]
        words = [self._word(each, inner) for each in nodes if each]
        while words and (rest := shell.unwrapped([words[0].rpartition("/")[2], *words[1:]])):
            words = _from_xargs(words, rest, fed_by) if words[0].endswith("xargs") else rest
        words = [words[0].rpartition("/")[2], *words[1:]] if words else []
        own = {key: value for key, value in self._ends(node)[0].items() if value}
        step = Step(words, self.cwd, fed_by=fed_by, inner=tuple(inner))._replace(**ends | own)
        self.steps.append(step)
        if step.program in ("cd", "pushd"):
            self.cwd = located(self.cwd, (step.operands or [self.values["HOME"]])[0])
        elif code := _code_in(step):
            cwd = self.cwd
            self.read(code.replace(UNKNOWN, "\1"))
            self.cwd = cwd

    def _word(self, node: "Node", inner: list[Step]) -> str:
        kind, said = node.type, _text(node)
        if kind in ("command_name", "concatenation", "string"):
            return "".join(self._word(part, inner) for part in node.children if part.type != '"')
        if kind in ("command_substitution", "process_substitution"):
            start = len(self.steps)
            self._walk(node, ())
            inner += self.steps[start:]
            last = " ".join(self.steps[-1].words[:3]) if self.steps[start:] else ""
            said_by = {"pwd": self.cwd, "git rev-parse --show-toplevel": self.cwd}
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


def _text(node: "Node | None") -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def _unknown(name: str) -> str:
    return f"{UNKNOWN}{name}{UNKNOWN}"


def _from_xargs(words: list[str], rest: list[str], fed_by: tuple[Step, ...]) -> list[str]:
    """Its arguments are what the pipe's first command lists."""
    source = fed_by[0] if fed_by else Step([], "")
    is_narrowed = len(fed_by) > 1 or source.program != "ls"
    listed = {
        "echo": source.operands,
        "printf": source.operands[1:] or source.operands,
        "ls": [f"{each}/{'x' if is_narrowed else '*'}" for each in source.operands or ["."]],
        "find": found_by(source),
        "git": ["." if rest[0] == "git" and len(fed_by) == 1 else "x"],
        "grep": ["x"],
    }
    return [w for w in rest if w != "{}"] + listed.get(source.program, [_unknown("input")])


def found_by(step: Step) -> list[str]:
    """What `find` would list: all that is in its folders, or only something there."""
    words = [word for word in step.words[1:] if word not in ("-L", "-H", "-P")]
    ends = (n for n, word in enumerate(words) if word[:1] in ("-", "(", "!", "\\"))
    tests = ("name", "path", "regex", "time", "min", "newer", "empty", "size", "user", "perm")
    # A test after `-delete` comes too late.
    before = words[: words.index("-delete")] if "-delete" in words else words
    is_narrowed = any(word[:1] == "-" and word.endswith(tests) for word in before)
    return [f"{f}/{'x' if is_narrowed else '*'}" for f in words[: next(ends, None)] or ["."]]


def _code_in(step: Step) -> str:
    """Text is code only where a shell is told to run it."""
    if step.program == "eval":
        return " ".join(step.words[1:])
    if step.program not in (*shell.SHELLS, "su"):
        return ""
    flag = next((n for n, w in enumerate(step.words[:-1]) if re.fullmatch(r"-[a-z]*c", w)), 0)
    return step.words[flag + 1] if flag else "" if step.operands else text_for(step)


def text_for(step: Step) -> str:
    """What it would read on its standard input, as far as that is written out."""
    source = step.fed_by[-1] if step.fed_by else Step([], "")
    echoed = " ".join(source.operands) if source.program in ("echo", "printf") else source.given
    return step.given or echoed
