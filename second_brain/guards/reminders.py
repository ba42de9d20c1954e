"""Advice that follows from a session's tool calls: to plan, to keep it simple, and to test.

Unlike a guard, a reminder never denies a call. Each one has a setting that switches it off, and
remembers what it has seen in the session's counters (`counters.add`).

Every hook loads this module, so what only one reminder needs is imported inside its function.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from second_brain import files
from second_brain.code.access import open_map
from second_brain.guards import audit, counters
from second_brain.memory import Memory
from second_brain.text import clean, count, decode, digest

PLANNING_TOOLS = ("TodoWrite", "TaskCreate", "ExitPlanMode")
SEVERAL_FILES = 4
LARGE_CHANGE_LINES = 500
MAX_CHECKED_BYTES = 5_000_000
MAX_COMMAND_CHARS = 4000
CHECK_WORDS = (
    r"\b(?:lint|check|typecheck|build|vet|clippy|tsc|mypy|pyright|ruff|eslint|test|verify)\b"
)
# In these commands, `build` and `test` are only the names of files or branches.
NEVER_CHECKS = "git gh ls cat grep rg find echo cd rm mkdir cp mv touch head tail sed wc test"


def is_planning(tool: str) -> bool:
    return tool in PLANNING_TOOLS or tool.endswith("kb__task_state")


def note_plan(memory: Memory, session: str) -> None:
    """Record that the session has made a plan, and so needs no reminder to."""
    counters.add(memory.db, session, "planned", memory.now())


def remind_to_plan(memory: Memory, session: str, file: str) -> str:
    """Count a file that is about to be edited. Return a reminder once several have no plan."""
    counts = counters.tallies(memory.db, session)
    if not memory.settings.plan_nudge or "planned" in counts:
        return ""
    counter = f"file {digest(file, 8)}"
    counters.add(memory.db, session, counter, memory.now())
    edited = {name for name in counts if name.startswith("file ")} | {counter}
    if len(edited) < SEVERAL_FILES:
        return ""
    note_plan(memory, session)  # The reminder is given only once.
    return (
        f"Second Brain (plan-first): this change now spans {len(edited)} files with no plan. "
        "If more is to come, list the steps first; code_neighbors shows what they can break."
    )


def note_edit(memory: Memory, session: str, file: Path) -> None:
    """Record that the project's code has changed, and has not been tested since."""
    is_inside = memory.root and Path(os.path.realpath(file)).is_relative_to(memory.root)
    if is_inside and _is_code(file):
        counters.add(memory.db, session, "unverified", memory.now())
        if memory.settings.model_gate and memory.is_captured:
            counters.add(memory.db, session, f"wrote {clean(str(file))}", memory.now())


def find_quality_faults(memory: Memory, file: Path, added: str) -> Iterator[tuple[str, str]]:
    """Yield the rule and the message for each fault in a file that was just written."""
    from second_brain.guards import quality

    if memory.settings.quality_gate and file.is_file() and file.stat().st_size < MAX_CHECKED_BYTES:
        for rule, fault in quality.faults(file.as_posix(), decode(files.read(file) or b""), added):
            yield rule, f"Second Brain ({rule}), of the file just written: {fault}"


def remind_to_simplify(memory: Memory, session: str, file: Path, added: str) -> str:
    """Return a reminder for the session's first very large change to code."""
    lines = added.count("\n")
    if not memory.settings.simplicity_nudge or lines <= LARGE_CHANGE_LINES or not _is_code(file):
        return ""
    if counters.add(memory.db, session, "large", memory.now()) > 1:
        return ""
    return (
        f"Second Brain (simplicity): that was {count(lines, 'line')} in one "
        "change. Would less do, or does the repository have some of it already?"
    )


def _is_code(file: Path) -> bool:
    from second_brain.code.languages.table import PARSED_LANGUAGES, language_of

    return language_of(file.name) in PARSED_LANGUAGES


def note_command(memory: Memory, session: str, command: str) -> None:
    """If the command ran a test, a linter or a build, count the edits so far as checked."""
    from second_brain import shell, testruns

    line = command[:MAX_COMMAND_CHARS]
    commands = (words for words in shell.commands(line) if words[0] not in NEVER_CHECKS.split())
    # A word with a space in it was quoted, so it is a message and not the name of a task.
    names = " ".join(word for words in commands for word in words if " " not in word)
    if testruns.is_test(line) or re.search(CHECK_WORDS, names):
        counters.clear(memory.db, session, "unverified")


def remind_to_verify(memory: Memory, session: str) -> str:
    """At the end of a turn, ask once for the tests to be run if code was edited since they ran."""
    counts = counters.tallies(memory.db, session)
    if not memory.settings.verify_gate or not counts.get("unverified") or "verify" in counts:
        return ""
    if not (command := _find_test_command(memory)):
        return ""
    counters.add(memory.db, session, "verify", memory.now())
    audit.record(memory.settings.home, session, "verify-gate", "nudge", command, memory.now())
    return (
        "Second Brain (verify-gate): code was edited, and no test or check has run since. Run "
        f"`{command}`, or tell the person that the change is untested. This is asked only once."
    )


def _find_test_command(memory: Memory) -> str:
    """Return the runbook's best test command, or an empty string.

    The command comes from the repository and is shown to the model. So only one of a few plain
    words is used, which cannot carry an instruction.
    """
    if not open_map(memory).is_built:
        return ""
    from second_brain.code.claims import compiler
    from second_brain.code.claims.runbook import evidence

    known = evidence.add_run_results(
        memory.db, memory.project, compiler.stored(open_map(memory).db, "runbook").claims
    )
    for claim in evidence.in_order(known):
        folder, command = claim.data["folder"], claim.data["command"]
        is_plain = re.fullmatch(r"[\w./-]*", folder) and re.fullmatch(
            r"[\w./:=-]+(?: [\w./:=-]+){0,5}", command
        )
        is_safe = not claim.data.get("hazard") and not claim.data.get("is_server")
        if claim.data["purpose"] == "test" and is_plain and is_safe:
            return f"cd {folder} && {command}" if folder else str(command)
    return ""


def summarize_guards(memory: Memory, session: str) -> str:
    """Return a line for the person, if the guards have acted since the last such line."""
    counts = counters.tallies(memory.db, session)
    unreported = sum(counts.get(name, 0) for name in ("deny", "ask", "flag"))
    unreported -= counts.get("told", 0)
    if unreported <= 0 or not memory.settings.safety_banner:
        return ""
    counters.add(memory.db, session, "told", memory.now(), unreported)
    return f"{counters.summary(counts)}. /second-brain:audit has the details."
