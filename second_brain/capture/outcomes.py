"""How a session ended: the result of the last test command after its last edit."""

import re

EDITING_TOOLS = ("Edit", "Write", "MultiEdit", "NotebookEdit")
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
    if tool in EDITING_TOOLS:
        return "" if is_error else "edit"
    if tool not in ("Bash", "PowerShell"):
        return ""
    # Quoted text is an argument, as in `git commit -m "x; pytest"`.
    bare = re.sub(r"'[^']*'|\"[^\"]*\"|<<.*", "", command[:4000], flags=re.DOTALL)
    if not (test := TEST_COMMAND.search(bare)) or re.search(
        r"--(?:help|version|collect-only)", bare
    ):
        return ""
    if re.search(r"[|;\n]|(?<![>&])&(?!>)", bare[test.end() :].strip()):
        # The exit status is a later command's, so only the runner's own summary can tell.
        return (
            "fail"
            if FAILED.search(output[-4000:])
            else "pass"
            if PASSED.search(output[-4000:])
            else ""
        )
    if is_error:
        return "fail" if output.startswith("Exit code") else ""  # Otherwise it never ran.
    return "" if output.startswith("Command running in background") else "pass"


def status(tool: str, command: str, output: str, is_error: bool) -> str:
    """Whether an edit or any command passed or failed. Empty when that cannot be told."""
    if tool in EDITING_TOOLS:
        return "" if is_error else "pass"
    if decided := effect(tool, command, output, is_error):
        return decided
    if tool not in ("Bash", "PowerShell") or re.search(r"\||;", command):
        return ""
    if is_error:
        return "fail" if output.startswith("Exit code") else ""
    return "" if output.startswith("Command running in background") else "pass"


def after(outcome: str, effect: str) -> str:
    """The session's outcome once `effect` has happened. Empty means unknown."""
    return "" if effect == "edit" else effect or outcome
