"""Reading a command's result: whether it was a test run, how it ended, and what its error was."""

import re
from itertools import pairwise

from second_brain.records import BACKGROUND_TOOLS, EDIT_TOOLS, SHELL_TOOLS
from second_brain.text import one_line, shorten

MAX_COMMAND_CHARS = 4000
# A line with none of these is not parsed.
TEST_WORD = re.compile(r"test|tox|nox|jest|mocha|rspec|phpunit|check")
# The start of a command, without its wrappers and its options.
TEST_COMMAND = re.compile(
    r"(?:(?:pnpm|yarn|bun) )?"
    r"(?:pytest|unittest|tox|nox|jest|vitest|mocha|rspec|phpunit|ctest|cargo nextest"
    r"|(?:npm|pnpm|yarn|bun|deno|go|cargo|dotnet|mix|swift|mvnw?|gradlew?|rake|make|just|playwright)"
    r"(?: run)? test|make check|(?:python[\d.]* )?(?:\S*/)?manage\.py test)(?![\w.-])"
)
PLACE_OPTIONS = ("-C", "--prefix", "--filter", "-F", "--cwd", "--dir", "--workspace")
NO_RUN = ("--help", "--version", "--collect-only", "--co", "--list", "--listTests", "--no-run")
FAILED = re.compile(
    r"\b[1-9]\d* (?:failed|failing|failures?|errors?)\b|^(?:--- )?FAIL|result: FAILED", re.M
)
PASSED = re.compile(r"\b[1-9]\d* (?:passed|passing)\b|^(?:ok\b|OK\b)|test result: ok", re.M)
ERROR_LINE = re.compile(
    r"(?i)error|exception|fail|fatal|cannot|not found|no such|denied|missing|undefined|panic"
)
NAMED_ERROR = re.compile(r"(?i)(?:error|exception|fatal)(?:\[\w+\]| [A-Z]+\d+)?: +\S")
# What runners say of any failure at all.
GENERAL = frozenset(
    """error errors err failed failing failure failures fail exit exited code status make in s ms
    passed skipped test tests suites total assert assertionerror expected to be equal values true
    false none is not command with npm elifecycle lifecycle script rerun pass lib result ignored
    measured filtered out finished short summary info mismatched types build setup""".split()
)


def effect(tool: str, command: str, output: str, is_error: bool) -> str:
    """What one tool call says of the outcome: edit, pass, fail, or nothing."""
    if tool in EDIT_TOOLS:
        return "" if is_error else "edit"
    if tool not in SHELL_TOOLS or tool in BACKGROUND_TOOLS:
        return ""
    if (rest := _after_test(command[:MAX_COMMAND_CHARS])) is None:
        return ""
    if re.search(r"[|;\n]|(?<![>&])&(?![>&])", rest.strip()):
        # The exit status is a later command's, so only the runner's own summary can tell.
        summary = output[-4000:]
        return "fail" if FAILED.search(summary) else "pass" if PASSED.search(summary) else ""
    return _exit_status(output, is_error)


def _after_test(line: str, depth: int = 0) -> str | None:
    """What follows the line's first test command, with quoted text blanked. None if it has none."""
    if not TEST_WORD.search(line):
        return None
    from second_brain import shell

    # Quoted text is an argument, as in `git commit -m "x; pytest"`.
    quoted = r"""(?s)'[^']*'|"[^"]*"|\\\n"""
    bare = re.sub(quoted, lambda found: " " * len(found[0]), line).partition("<<")[0]
    for piece in re.finditer(r"(?:[^;&|()\n>]|>&?)+", bare):
        for words in shell.split(line[piece.start() : piece.end()])[:1]:
            for layer in shell.layers(words):
                if _runs_tests(layer):
                    return bare[piece.end() :]
                code = shell.code_given(layer) if layer[0] in shell.SHELLS else None
                if code and depth < shell.MAX_DEPTH:
                    rest = _after_test(code, depth + 1)
                    if rest is not None:
                        return rest + bare[piece.end() :]
    return None


def _runs_tests(words: list[str]) -> bool:
    if any(word in NO_RUN for word in words):
        return False
    pairs = pairwise(["", *words])
    plain = [word for before, word in pairs if word[:1] != "-" and before not in PLACE_OPTIONS]
    return (words[0] == "node" and "--test" in words) or bool(TEST_COMMAND.match(" ".join(plain)))


def is_test(command: str) -> bool:
    return _after_test(command[:MAX_COMMAND_CHARS]) is not None


def status(tool: str, command: str, output: str, is_error: bool) -> str:
    """How an edit or a command ended: pass, fail, ran if a pipe hid which, or nothing."""
    if tool in EDIT_TOOLS:
        return "" if is_error else "pass"
    if decided := effect(tool, command, output, is_error):
        return decided
    is_awaited = tool in SHELL_TOOLS and tool not in BACKGROUND_TOOLS
    if not is_awaited or not (ended := _exit_status(output, is_error)):
        return ""
    return "ran" if re.search(r"[|;]", command) else ended


def _exit_status(output: str, is_error: bool) -> str:
    if is_error:
        return "fail" if output.startswith("Exit code") else ""  # Otherwise it never ran.
    return "" if output.startswith("Command running in background") else "pass"


def after(outcome: str, effect: str) -> str:
    """The session's outcome once `effect` has happened. Empty means unknown."""
    return "" if effect == "edit" else effect or outcome


def error_line(output: str) -> str:
    """A named error says more than a banner does, and one that says what failed still more."""
    lines = output.splitlines()[1:] or [""]
    # pytest quotes the source, which may speak of errors, and marks its own lines with an E.
    found = [line[1:] for line in lines if line.startswith("E   ")][:1]
    found += [*filter(NAMED_ERROR.search, lines), *filter(ERROR_LINE.search, lines)]
    telling = (line for line in found[:200] if len(_telling(line[:400])) > 1)
    return shorten(one_line(next(telling, found[0] if found else lines[-1])), 200)


def shape(text: str) -> str:
    """Without what differs from one run to the next: colours, folders, addresses and numbers."""
    # `@babel/core` and `github.com/x/core` are names, and no folders.
    text = re.sub(r"(?<![\w/.-])(?:@[\w-]+|[a-z]+\.(?:com|org|io|in))/[\w./-]+", _as_word, text)
    text = re.sub(
        r"\x1b\[[\d;]*m|(?<![\w.~-])[\w.~-]{0,80}(?:/[\w.~-]{1,80}){0,30}/|0x[\da-f]+", " ", text
    )
    return " ".join(re.findall(r"[^\W\d]\w*", text.lower()))


def _as_word(found: re.Match[str]) -> str:
    return found[0].replace("/", "_")


def _telling(text: str) -> set[str]:
    return {word for word in shape(text).split() if word not in GENERAL and not _is_code(word)}


def _is_code(word: str) -> bool:
    """A compiler's number for a whole class of errors."""
    return re.fullmatch(r"(?:e|ts)\d*", word) is not None


def is_among(known: str, output: str, said: str, *, is_chosen: bool, is_same_command: bool) -> bool:
    """`said` is the output's shape. What a person chose to be told of counts, however short."""
    known = known.rpartition(" ")[0] if known.endswith("…") else known
    if not (telling := _telling(known)):
        return is_chosen and re.search(rf"(?i)(?<!\w){re.escape(known)}(?!\w)", output) is not None
    return f" {shape(known)} " in f" {said} " and (len(telling) > 1 or is_chosen or is_same_command)
