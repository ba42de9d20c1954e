"""What a session is told of the code unasked. It is paths and identifiers, and never prose."""

import re

from second_brain import files
from second_brain.code.codemap import CodeMap
from second_brain.memory import Memory

LEAD = "Names from this repository's code map. code_pack, code_symbol and code_neighbors say more."
FRAME = "<second-brain-code>\n" + LEAD + "\n{}\n</second-brain-code>"
FILES = 6
# What one asks for when code is to change, or to be understood.
WORK = re.compile(
    r"(?i)\b(?:add|allow|debug|delet|deprecat|disabl|document|enabl|extract|fix|handl|implement"
    r"|introduc|investigat|migrat|optimi[sz]|port|prevent|refactor|remov|renam|replac|rewrit"
    r"|simplif|speed|split|support|trac|validat|avoid|ensur|rais|throw|crash|fail|leak|skip)"
    r"(?:e|es|s|y|ing|ed)?\b|\b(?:bug|broken|regression|feat|perf|tests?)\b"
)
# People say these of anything, so they count only beside a name that the code has.
LOOSE_WORK = re.compile(
    r"(?i)\b(?:break|chang|creat|drop|improv|mak|mov|return|updat|writ)(?:e|es|s|ing|ed)?\b"
    r"|\b(?:us(?:e|es|ing|ed)|where (?:is|are|do|does)|how (?:is|are|does))\b"
)
ASKING = re.compile(
    r"(?i)\b(?:(?:can|could|would|will) you|i(?: want|'d like| need)(?: you)?|help me|let's)\b"
)
PERSONAL = re.compile(r"(?i)\b(?:i|me|my|you|your|us)\b")


def save(code: CodeMap) -> None:
    """The worker writes the brief, because a session's start has no time to rank files."""
    from second_brain.code import overview

    _ = code.history  # A prompt's pack needs it, and has no time to ask git.
    room = code.settings.code_brief_tokens - int(len(FRAME) / overview.BYTES_PER_TOKEN)
    found = overview.within(code, min(room, 600))
    text = FRAME.format(overview.describe(found)) if found["files"] else ""
    files.replace(code.path.with_suffix(".brief"), text.encode())


def brief(memory: Memory) -> str:
    if not memory.settings.code_brief_tokens:
        return ""
    return (files.read(memory.code.path.with_suffix(".brief")) or b"").decode(errors="replace")


def for_task(memory: Memory, prompt: str) -> str:
    """A small pack, if the prompt asks for work on something that the code has."""
    code, task = memory.code, prompt[:1000]
    if not memory.settings.code_pack_tokens or len(task.split()) < 2 or not code.is_built:
        return ""
    from second_brain.code import overview, relevance
    from second_brain.repository.pack import anchors

    if not _is_task(code, task):
        return ""
    ranked = relevance.rank(code.corpus, code.history, task, FILES)
    found, lines = anchors(code, ranked, task), ["The files likeliest to matter here (derived):"]
    room = memory.settings.code_pack_tokens * overview.BYTES_PER_TOKEN - len(FRAME + lines[0])
    for path in (each.path for each in ranked if (code.root / each.path).exists()):
        own = [a for a in found if a.path == path and overview.PLAIN_NAME.fullmatch(a.qualified)]
        line = f"{path}: {', '.join(f'{a.qualified}:{a.line}' for a in own[:3])}".rstrip(": ")
        if overview.PLAIN_PATH.fullmatch(path) and (room := room - len(line.encode()) - 1) >= 0:
            lines.append(line)
    return FRAME.format("\n".join(lines)) if lines[1:] else ""


def _is_task(code: CodeMap, task: str) -> bool:
    from second_brain.code import relevance, words
    from second_brain.search.wordlists import EVERYDAY, STOP_WORDS

    plain = {words.stem(word) for word in EVERYDAY | STOP_WORDS | {"each", "every"}}
    subject = LOOSE_WORK.sub(" ", WORK.sub(" ", task))
    said = [word for word in relevance.task_words(subject) if word not in plain]
    marks = {word: {mark for _, mark in code.postings(word)} for word in said}
    named = {word for word in said if marks[word] & {"d", "p"}}
    spelled = {
        words.whole(name) for name in words.IDENTIFIER.findall(task) if words.split(name)[1:]
    }
    if named & spelled:  # `parse_header` is code, whatever is said of it.
        return True
    known = sum(map(bool, marks.values()))
    if known < 0.6 * len(said):
        return False
    if WORK.search(task):
        return bool(named or known > 1)
    if PERSONAL.search(ASKING.sub(" ", task)):
        return len(named) > 2
    if LOOSE_WORK.search(task):
        return bool(named) and known > 1
    return len(named) > 1 and known >= 0.75 * len(said)
