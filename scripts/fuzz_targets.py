"""What must hold of each parser for any input. A target takes bytes and a scratch folder."""

import json
import shlex
import zlib
from contextlib import closing, suppress
from pathlib import Path

from second_brain import inputs, log, shell, testruns, user_text
from second_brain.context import instruction_files
from second_brain.context.compress import shorten
from second_brain.guards import calls, confirm, quality, script
from second_brain.guards.verdicts import GuardContext
from second_brain.learning import explicit
from second_brain.learning.classifier import Scores
from second_brain.records import Record
from second_brain.redact import keys_in, redact
from second_brain.settings import Settings
from second_brain.store.conversations import archive, sessions, transcript
from second_brain.store.markdown import header, links, markup, relations
from second_brain.store.markdown.vault import Vault
from second_brain.store.state import open_state
from second_brain.text import clean, decode

KEY = "ghp_" + "a1B2" * 9


def _text(data: bytes) -> str:
    """JSON can bring a lone surrogate, so the text may have them too."""
    return data.decode(errors="surrogateescape")


def _cut(data: bytes) -> int:
    """A place in it that is the same on a replay."""
    return zlib.crc32(data) % (len(data) + 1)


def transcripts(data: bytes, folder: Path) -> None:
    """Read while it is being written, it gives the same turns, and they are fit to keep."""
    file, waiting = folder / "transcript.jsonl", transcript.Calls()
    file.write_bytes(data[: _cut(data)])
    pieces = list(transcript.read(file, 0, waiting))
    file.write_bytes(data)
    pieces += transcript.read(file, pieces[-1].end if pieces else 0, waiting)
    turns = [line.turn for line in transcript.read(file, 0, {}) if line.turn]
    # A record counts before its line ends, whatever follows it.
    if not data[: _cut(data)].rstrip(b" \t\0\x1a").endswith(b"}"):
        assert [line.turn for line in pieces if line.turn] == turns
    for turn in turns:
        assert all(clean(field) == field for field in turn)
        assert len(turn.text) <= transcript.MAX_PROSE_CHARS + len(transcript.CUT)
        assert not keys_in(turn.text)
        assert not keys_in(turn.subject)


def archives(data: bytes, folder: Path) -> None:
    """Each turn is archived once and reads back. A damaged archive gives only whole turns."""
    file = folder / "transcript.jsonl"
    file.write_bytes(data)
    with closing(open_state(folder, 1)) as db:
        db.executescript("DELETE FROM sessions; DELETE FROM turns")
        session = sessions.adopt(db, "session-1", "project", str(file), "", 0)
        copied = archive.update(
            db, Settings({"HOME": str(folder), "SB_HOME": str(folder)}), session
        )
        assert (
            archive.update(db, Settings({"HOME": str(folder), "SB_HOME": str(folder)}), session)
            == 0
        )
    kept = [turn for turn, _ in archive.turns(archive.path_of(folder, session))]
    read = [line.turn for line in transcript.read(file, 0, {}) if line.turn]
    assert len(kept) == copied
    assert {t.text for t in kept} == {t.text for t in read}
    assert {turn._replace(context="", quoted="") for turn in kept} <= set(read)
    for turn, _ in archive.turns(file):
        assert all(isinstance(field, str) and clean(field) == field for field in turn)


def prompts(data: bytes, folder: Path) -> None:
    """What is kept is the person's exact words, and nothing in a fence is."""
    prompt = clean(_text(data))
    assert all(sentence in prompt for sentence in user_text.own_sentences(prompt))
    sure = Scores(lasting=1, rule=1, familiarity=1)
    for found in explicit.find(prompt, [(each, sure) for each in user_text.own_sentences(prompt)]):
        assert found.text
        assert found.text in found.quote
        assert found.quote in prompt
    if "~~~" not in prompt and "```" not in prompt:
        assert not user_text.own_sentences(f"~~~\n{prompt}\n~~~")
    sent = json.dumps({"prompt": "a" * 50_000 + prompt + "z" * 50_000, "cwd": prompt}).encode()
    assert json.loads(inputs.trim_prompt(sent))["cwd"] == prompt


def headers(data: bytes, folder: Path) -> None:
    """An edit is refused, or it reads back and keeps the body and the other keys."""
    text = _text(data).replace("\r", "\n").lstrip("\ufeff")  # As `rewriting.plain` gives it.
    fields, body, problem = header.read(clean(text))
    assert problem or clean(text).endswith(body)
    given = {"status": "archived", "about": ["a.py", " ".join(clean(text)[-12:].split())]}
    with suppress(header.BadHeader):
        edited = header.update(text, given)
        now, now_body, now_problem = header.read(clean(edited))
        assert now_body.lstrip("\n") == body.lstrip("\n")
        assert problem or not now_problem
        assert problem or now == fields | given
        assert header.update(edited, given) == edited


def pages(data: bytes, folder: Path) -> None:
    """A link is what is written, the index knows of it, and ending a relation changes one line."""
    text = clean(decode(data))
    vault = Vault(folder, ["a.md", "b/a.md", "b/index.md", "c.png"], [("alias", "a.md")])
    for link in links.every(text) + links.every(text, label_first=True):
        assert link.target
        assert link.written in text
        assert vault.resolve(link, "b/c.md") in ("", "a.md", "b/a.md", "b/index.md", "c.png")
    assert len(markup.visible_text(text)) <= len(text) >= len(markup.drawing_text(text))
    assert all(tag and not tag.isdecimal() for tag in markup.tags(text))
    relations.mentions(Record(text))
    found = relations.find(text)
    for relation in found[:3]:
        relation.holds(0)
        assert relations.find(str(relation)) == [relation]
        if not relation.valid_to:
            closed = relations.close(text, relation._replace(valid_to="2031-01-01"))
            after = relations.find(closed)
            assert len(after) == len(found)
            assert closed.count("\n") == text.count("\n")
            assert [b.valid_to for a, b in zip(found, after, strict=True) if a != b] == [
                "2031-01-01"
            ]
    body = instruction_files.split(instruction_files.unprivate(text))[1]
    assert body.count("\n") == text.count("\n")
    assert all(instruction_files.mentions(body))


def commands(data: bytes, folder: Path) -> None:
    """No rule fails, nothing later hides an accident, and a quoted command is only prose."""
    line, root = _text(data), folder / "project"
    scene = GuardContext(Settings({"HOME": str(folder)}), root, str(root))
    log.path(scene.settings.home).unlink(missing_ok=True)

    def rules(command: str, tool: str = "Bash") -> list[str]:
        found = calls.judge(tool, {"command": command}, scene).verdicts
        assert not any("\0" in verdict.message for verdict in found)
        return [verdict.rule for verdict in found]

    with suppress(script.Unreadable):
        rules(line)
    assert "delete-root" in rules(f"rm -rf ~\n{line}")
    assert "delete-root" in rules(f"rm -r ~\n{line}", "PowerShell")
    assert not log.recent(scene.settings.home, 0), "a rule failed"
    assert all(shell.commands(line))
    confirm.requests("Bash", {"command": line}, "call", str(root))
    quoted = shlex.quote(prose := f"a {clean(line)[:5000]}")
    assert not rules(f"git commit -m {quoted}")
    asked = confirm.requests("Bash", {"command": f"sb pin {quoted}"}, "call")
    assert [request.call for request in asked] == [confirm.shell_call(["pin", prose])]


def outputs(data: bytes, folder: Path) -> None:
    """The first line is a command, and the rest its output. That shrinks, and keeps a failure."""
    line, _, output = _text(data).partition("\n")
    output = output * (1 + 2500 // (len(output) + 1))
    testruns.shape(testruns.error_line(output))
    quality.find_injection_signs(output)
    list(quality.faults("a.js", output, output))
    if found := shorten.compress(shell.commands(line), shell.is_filtered(line), output):
        assert found.left_out
        assert len(found.text) < len(output)
        assert found.text or not output.strip()
        if line.startswith(("pytest", "cargo test", "npm test", "pip ", "git push")):
            failure = "error: it went wrong"
            found = shorten.compress(shell.commands(line), False, f"{output}\n{failure}\n")
            assert not found or failure in found.text


def secrets(data: bytes, folder: Path) -> None:
    """A second pass finds nothing, no key is left, and lines can keep their numbers."""
    text = _text(data)
    once = redact(text)
    assert not keys_in(once)
    assert redact(once) == once
    assert redact(text, keep_lines=True).count("\n") == text.count("\n")
    assert KEY not in redact(f"{text[: _cut(data)]} {KEY} {text[_cut(data) :]}")


TARGETS = {
    target.__name__: target
    for target in (transcripts, archives, prompts, headers, pages, commands, outputs, secrets)
}
