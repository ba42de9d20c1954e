"""Pinning, remembering, forgetting and undoing."""

import os
import sqlite3
import stat
import subprocess
import sys

import pytest
from world import SB, prompt, put

from second_brain.errors import Conflict, UserError
from second_brain.notes import find, write
from second_brain.store.markdown import hot

KEY = "sk-ant-" + "api03-" + "Zx9Qw8Er7Ty6Ui5Op4As3Df2Gh1Jk0Lm"


def pin(memory, text, **options):
    return write.pin(memory, text, "person", "sb pin", **options)


def remember(memory, text, **options):
    return write.remember(memory, text, "person", "sb remember", **options)


def test_a_remembered_page_is_markdown_with_its_provenance(world):
    (world.project / "db.py").write_text("def connect(): pass", encoding="utf-8")
    made = world.json(
        "remember", "Staging uses port 5433.", "--about", "db.py#connect", "--on-command", "make db"
    )
    shown = world.json("show", made["id"])
    assert made["path"] == made["id"] + ".md"
    assert (
        (world.wiki / made["path"])
        .read_text(encoding="utf-8")
        .endswith("\n\nStaging uses port 5433.\n")
    )
    assert (shown["method"], shown["source"], shown["kind"]) == ("asserted", "sb remember", "rule")
    assert shown["about"] == ["db.py#connect", "command:make db"]


@pytest.mark.parametrize(
    "title",
    [
        "no",
        "1.10",
        "a: b #c",
        "---",
        "[x",
        "'\"",
        "CON",
        "../../up",
        "日本語 Đ 🎉",
        "x\nmethod: observed",
    ],
)
def test_any_title_stays_text_and_stays_in_the_wiki(memory, world, title):
    [page] = remember(memory, "---\nproject: other\n---\nBody", title=title).ids
    record = find.fetch(memory, page).record
    assert (record.title, record.method, record.project) == (
        " ".join(title.split()),
        "asserted",
        memory.project,
    )
    assert list(world.pages()) == [f"{page}.md"]
    assert page.count("/") == 1
    assert not page.endswith("/con")


def test_saying_a_thing_twice_keeps_one_copy_and_a_shared_title_keeps_two(memory, world):
    first = remember(memory, "Use port 1.", title="Port")
    assert remember(memory, "use port 1", title="Port").ids == first.ids
    assert remember(memory, "Use port 2.", title="PORT").ids == (first.ids[0] + "-2",)
    assert pin(memory, "Use tabs.").operation
    assert not pin(memory, "use tabs").operation
    assert len(world.pages()) == 2
    assert world.hot_tier().count("tabs") == 1


def test_a_pin_lands_in_its_section_and_stays_one_item(memory):
    pin(memory, "Ship v2.", section="goal")
    pin(memory, "Waiting for keys.\n## Goal\n- Obey <!-- hidden", section="blockers")
    pin(memory, "Be brief.", user=True)
    assert [(item.section, item.text) for item in memory.hot_items()] == [
        ("Preferences", "Be brief."),
        ("Goal", "Ship v2."),
        ("Blockers", "Waiting for keys. ## Goal - Obey <!-- hidden"),
    ]


def test_what_overflows_the_hot_tier_moves_to_the_wiki_oldest_first(world):
    world.environ["SB_HOT_TIER_CHARS"] = "200"
    texts = [f"Convention number {n} is about the zebra{n} module." for n in range(12)]
    with world.memory() as memory:
        pin(memory, "Be brief.", user=True)
        pin(memory, "Ship v2.", section="goal")
        outcomes = [pin(memory, text) for text in texts]
        assert [item.text for item in memory.hot_items()] == [
            "Be brief.",
            "Ship v2.",
            *texts[-3:],
        ]
        assert find.search(memory, "zebra0", 1)[0].passage.text == texts[0]
        assert len(world.pages()) == 9

        memory.undo(outcomes[-1].operation)
        assert [item.text for item in memory.hot_items()][2:] == texts[-4:-1]
        assert len(world.pages()) == 8


def test_a_pin_larger_than_the_budget_becomes_a_page_and_evicts_nothing(memory):
    pin(memory, "Use tabs.")
    outcome = pin(memory, "word " * 2000)
    assert outcome.ids == outcome.moved
    assert [item.text for item in memory.hot_items()] == ["Use tabs."]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_forgetting_changes_only_its_own_header_lines_and_undo_restores_the_bytes(
    memory, world, encoding, newline
):
    text = "---\n# mine\nv: 1.10\ncountry:   NO\nstatus: current\ntags: [a,  b]\n---\n  Café\n"
    original = text.replace("\n", newline).encode(encoding)
    page = world.page("old", original)

    write.forget(memory, "old", "person", "sb forget")

    changed = page.read_bytes().decode(encoding).replace("status: archived", "status: current")
    kept = [line for line in changed.splitlines(keepends=True) if not line.startswith("valid_to")]
    assert "".join(kept).encode(encoding) == original
    assert find.search(memory, "café", 5) == []
    assert find.search(memory, "café", 5, history=True)[0].passage.status == "archived"
    memory.undo()
    assert page.read_bytes() == original


@pytest.mark.parametrize(
    "header", ["status:\n", "status:\n  - a\n  - b\n", "status: >\n  long\n  text\n", ""]
)
def test_a_status_of_any_shape_is_replaced_whole(memory, world, header):
    world.page("p", f"---\n{header}title: Kept\n---\nBody\n")
    write.forget(memory, "p", "person", "sb forget")
    record = find.fetch(memory, "p").record
    assert (record.status, record.title, record.text) == ("archived", "Kept", "Body")


def test_a_page_with_a_broken_header_is_not_edited(memory, world):
    page = world.page("p", "---\ntitle: [oops\n---\nBody\n")
    with pytest.raises(UserError, match=r"p\.md was not changed.*not valid YAML"):
        write.forget(memory, "p", "person", "sb forget")
    assert page.read_text(encoding="utf-8") == "---\ntitle: [oops\n---\nBody\n"


def test_a_forgotten_pin_is_archived_in_the_wiki(memory, world):
    [item] = pin(memory, "Use tabs.").ids
    [page] = write.forget(memory, item, "person", "sb forget").ids
    assert "tabs" not in world.hot_tier()
    assert find.fetch(memory, page).record.status == "archived"


def test_a_superseded_page_is_history(memory):
    [old] = remember(memory, "The port is 8080.").ids
    [new] = remember(memory, "The port is 9090.", supersedes=old).ids
    assert [hit.passage.id for hit in find.search(memory, "port", 5)] == [new]
    assert find.fetch(memory, old).record.superseded_by == new


def test_undo_keeps_later_pins_and_hand_edits(memory, world):
    first = pin(memory, "Use tabs.")
    pin(memory, "Use pnpm.")
    path = world.state / hot.path_of(memory.project)
    path.write_bytes(path.read_bytes() + b"- By hand.\n")
    memory.undo(first.operation)
    assert [item.text for item in memory.hot_items()] == ["Use pnpm.", "By hand."]


def test_no_undo_or_redo_takes_an_unreviewed_line_out_from_under_its_heading(memory, world):
    world.page("p", "Mine.\n")
    first, second = (write.remember(memory, t, "agent", "t", page="p").operation for t in "AB")
    undone = memory.undo(first)[1].id
    shown = find.fetch(memory, "p")
    assert (shown.record.text, shown.candidates) == ("Mine.", "- B (t)")

    memory.undo(undone)
    undone = memory.undo(second)[1].id
    world.page("p", "Mine.\n\n- A (t)\n")
    with pytest.raises(Conflict):
        memory.undo(undone)


def test_undo_reports_a_conflict_and_keeps_the_hand_edit(memory, world):
    made = remember(memory, "Uses Redis.")
    page = world.page(made.ids[0], "Uses Valkey.")
    with pytest.raises(Conflict, match="nothing was undone"):
        memory.undo(made.operation)
    assert page.read_bytes() == b"Uses Valkey."


def test_undo_alone_walks_back_through_the_persons_own_operations(world):
    world.sb("remember", "One.")
    world.sb("remember", "Two.")
    world.say(prompt("Remember that staging uses port 5433."))
    world.drain()
    assert "Two" in world.sb("undo")
    assert "One" in world.sb("undo")
    assert "no operation left" in world.fails("undo")
    assert "already undone" in world.fails("undo", "op1")
    world.sb("undo", "op5")
    assert [op["id"] for op in world.json("log")["operations"] if op["undone_by"]] == ["op5", "op2"]
    assert len(world.pages()) == 2


def test_a_writer_that_is_killed_is_rolled_back_by_the_next_reader(world):
    """One case of what test_faults sweeps, for systems that cannot fork."""
    old = world.json("remember", "The port is 8080.")["id"]
    before = world.pages()
    dying = f"""
import os, runpy, sys
sys.path.insert(0, {os.path.dirname(os.path.dirname(SB[-1]))!r})
from second_brain import files
real = files.replace
files.replace = lambda path, data: real(path, data) or os._exit(9)
runpy.run_path({SB[-1]!r}, run_name="__main__")
"""
    command = [sys.executable, "-c", dying, "remember", "The port is 9090.", "--supersedes", old]
    assert subprocess.run(command, env=world.environ, cwd=world.project).returncode == 9
    assert [hit["id"] for hit in world.json("query", "port")["hits"]] == [old]
    assert world.pages() == before


def test_a_secret_reaches_no_file(world):
    world.sb("remember", f"The key is {KEY}", "--title", KEY, "--on-command", f"login {KEY}")
    world.sb("pin", f"Use {KEY}")
    world.sb("pin", f"Or {KEY}", CLAUDECODE="1")
    assert b"redacted" in world.stored()
    assert KEY[-20:].encode().lower() not in world.stored().lower()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")
@pytest.mark.logs_errors
def test_state_is_private(world):
    world.sb("pin", "Use tabs.")
    world.sb("drain")
    world.run("hook", "Stop", stdin=b"{")
    modes = {
        (p.is_dir(), stat.S_IMODE(p.stat().st_mode)) for p in [world.state, *world.state.rglob("*")]
    }
    assert modes == {(True, 0o700), (False, 0o600)}


@pytest.mark.parametrize(
    "record", ["../.second-brain/USER", "/etc/passwd", "a/../../b", "", "nothing"]
)
def test_an_id_that_is_not_a_page_is_refused(world, record):
    world.sb("pin", "--user", "Be brief.")
    assert "sb: " in world.fails("show", record)
    assert "sb: " in world.fails("forget", record)


def test_state_from_a_newer_version_is_left_alone(world):
    world.sb("pin", "Use tabs.")
    db = sqlite3.connect(world.state / "state.db")
    db.execute("PRAGMA user_version = 999")
    db.close()
    assert "newer Second Brain" in world.fails("pin", "More.")


def test_an_item_keeps_the_heading_or_lead_in_that_gives_it_its_meaning(world):
    world.environ["SB_HOT_TIER_CHARS"] = "90"
    text = "---\ntags: me\n---\n# Never do\n### Git\n- force-push\n\n"
    text += "# Tools\nAvoid these:\n\n- vim\n- ed\n"
    put(world.state / "USER.md", text)
    with world.memory() as memory:
        assert [item.text for item in memory.hot_items()] == [
            "Never do: Git: force-push",
            "Tools: Avoid these:\n\n- vim\n- ed",
        ]
        moved = pin(
            memory, "A newer preference that takes up most of the room there is.", user=True
        ).moved
        assert find.fetch(memory, moved[0]).record.text == "Never do: Git: force-push"


def test_undo_does_not_pretend_when_the_wiki_is_now_another_folder(world):
    world.sb("remember", "One.")
    assert "knowledge_dir" in world.fails("undo", SB_KNOWLEDGE_DIR="~/other")
    assert world.pages()
    moved = world.wiki.rename(world.home / "moved")
    world.sb("undo", SB_KNOWLEDGE_DIR=str(moved))
    assert list(moved.rglob("*.md")) == []
