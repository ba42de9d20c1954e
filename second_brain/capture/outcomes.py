"""How a session ended: the result of the last test command after its last edit."""

import re

from second_brain.records import EDIT_TOOLS, SHELL_TOOLS

TEST_COMMAND = re.compile(
    r"(?:^|[;&|(\n])\s*(?:\w+=\S*\s+)*(?:timeout \S+\s+)?"
    r"(?:(?:uv|poetry|pdm|hatch|pipenv) run\s+|npx\s+|bunx\s+|(?:pnpm|bundle) exec\s+)?"
    r"(?:[\w./-]*/)?(?:python[\d.]* -m\s+)?"
    r"(?:pytest|unittest|tox|nox|jest|vitest|mocha|rspec|phpunit|ctest|cargo nextest|node --test"
    r"|(?:npm|pnpm|yarn|bun|deno|go|cargo|dotnet|mix|swift|mvnw?|gradlew?|rake|make|just)"
    r"(?: run)? test|make check|manage\.py test|python[\d.]* manage\.py test)(?![\w.-])"
)
FAILED = re.compile(
    r"\b[1-9]\d* (?:failed|failing|failures?|errors?)\b|^(?:--- )?FAIL|result: FAILED", re.M
)
PASSED = re.compile(r"\b[1-9]\d* (?:passed|passing)\b|^(?:ok\b|OK\b)|test result: ok", re.M)


def effect(tool: str, command: str, output: str, is_error: bool) -> str:
    """What one tool call says of the outcome: edit, pass, fail, or nothing."""
    if tool in EDIT_TOOLS:
        return "" if is_error else "edit"
    # Quoted text is an argument, as in `git commit -m "x; pytest"`.
    bare = re.sub(r"'[^']*'|\"[^\"]*\"|<<.*", "", command[:4000], flags=re.DOTALL)
    test = TEST_COMMAND.search(bare) if tool in SHELL_TOOLS else None
    if not test or re.search(r"--(?:help|version|collect-only)", bare):
        return ""
    if re.search(r"[|;\n]|(?<![>&])&(?!>)", bare[test.end() :].strip()):
        # The exit status is a later command's, so only the runner's own summary can tell.
        summary = output[-4000:]
        return "fail" if FAILED.search(summary) else "pass" if PASSED.search(summary) else ""
    return _exit_status(output, is_error)


def status(tool: str, command: str, output: str, is_error: bool) -> str:
    """Whether an edit or any command passed or failed. Empty when that cannot be told."""
    if tool in EDIT_TOOLS:
        return "" if is_error else "pass"
    if decided := effect(tool, command, output, is_error):
        return decided
    is_own = tool in SHELL_TOOLS and not re.search(r"[|;]", command)
    return _exit_status(output, is_error) if is_own else ""


def _exit_status(output: str, is_error: bool) -> str:
    if is_error:
        return "fail" if output.startswith("Exit code") else ""  # Otherwise it never ran.
    return "" if output.startswith("Command running in background") else "pass"


def after(outcome: str, effect: str) -> str:
    """The session's outcome once `effect` has happened. Empty means unknown."""
    return "" if effect == "edit" else effect or outcome
