"""The commands that a shell line would run. Prose in an argument or a heredoc is none of them.

It needs only the standard library, so it answers before anything is installed, and a hook saves
the import of a grammar. Nothing is expanded. What a command would do is for `guards.script`.
"""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise

MAX_CHARS = 200_000
MAX_DEPTH = 4  # Of shells that are given a command.
MAX_WRAPPERS = 12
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
    "uvx": "--from --with --python -p",
}
RUNNERS = {
    *((name, "run") for name in ("uv", "poetry", "pdm", "hatch", "pipenv", "coverage")),
    *((name, "exec") for name in ("npm", "pnpm", "yarn", "bundle")),
    *((name, "dlx") for name in ("pnpm", "yarn")),
}
RUNNER_OPTIONS = "--with --project --directory --python -p --group --extra --package --env-file"
# Spellings of one flag, where a rule about it is common.
SAME_FLAG = {"git push": {"-f", "--force"}, "git commit": {"-n", "--no-verify"}}

MAX_NESTING = 40
KEYWORDS = "if then elif else fi while until do done esac { } !".split()
LOOPS = ("for", "select")
NO_COMMANDS = (*LOOPS, "[")
# What may stand between two words.
MARK = (
    r"(?P<space>[ \t\r]+|\\\n|#.*|\[\[ .{0,500}? \]\]|\(\([^()\n]{0,200}\)\))"
    r"|(?P<heredoc>\d{0,2}<<(?!<)-?)|(?P<redirect>\d{0,2}(?:<<<|&>>?|>[>|&]|<[>&]|[<>](?!\()))"
    r"|(?P<function>\(\))|(?P<end>;;|[;&|\n()])"
)
CASE_PATTERN = r"(?>(?:\s|#.*){0,200})(?!esac\b)\(?(?:[^\n();]|\\\n){1,300}\)"
NESTED = r"(?P<kept>\$\(\([^()\n]{0,200}\)\)|\$\{[^{}()`'\"\n]{0,200}\})|(?P<opening>\$\(|`)"
PIECE = (
    rf"(?s){NESTED}|(?P<process>[<>]\()|(?P<array>=\([^()]{{0,2000}}\))|\\(?P<escaped>.)"
    r"|'(?P<text>[^']*)'?|\$'(?P<ansi>(?>(?:[^'\\]|\\.)*))'?|(?P<quote>\")"
    r"|(?P<plain>[^ \t\r\n;&|()<>'\"`$\\=]+|[$\\=])"
)
QUOTED_PIECE = rf"{NESTED}|\\(?P<escaped>[\\\"$`\n])|(?P<quote>\")|(?P<plain>[^\"`$\\]+|[$\\])"

Words = list[str]


def commands(line: str, depth: int = 0) -> list[Words]:
    """Each as its words, and again without each wrapper. Empty if the line cannot be read."""
    if len(line) > MAX_CHARS or depth > MAX_DEPTH:
        return []
    found = []
    for words in split(line):
        for layer in layers(words):
            found.append(layer)
            if layer[0] in SHELLS and (code := code_given(layer)):
                found += commands(code, depth + 1)
    return found


def steps(line: str) -> list[Words]:
    """As `split`, with what feeds the commands, in order.

    That is `["<", FILE]` for an input, and `["=", NAME, VALUE, ...]` for a variable or a loop.
    """
    reader = _Reader(line, keeps_inputs=True)
    reader.commands("", 0)
    found = (["=", *w[1:2], *w[3:]] if w[0] in LOOPS else w for w in reader.found if w)
    return [words for words in found if words != ["="]]


def layers(words: Words) -> list[Words]:
    """A command, and then each that it wraps. Programs lose their folders."""
    found: list[Words] = []
    while words and len(found) <= MAX_WRAPPERS:
        found.append([words[0].rpartition("/")[2], *words[1:]])
        words = _unwrapped(found[-1])
    return found


def _unwrapped(words: Words) -> Words:
    if re.fullmatch(r"python[\d.]*", words[0]) and words[1:2] == ["-m"]:
        return words[2:]
    is_runner = tuple(words[:2]) in RUNNERS
    if not is_runner and (words[0] not in WRAPPERS or words[:2] == ["command", "-v"]):
        return []
    at, valued = 1 + is_runner, WRAPPERS.get(words[0], RUNNER_OPTIONS).split()
    while at < len(words) and re.match(r"-|\w+=|[\d.]+[smh]?$", words[at]):
        at += 2 if words[at] in valued else 1
    return words[at:]


def code_given(words: Words) -> str | None:
    """The word after a shell's `-c`."""
    return next((b for a, b in pairwise(words[1:]) if re.fullmatch(r"-[a-z]*c", a)), None)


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
                allowed = (words for words in given if begins(words, form[0]))
                excused = Counter(tuple(layer) for words in allowed for layer in layers(words))
                given = list(map(list, (Counter(map(tuple, given)) - excused).elements()))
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


def split(line: str) -> list[Words]:
    """Each command before those inside it, without its variables and redirections."""
    reader = _Reader(line)
    reader.commands("", 0)
    return [words for words in reader.found if words and words[0] not in NO_COMMANDS]


def tokens(line: str) -> list[tuple[str, bool]]:
    """Return the line's words, unquoted, and its operators, each with whether it is an operator.

    Unlike `split`, this keeps variables and redirections. `&&` is two `&` operators.
    """
    reader, found = _Reader(line), []
    while reader.at < len(line):
        if mark := reader.mark(line, reader.at):
            reader.at = mark.end()
            if mark.lastgroup != "space" or mark[0].startswith(("[[", "((")):
                found.append((mark[0], True))
        else:
            found.append((reader.word("", 0), False))
    return found


class _Reader:
    def __init__(self, line: str, *, keeps_inputs: bool = False) -> None:
        self.line, self.at, self.keeps_inputs = line, 0, keeps_inputs
        self.found: list[Words] = []
        self.heredocs: list[str] = []  # The last line of each whose body is still to come.
        self.mark, self.piece, self.quoted_piece = (
            re.compile(pattern).match for pattern in (MARK, PIECE, QUOTED_PIECE)
        )

    def commands(self, closing: str, depth: int) -> None:
        self.found.append(words := Words())
        awaited, brackets = "", 0
        while self.at < len(self.line) and depth <= MAX_NESTING:
            if self.line[self.at] == closing and (closing == "`" or not brackets):
                self.at += 1
                return
            if not (mark := self.mark(self.line, self.at)):
                self._take_word(words, awaited, closing, depth)
                awaited = ""
                continue
            self.at = mark.end()
            if mark.lastgroup in ("heredoc", "redirect"):
                awaited = "input" if mark[0].lstrip("0123456789") in ("<", "<>") else mark.lastgroup
            elif mark.lastgroup != "space":
                if mark["function"]:
                    words.clear()
                elif mark[0] == "\n":
                    self._skip_heredocs()
                elif mark[0] == ";;":
                    self._skip_case_pattern()
                brackets = max(0, brackets + (mark[0] == "(") - (mark[0] == ")"))
                self.found.append(words := [])
                awaited = ""
        self.at = len(self.line)

    def _take_word(self, words: Words, awaited: str, closing: str, depth: int) -> None:
        start, word = self.at, self.word(closing, depth)
        said = self.line[start : self.at]
        if awaited == "heredoc":
            self.heredocs.append(word)
        elif not awaited and (words or not (said in KEYWORDS or re.match(r"\w+\+?=", said))):
            words.append(word)
            if (words[0], len(words)) == ("case", 3):
                self._skip_case_pattern()
            if (words[0], len(words)) in (("case", 3), ("function", 2)):
                words.clear()
        elif self.keeps_inputs and awaited == "input":
            self.found.append(["<", word])
        elif self.keeps_inputs and not awaited and "=" in word:
            name, _, value = word.partition("=")
            values = value.strip("()").split() if value.startswith("(") else [value]
            self.found.append(["=", name.rstrip("+"), *(each.strip("\"'") for each in values)])

    def word(self, closing: str, depth: int) -> str:
        parts, is_quoted = [], False
        while piece := (self.quoted_piece if is_quoted else self.piece)(self.line, self.at):
            if piece[0] == closing and not is_quoted:
                break
            self.at, kind = piece.end(), piece.lastgroup or ""
            if kind == "quote":
                is_quoted = not is_quoted
            elif kind in ("opening", "process"):
                self.commands("`" if piece[0] == "`" else ")", depth + 1)
                parts.append(self.line[piece.start() : self.at])
            elif piece[0] != "\\\n":
                parts.append(piece[kind])
        return "".join(parts)

    def _skip_case_pattern(self) -> None:
        if pattern := re.compile(CASE_PATTERN).match(self.line, self.at):
            self.at = pattern.end()

    def _skip_heredocs(self) -> None:
        for last in self.heredocs:
            while self.at < len(self.line):
                end = self.line.find("\n", self.at) + 1 or len(self.line)
                row, self.at = self.line[self.at : end], end
                if row.strip() == last:
                    break
        self.heredocs.clear()
