"""What a session is told of the code unasked. It is paths and identifiers, and never prose."""

from pathlib import Path
from typing import TYPE_CHECKING

from second_brain import files
from second_brain.code.map import database
from second_brain.memory import Memory

if TYPE_CHECKING:
    from second_brain.code.map.codemap import CodeMap

LEAD = "Names from this repository's code map. code_pack, code_symbol and code_neighbors say more."
FRAME = "<second-brain-code>\n" + LEAD + "\n{}\n</second-brain-code>"
FILES, SYMBOLS_EACH = 6, 3
MAX_BRIEF_TOKENS, MAX_TASK_CHARS = 600, 1000


def save(code: "CodeMap") -> None:
    """The worker writes the brief, because a session's start has no time to rank files."""
    from second_brain.code.map import overview

    _ = code.history  # A prompt's pack needs it, and has no time to ask git.
    room = code.settings.code_brief_tokens - int(len(FRAME) / overview.BYTES_PER_TOKEN)
    found = overview.within(code, min(room, MAX_BRIEF_TOKENS))
    text = FRAME.format(overview.describe(found)) if found["files"] else ""
    files.replace(code.path.with_suffix(database.BRIEF), text.encode())


def brief(memory: Memory) -> str:
    if not memory.settings.code_brief_tokens:
        return ""
    path = database.path_for(memory.settings.home, memory.root or Path())
    return (files.read(path.with_suffix(database.BRIEF)) or b"").decode(errors="replace")


def for_task(memory: Memory, prompt: str) -> str:
    """A small pack, if the prompt asks for work on something that the code has."""
    code, task = memory.code, prompt[:MAX_TASK_CHARS]
    if not memory.settings.code_pack_tokens or len(task.split()) < 2 or not code.is_built:
        return ""
    from second_brain.code.map import coding_task
    from second_brain.search.wordlists import EVERYDAY, STOP_WORDS

    if not coding_task.is_task(code, task, EVERYDAY | STOP_WORDS):
        return ""
    from second_brain.code.map import overview, relevance
    from second_brain.code.map.relevant_symbols import anchors
    from second_brain.notes.past_sessions import recent_edits

    ranked = relevance.rank(code.corpus, code.history, task, FILES, recent_edits(memory))
    found, lines = anchors(code, ranked, task), ["The files likeliest to matter here (derived):"]
    room = memory.settings.code_pack_tokens * overview.BYTES_PER_TOKEN - len(FRAME + lines[0])
    for path in (each.path for each in ranked if (code.root / each.path).exists()):
        own = [a for a in found if a.path == path and overview.PLAIN_NAME.fullmatch(a.qualified)]
        names = ", ".join(f"{each.qualified}:{each.line}" for each in own[:SYMBOLS_EACH])
        line = f"{path}: {names}" if names else path
        if overview.PLAIN_PATH.fullmatch(path) and (room := room - len(line.encode()) - 1) >= 0:
            lines.append(line)
    return FRAME.format("\n".join(lines)) if lines[1:] else ""
