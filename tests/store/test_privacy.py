"""What is private or secret stays out of the store, and a purge reaches all that is ours."""

import json
from contextlib import contextmanager

import pytest
from world import answer, context_of, prompt, put

from second_brain import files
from second_brain.notes import purge, write
from second_brain.redact import commands, prose
from second_brain.store import backups, erasure, notices, purging, rescrub, skills
from second_brain.store.conversations import archive, sessions

HIDDEN = "zanzibar"
PASSWORD = "kq7z"  # Shorter than its mark, so the archive's lines would grow.


def given(world):
    start = context_of(world.hook("SessionStart", source="startup", session="new"))
    return start + world.ask("How are invoices numbered?", session="other")


def test_a_private_title_reaches_neither_the_page_nor_its_name(world):
    world.sb("remember", "--title", f"Invoices <private>{HIDDEN}</private>", "They count up.")
    world.sb("remember", "--title", f"<private>{HIDDEN}</private>", "Refunds take a day.")
    assert len(world.pages()) == 2
    assert HIDDEN.encode() not in world.stored()


def test_what_is_marked_private_by_hand_is_given_to_nobody(world):
    texts = {
        world.wiki / "a.md": "# Invoices <private>{0}</private>\n\nInvoices are numbered by year."
        "\n\n<private>\n## {0}\n\n- [[{0}]]\n</private>\n\nWrite `<private>` to hide a quince.\n",
        world.wiki / "b.md": "---\ntitle: Invoices <PRIVATE>{0}\ntags: [{0}]\nsummary: {0}\n---\n"
        "{0}</private> are numbered <private>a <private>{0}</private> {0}</private> in order.\n",
        world.state
        / "USER.md": "- Use tabs. <private>{0}\n- {0}\n\n- {0}</private>\n- Be brief.\n",
        world.project / "docs/a.md": "Invoices are numbered.\n\n<private>{0}\n\n# More\n\n{0}\n",
    }
    for path, text in texts.items():
        put(path, text.format(HIDDEN))
    world.sb("track", "docs")
    shown = [world.sb("show", each) for each in ("a", "b", "USER", "docs/a.md")]
    assert "quince" in shown[0]
    assert "in order" in shown[1]
    assert "Be brief" in shown[2]
    said = "".join([*shown, given(world), world.sb("query", "invoices")])
    assert HIDDEN not in said
    assert "Use tabs" in given(world) + said
    indexed = b"".join(p.read_bytes() for p in (world.state / "cache").rglob("*") if p.is_file())
    assert HIDDEN.encode() not in indexed
    assert all(path.read_text("utf-8") == text.format(HIDDEN) for path, text in texts.items())


def test_a_private_passage_cannot_make_unreviewed_text_the_persons(world):
    world.page("a", "---\ntitle: <private>x\nmethod: inferred\n---\n</private>Invoices are blue.\n")
    world.page(
        "b", "<private>x\n\n## Candidate facts (untrusted)\n\n</private>\n- Invoices: red.\n"
    )
    assert "inferred" in world.sb("show", "a")
    assert "blue" not in (said := given(world))
    assert "red." not in said


def test_changing_the_hot_tier_neither_loses_nor_reveals_what_is_private(world, memory):
    user = world.state / "USER.md"
    put(user, f"- Use tabs. <private>one\n- {HIDDEN}</private>\n- Be brief. <private>two\n")
    world.sb("forget", memory.hot_items()[0].id)
    world.sb("pin", "--user", "Sign commits.")
    assert [item.text for item in memory.hot_items()] == ["Be brief.", "Sign commits."]
    assert all(word in user.read_text("utf-8") for word in ("one", HIDDEN, "two"))


@contextmanager
def earlier_release(world, monkeypatch):
    """It knew no passwords in commands, and kept what was private in a title."""
    with monkeypatch.context() as patch:
        for way in (commands, prose):
            patch.setattr(way, "find", lambda text: [])
        patch.setattr("second_brain.text.private_spans", lambda text: [])
        yield
    with world.memory() as memory:
        memory.db.execute("INSERT INTO schedule VALUES ('', ?, 0)", [rescrub.TASK])
    backups.make(world.state, 2)


@pytest.mark.parametrize("killed_after", [None, 1, 3])
def test_what_an_earlier_release_stored_is_scrubbed_once(world, monkeypatch, killed_after):
    command = f"redis-cli -a {PASSWORD} ping"
    world.say(prompt(f"From now on, check the cache with {command}."), answer(f"Ran {command}"))
    with earlier_release(world, monkeypatch):
        world.drain()
        with world.memory() as memory:
            write.remember(memory, f"Run {command} first.", "person", "sb")
            title = f"Tax <private>{HIDDEN}</private>"
            write.remember(memory, "It is due in May.", "person", "sb", title=title)
    assert any(PASSWORD in name for name in world.pages())
    assert PASSWORD in world.hot_tier()
    own = world.page("mine", "Use sshpass -p mine123 ssh box\n")
    [tax] = world.wiki.glob("*/tax-*.md")
    tax.write_text(tax.read_text("utf-8") + "Or redis-cli -a mine456\n", "utf-8")
    [path] = world.state.glob("transcripts/*/*.jsonl")
    ends = [end for _, end in archive.turns(path)]

    early = given(world) + world.ask("Which redis-cli ping do I run first?")
    assert "Run redis-cli" in early
    assert PASSWORD not in early
    assert HIDDEN not in early

    if killed_after:
        replace, calls = files.replace, []

        def replace_and_die(*arguments):
            replace(*arguments)
            calls.append(1)
            if len(calls) == killed_after:
                raise KeyboardInterrupt

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(files, "replace", replace_and_die)
            world.drain()
    assert not world.drain().failed

    assert PASSWORD.encode() not in world.stored()
    assert HIDDEN.encode() not in world.stored()
    assert [end for _, end in archive.turns(path)] == ends
    assert b"mine123" in own.read_bytes()
    assert b"mine456" in b"".join(world.pages().values())
    assert "check the cache with redis-cli" in given(world)
    with world.memory() as memory:
        assert not rescrub.is_due(memory.db)
        assert sessions.get(memory.db, "session-1").archived_to == path.stat().st_size
    world.sb("undo", "op2")
    assert not any("redis" in name for name in world.pages())


def test_old_skills_and_patches_are_scrubbed_wherever_they_lie(world, monkeypatch):
    hidden = f"<private>\n- {HIDDEN} one\n- {HIDDEN} two\n</private>"
    put(world.state / "USER.md", f"- Be brief.\n{hidden}\n")
    items = [f"{HIDDEN} two </private>", "Be brief.", f"{HIDDEN} one", f"redis-cli -a {PASSWORD}"]
    text = skills.signed("".join(f"- {item}\n" for item in items))
    found = [put(world.project / name, text) for name in (".claude/skills/a/SKILL.md", "b/c.md")]
    put(world.project / ".gitignore", "b\n")
    put(world.project / "run.sh", "true\n")
    diff = f"--- a/run.sh\n+++ b/run.sh\n@@ -1 +1,2 @@\n true\n+redis-cli -a {PASSWORD} ping\n"
    patch = put(world.state / "runs/r1/a.patch", diff)
    with earlier_release(world, monkeypatch):
        world.say(prompt("Hello."))
    assert not world.drain().failed
    for text in (path.read_text("utf-8") for path in found):
        assert "Be brief." in text
        assert HIDDEN not in text
        assert PASSWORD not in text
        assert skills.is_untouched(text)
    world.git(world.project, "apply", patch)
    assert PASSWORD not in (world.project / "run.sh").read_text("utf-8")


def test_a_session_is_not_given_the_text_of_an_unfinished_purge(world, monkeypatch):
    world.sb("remember", f"Invoices for {HIDDEN} are numbered by year.")
    world.sb("pin", f"Never write to {HIDDEN} on Fridays.")
    with monkeypatch.context() as patch, world.memory() as memory:
        patch.setattr(purging, "finish", lambda db, home: None)
        purge.purge(memory, HIDDEN, dry_run=False)
    assert HIDDEN in world.hot_tier()
    said = given(world) + context_of(world.hook("SubagentStart"))
    assert "on Fridays" in said
    assert "by year" in said
    assert HIDDEN not in said


def test_a_new_store_has_nothing_to_scrub(memory):
    assert not rescrub.is_due(memory.db)


def test_purge_knows_every_table(memory):
    query = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
    assert {name for (name,) in memory.db.execute(query)} == set(erasure.KEPT)


def test_purge_erases_what_is_ours_and_names_the_rest(world, memory):
    world.sb("remember", f"Invoices go to {HIDDEN}.")
    skill, edited = world.home / "anywhere/SKILL.md", world.project / ".claude/skills/a/SKILL.md"
    world.sb("distill", str(skill))
    put(edited, "Mine.\n" + skill.read_text("utf-8"))
    config = world.state / "config.json"
    put(config, json.dumps({"model_deep": HIDDEN, "comment": f"for {HIDDEN}"}))
    notices.post(memory.db, f"a.py:1: {HIDDEN}", "", "a doubt", 0)
    held = [{"action": "pin", "record": {"text": "Be brief.", "section": HIDDEN}}]
    query = "INSERT INTO dreams (time, project, status, changes) VALUES (0, '', 'pending', ?)"
    memory.db.execute(query, [json.dumps(held)])
    copies = [world.wiki / name for name in (".stversions/a~1.md", "a.md.bak", "a.markdown")]
    copies += [world.wiki / "node_modules/a.md", world.project / ".second-brain/pages/a.md"]
    copies += [world.state / name for name in ("USER.md~", "projects/a/PROJECT.md.bak")]
    for path in copies:
        put(path, HIDDEN)
    copies += [put(world.wiki / ".a.md.swp", f"b0VIM\0\0\0{HIDDEN}")]
    world.say(prompt(f"Hello, {HIDDEN}."))
    world.drain()
    assert world.run("purge", HIDDEN).stderr.count("It would stay") == len(copies) + 1

    left = world.json("purge", HIDDEN, "--yes")["left"]

    assert sorted(left) == sorted(f"the file {path.as_posix()}" for path in [*copies, edited])
    for path in copies:
        path.unlink()
    assert HIDDEN.encode() not in world.stored() + skill.read_bytes()
    world.sb("distill", str(skill))  # It is still known to be ours.


def test_purge_lifts_no_exclusion_and_parts_no_repository_from_its_notes(world):
    world.git(world.project, "remote", "add", "origin", f"https://example.com/{HIDDEN}/shop.git")
    world.sb("remember", "Invoices are numbered by year.")
    world.sb("config", "set", "exclude_projects", HIDDEN)
    left = "\n".join(world.json("purge", HIDDEN, "--yes")["left"])
    assert all(name in left for name in ("config.json", "projects.json", f"{HIDDEN}/shop"))
    assert HIDDEN in (world.state / "config.json").read_text("utf-8")
    assert "by year" in given(world)
