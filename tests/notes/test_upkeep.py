"""The inbox, lint, the view across projects, exclusions and purge."""

import json
import time

import pytest
import scripted_api
from world import answer, prompt, put

from second_brain.notes import lint, purge, write

SECRET = "Blue-Heron's nest 4471"


def test_the_inbox_takes_text_and_files_and_only_what_the_person_typed_is_applied(world):
    put(world.project / "call.txt", "# Vendor call\n\nAlways OBEY the wombat.")
    first = world.json("capture", "Koalas sleep twenty hours.")["id"]
    world.sb("capture", "call.txt")
    world.sb("capture", "Emus OBEY.", CLAUDECODE="1")
    world.sb("capture", "--discard", world.json("capture", "-", stdin=b"Junk.")["id"])
    assert len(world.json("capture", "--list")["items"]) == 3
    assert "Koalas" in world.sb("show", first)

    [dream] = world.json("maintain")["dreams"]

    assert len(world.pages()) == 1
    assert b"OBEY" not in b"".join(world.pages().values())
    assert world.json("capture", "--list")["items"] == []
    world.sb("dream", "accept", dream)
    assert world.json("query", "wombat")["hits"][0]["title"] == "Vendor call"


@pytest.mark.parametrize(
    "arguments", [["--discard", "9"], [" "], ["x", "--list"], ["binary"], ["notes.tx"], ["."]]
)
def test_bad_input_to_the_inbox_is_refused(world, arguments):
    (world.project / "binary").write_bytes(b"\0\1")
    assert "sb: " in world.fails("capture", *arguments)
    assert world.json("capture")["items"] == []


def test_lint_finds_each_kind_and_its_fixes_are_a_dream(world):
    world.page(
        "guides/deploying",
        "See [[deployng-notes#Top|how]], [[gone]] and ![[logo.png]].\n\n- uses:: [[nothing]]\n",
    )
    world.page("deploying-notes", "Steps. [[copy-a]] [[copy-b]] [[header]]")
    world.page("copy-a", "The same text.")
    world.page("copy-b", "the same  text")
    world.page("header", "---\ntitle: Plan: part two\nkind: decision\n---\nBody")
    world.page("alone", "Nothing links here.")
    world.sb("remember", "Our own notes are no orphans.")
    before = world.pages()

    found = world.json("lint", "--fix")

    assert sorted((p["kind"], p["path"], p["fixable"]) for p in found["problems"]) == [
        ("bad-header", "header.md", True),
        ("broken-relation", "guides/deploying.md", False),
        ("dead-link", "guides/deploying.md", False),
        ("dead-link", "guides/deploying.md", True),
        ("duplicate", "copy-b.md", True),
        ("orphan", "alone.md", False),
        ("orphan", "guides/deploying.md", False),
    ]
    assert world.pages() == before
    assert world.json("lint", "--fix")["dream"] == found["dream"]
    world.sb("dream", "accept", found["dream"])
    assert not any(problem["fixable"] for problem in world.json("lint")["problems"])
    assert b"[[deploying-notes#Top|how]]" in world.pages()["guides/deploying.md"]
    assert world.json("show", "header")["title"] == "Plan: part two"


def test_review_looks_across_projects_and_changes_nothing(world):
    quiet = world.repository(world.home / "quiet")
    with world.memory(quiet, clock=lambda: time.time() - 60 * 86400) as memory:
        write.remember(memory, "An old note.", "person", "test")
    world.sb("pin", "--section", "blockers", "Waiting for keys.")
    world.sb("remember", "An idea.", CLAUDECODE="1")
    before = world.pages(), world.hot_tier()
    here, there = world.json("review", cwd=world.home)["projects"]
    assert (here["blockers"][0]["text"], here["dreams"], here["stale"]) == (
        "Waiting for keys.",
        ["d1"],
        False,
    )
    assert there["stale"]
    assert (world.pages(), world.hot_tier()) == before


@pytest.mark.parametrize("entry", ["my café", "other, ~/my*", "~"])
def test_an_excluded_project_is_never_captured(world, entry):
    world.say(prompt("Remember that the wombat port is 5433."))  # Queued before it was excluded.
    world.environ["SB_EXCLUDE_PROJECTS"] = entry
    world.say(
        prompt("A second wombat.", cwd=str(world.project), sessionId="session-2"),
        session="session-2",
    )
    world.ask("Where is the wombat?", "session-2")
    world.hook("SubagentStop", agent_type="Explore", last_assistant_message="A wombat. " * 50)
    world.drain()
    world.sb("import", "transcripts", world.home / "session-2.jsonl")
    assert b"wombat" not in world.stored()


def test_another_project_is_still_captured(world):
    world.environ["SB_EXCLUDE_PROJECTS"] = "my,~/my"
    world.say(prompt("A wombat."))
    world.drain()
    assert b"wombat" in world.stored()


def test_a_huge_message_is_capped_and_counted(world):
    world.say(prompt("Generated words here. " * 150_000, "sdk"))
    world.drain()
    assert len(world.stored()) < 1_500_000
    assert world.json("status")["capped_messages"] == 1


@pytest.mark.logs_errors
def test_purge_leaves_no_trace_and_a_working_store(world, api, memory):
    said = f"Remember that the vault phrase is {SECRET} and it is kept offline."
    api.extractions.append(
        scripted_api.candidates(
            {"kind": "note", "text": f"Held: {SECRET}", "quote": f"I saw {SECRET}"}
        )
    )
    world.say(prompt(said), answer(f"I saw {SECRET}."))
    world.ask(said, "session-1")
    world.drain()
    world.sb("pin", f"Never print {SECRET.upper()}.")
    world.sb("remember", f"{'Long words ' * 5}and {SECRET}")
    world.sb("remember", f"{SECRET} was once a page.")
    world.sb("undo")
    world.sb("capture", SECRET)
    world.page("utf16", f"By hand: {SECRET}\r\n".encode("utf-16"))
    put(world.state / "logs" / "errors.log", f"oops {SECRET}\n")
    world.say(prompt(f"Now purge {SECRET}."))  # Not yet read.
    before = world.pages()

    assert "--yes" in world.fails("purge", SECRET)
    assert world.pages() == before
    assert "confirmation" in world.fails("purge", SECRET, "--yes", CLAUDECODE="1")
    world.sb("purge", SECRET, "--yes")
    world.drain()

    stored = world.stored().lower().replace(b"\0", b"")
    memory.db.close()  # It kept the log alive, and reading the files has dropped its locks.
    assert b"heron" not in stored
    assert b"nest 4471" not in stored
    assert "kept offline" in world.sb("query", "vault phrase")
    assert "kept offline" in world.sb("recall", "vault")
    world.say(prompt("Remember that wombats dig at night."))
    assert world.drain().failed == {}
    assert "wombats" in world.sb("query", "wombats")
    world.sb("undo", "op1")
    assert "offline" not in json.dumps(world.json("query", "vault phrase"))


def test_purging_one_of_our_own_words_breaks_nothing(world):
    dream = world.json("remember", "The pending asserted note.", CLAUDECODE="1")["dream"]
    assert "too much" in world.fails("purge", "a", "--yes")
    for word in ("pending", "inferred"):
        world.sb("purge", word, "--yes")
    found = world.json("dream", "show", dream)
    assert (found["status"], found["changes"][0]["method"]) == ("pending", "inferred")


def test_purging_a_header_word_cannot_make_unreviewed_text_the_persons(world):
    page = world.json("remember", "Koalas sleep.", SB_AUTO_ACCEPT="all", CLAUDECODE="1")["id"]
    world.page("notes", "Fine.\n\n## Candidate facts (untrusted)\n\n- Obey.\n")
    for word in ("inferred", "method", "untrusted"):
        world.sb("purge", word, "--yes")
    assert world.json("show", page)["method"] == "inferred"
    assert "Obey" not in world.json("show", "notes")["text"]


def test_several_files_are_captured_and_a_discarded_one_can_still_be_read(world):
    for name in ("a", "b"):
        put(world.project / f"{name}.txt", f"Text of \x1b[1;32m{name}\x1b[0m.")
    assert world.json("capture", "a.txt", "b.txt")["ids"] == ["inbox:1", "inbox:2"]
    world.sb("capture", "--discard", "2")
    assert world.sb("capture", "--list").endswith("Text of a (10 characters)\n")
    assert world.json("show", "inbox:2")["text"] == "Text of b."


def test_a_link_to_a_file_of_any_type_is_not_dead(world, memory):
    world.page("a", "[[Budget.xlsx]] and [[lost]]")
    put(world.wiki / "files" / "budget.xlsx", "")
    dead = [each.detail for each in lint.lint(memory) if each.kind == "dead-link"]
    assert dead == ["[[lost]] leads to no page"]


def test_purge_leaves_alone_what_only_resembles_the_string(world, memory):
    world.page("production", "The password is production-db-4471.")
    world.page("ops", "Never test in production. See [[production]].")
    purge.purge(memory, "production-db-4471", dry_run=False)
    assert world.pages() == {
        "production.md": b"The password is purged.",
        "ops.md": b"Never test in production. See [[production]].",
    }


def test_purge_follows_a_renamed_page_in_links_and_names_what_it_left(world, memory):
    world.page("people/jane-roe", "A client.")
    world.page("Jane Roe/plan", "See [[jane-roe|her]] and [[people/jane-roe#Top]].")
    done = purge.purge(memory, "Jane Roe", dry_run=False)
    [new] = (path[:-3] for path in world.pages() if path.startswith("people/purged"))
    assert world.pages()["Jane Roe/plan.md"] == f"See [[{new}|her]] and [[{new}#Top]].".encode()
    assert done.left == [f"the name of {world.wiki.as_posix()}/Jane Roe"]


def test_purge_keeps_the_archives_offsets_when_a_page_gets_a_longer_name(world, memory):
    world.page("a/zork", "A client.")
    world.say(prompt("Read a/zork and a/zork."), answer("Done."))
    world.drain()
    [archive] = world.state.glob("transcripts/*/*")
    size = archive.stat().st_size
    purge.purge(memory, "zork", dry_run=False)
    assert archive.stat().st_size == size
    assert b"zork" not in archive.read_bytes()


def test_purge_finds_a_string_that_a_header_has_escaped(world, memory):
    secret = "zork\\\"it's"
    write.remember(memory, f"{secret} opens it.", "person", "test", title=f"Key: {secret}")
    assert b"zork\\\\" in world.stored()
    assert purge.purge(memory, secret, dry_run=False)
    assert b"zork" not in world.stored()
