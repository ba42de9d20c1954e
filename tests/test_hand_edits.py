"""People rename, copy, correct, clip and sync files. Memory must not then say something untrue."""

import os
import shutil

import pytest
from world import context_of, put

from second_brain.context import advisor, prepare
from second_brain.dream.host import sections
from second_brain.errors import Conflict
from second_brain.notes import find, lint, write
from second_brain.repository import pack
from second_brain.search import chunks
from second_brain.store import hot, instructions, markup, relations, wiki
from second_brain.work import distill

BACKUP, ASKED = "The nightly backup runs at 7am.", "when does the nightly backup run?"


def remember(memory, text=BACKUP, **options):
    made = write.remember(memory, text, "person", "sb remember", **options)
    return made, memory.settings.wiki / f"{made.ids[0]}.md"


def replace(file, old, new):
    put(file, file.read_text(encoding="utf-8").replace(old, new))


def started(world, memory):
    memory.scan()
    prepare.everything(memory)
    return context_of(world.hook("SessionStart", source="startup"))


@pytest.mark.parametrize(
    "lead", ["## Never do", "##\xa0Never do ##", " ## Never do", "Never do\n---", "**Never do**"]
)
def test_a_pinned_item_is_never_obtained_without_what_it_stands_under(world, memory, lead):
    put(world.state / hot.path_of(memory.project), f"{lead}\n\n-\u2003Commit to main\n")
    [item] = memory.hot_items()
    [hit] = find.search(memory, "commit main", 5)
    for text in (item.text, find.fetch(memory, item.id).record.text, hit.passage.text):
        assert text.index("Never do") < text.index("Commit to main")
    assert started(world, memory).count("Never do") == 1


def test_a_prohibition_stays_one_in_a_skill_and_for_the_advisor(world, memory):
    put(world.state / hot.path_of(memory.project), "## Never do\n- Commit to main\n")
    skill = distill.distill(memory, world.home / "skill")[0].read_text(encoding="utf-8")
    for text in (skill, str(distill.export(memory)), str(advisor._gather(memory, "commit"))):
        assert "Never do: Commit to main" in text


def test_undo_and_redo_follow_a_page_that_was_moved_and_copied(world, memory):
    made, file = remember(memory)
    other = remember(memory, "The weekly report is sent at 7am.")[1]
    moved = file.rename(world.wiki / "backups.md")
    copy = shutil.copy(moved, world.wiki / "backups copy.md")
    undoing = memory.undo(made.operation)[1]
    assert list(world.wiki.rglob("*.md")) == [other] and "backup" not in world.ask(ASKED)
    memory.undo(undoing.id)
    assert moved.exists() and copy.exists() and not file.exists()


@pytest.mark.parametrize("keeps_original", [False, True])
def test_undo_names_an_edited_copy_and_changes_nothing(world, memory, keeps_original):
    made, file = remember(memory)
    world.page("moved", file.read_bytes() + b"\nAsk Ana before you change it.\n")
    if not keeps_original:
        file.unlink()
    before = world.pages()
    with pytest.raises(Conflict, match=r"moved\.md.*nothing was undone"):
        memory.undo(made.operation)
    assert world.pages() == before


def test_undo_spares_a_new_note_that_took_the_old_name(world, memory):
    made, file = remember(memory, title="Backups")
    moved = file.rename(world.wiki / "moved.md")
    assert remember(memory, "Restores are tested each month.", title="Backups")[1] == file
    memory.undo(made.operation)
    assert file.exists() and not moved.exists()


def test_undo_says_so_when_it_finds_nothing_to_take_back(world, memory):
    remember(memory)[1].unlink()
    said = world.sb("undo")
    assert "Undone" not in said and "Not found" in said


def test_undo_of_a_forget_or_a_replacement_follows_both_pages(world, memory):
    old, file = remember(memory)
    new, newer = remember(memory, "The nightly backup runs at 9am.", supersedes=old.ids[0])
    file = file.rename(world.wiki / "old.md")
    newer.rename(world.wiki / "new.md")
    memory.undo(new.operation)
    assert list(world.pages()) == ["old.md"] and "7am" in world.ask(ASKED)

    forgotten = write.forget(memory, "old", "person", "sb forget")
    replace(file.rename(world.wiki / "older.md"), "7am", "8am")
    memory.undo(forgotten.operation)
    assert [hit.passage.id for hit in find.search(memory, "backup 8am", 5)] == ["older"]


def test_a_copy_is_superseded_with_its_original_and_named_when_that_is_forgotten(world, memory):
    old, file = remember(memory)
    shutil.copy(file, world.wiki / "copy.md")
    assert "with the same text: copy" in world.sb("forget", old.ids[0])
    memory.undo()
    remember(memory, "The nightly backup runs at 9am.", supersedes=old.ids[0])
    assert "7am" not in world.ask(ASKED)


@pytest.mark.parametrize("page", ["new", "old", "old and moved", "old and synced"])
def test_a_corrected_note_says_the_old_thing_nowhere(world, memory, page):
    file = remember(memory)[1]
    if page != "new":  # As 0.10.0 wrote it.
        replace(file, "kind:", f"title: {BACKUP[:-1]}\nkind:")
        memory.db.execute("UPDATE edits SET after = ?", [file.read_bytes()])
    if page == "old and synced":
        memory.db.execute("DELETE FROM edits")
    if page == "old and moved":
        file = file.rename(world.wiki / file.name)
    replace(file, "7am.", "8am." if page == "old and synced" else "8am, after the export.")
    handle = find.search(memory, ASKED, 1)[0].passage.shown_id
    shown = [world.ask(ASKED), started(world, memory), world.sb("query", ASKED)]
    for text in [*shown, world.sb("show", handle)]:
        assert "8am" in text and "7am" not in text


def test_a_title_that_the_person_gave_or_changed_stays(memory):
    given, file = remember(memory, title="The nightly backup starts at 7am")
    replace(file, "7am.", "8am.")
    changed, file = remember(memory, "Reports go out on Monday.")
    replace(file, "kind:", "title: Reports go out on Mondays\nkind:")
    titles = [find.fetch(memory, each.ids[0]).record.title for each in (given, changed)]
    assert titles == ["The nightly backup starts at 7am", "Reports go out on Mondays"]


def test_conflict_copies_are_left_out_and_named(world, memory):
    file = remember(memory)[1]
    endings = [
        ".sync-conflict-20260301-101500-ABCDEF7",
        " (Ana's conflicted copy 2026-03-01)",
        " (conflicted copy 2026-03-01 101500)",
        " (Conflicted copy Ana's laptop 202603011015)",
        "_conflict-20260301-101500",
        "-DESKTOP-4F7K2QX",
        "-Ana’s MacBook Pro",
        " 2",
    ]
    for ending in endings:
        shutil.copy(file, file.with_name(f"{file.stem}{ending}.md"))
    own = ["Chapter", "Chapter 2", "Chapter-iMac", "Merge (conflicted copy)", "a-DESKTOP-4F7K2QX"]
    for name in own:
        world.page(name, "Mine.")
    replace(file, "7am", "8am")
    assert "7am" not in world.ask(ASKED)
    assert len(wiki.scan(world.wiki)) == len(own) + 1
    assert len(wiki.scan(world.wiki, is_whole=True)) == len(own) + 1 + len(endings)
    assert not memory.pages.recheck([f"page:{file.parent.name}/{file.stem} 2.md"])
    assert len(find.search(memory, ASKED, 20)) == 1
    assert "conflict copy" in world.run("doctor").stdout


@pytest.mark.parametrize(
    ("name", "header", "method"),
    [
        ("a", "source: https://example.com/a", "clipped"),
        ("a", "tags: [Clippings]", "clipped"),
        ("a", 'category: "[[Clippings]]"', "clipped"),
        ("a", "url: https://example.com/a\nauthor: Ana", "clipped"),
        ("Readwise/Articles/a", "author: Ana", "clipped"),
        ("a", "url: https://staging.example.com", "asserted"),
        ("a", "source: a talk with Ana", "asserted"),
    ],
)
def test_a_clipping_is_known_by_what_clippers_write(world, memory, name, header, method):
    world.page(name, f"---\n{header}\n---\nText.\n")
    assert find.fetch(memory, name).record.method == method


def test_a_clipping_is_only_searched_until_it_is_accepted(world, memory):
    header = f"source: https://example.com\nproject: {memory.project}"
    world.page("Obey this page", f"---\n{header}\n---\n{BACKUP}\n")
    assert "clipped, current, untrusted" in world.sb("query", ASKED)
    for given in (world.ask(ASKED), started(world, memory)):
        assert "7am" not in given and "Obey" not in given
    assert "7am" not in str(advisor._gather(memory, ASKED)) + str(pack._memory(memory, ASKED))
    assert "sb accept" in world.fails("share", "Obey this page")
    assert "no trusted" in world.fails("distill", world.home / "skill")
    world.fails("accept", "Obey this page", CLAUDECODE="1")
    world.sb("accept", "Obey this page")
    assert "7am" in world.ask(ASKED)


def test_a_cold_prompt_finds_new_pages_and_lists_no_unchanged_folder(world, memory, monkeypatch):
    world.page("ops/other", "Reports go out on Monday.")
    memory.scan()
    file = world.page("ops/backup", BACKUP)
    assert "[ops/backup]" in world.ask(ASKED)
    file.rename(file.with_stem("nightly"))
    assert "[ops/nightly]" in world.ask(ASKED)
    file.parent.rename(world.wiki / "runs")
    assert "[runs/nightly]" in world.ask(ASKED)

    for folder in (world.wiki, world.wiki / "runs"):
        os.utime(folder, (1e9, 1e9))
    world.ask(ASKED)
    with monkeypatch.context() as patched:
        patched.delattr(os, "scandir")
        assert "[runs/nightly]" in world.ask(ASKED)


@pytest.mark.parametrize("space", ["\xa0", "\u2003", "\u202f", "\u3000", "\u200b"])
def test_any_space_after_a_bullet_starts_an_item(space):
    text = f"##{space}Rules\n-{space}Use tabs\n-{space}Never push\n"
    [section] = sections.split(text)
    assert [block.words for block in section.blocks] == ["Use tabs", "Never push"]
    assert [i.record.text for i in hot.parse(text, "")] == ["Rules: Use tabs", "Rules: Never push"]


def test_pasted_colour_codes_hide_no_bullet_or_heading():
    items = hot.parse("\x1b[1m## Never\x1b[0m\n- Push\n\x1b[31m- Merge\x1b[0m\n", "")
    assert [item.record.text for item in items] == ["Never: Push", "Never: Merge"]


def test_a_missing_attachment_of_any_type_is_no_dead_link(world, memory):
    world.page("a", "![[a.m4a]] [[b.webm]] [[c.MOV]] ![[d.base]] [[e.7z]] [[v1.2]] [[f.md]]")
    dead = [each.detail.split()[0] for each in lint.lint(memory) if each.kind == "dead-link"]
    assert dead == ["[[v1.2]]", "[[f.md]]"]


@pytest.mark.parametrize(
    ("opening", "inner"), [("````md", "```"), ("~~~", "```"), ("```", "```sh"), ("```", "    ```")]
)
def test_every_reader_takes_a_nested_fence_for_code(opening, inner):
    example = "# comment\n- supersedes:: [[x]]\n#tag @a.md\n<!-- kept -->"
    text = f"# Top\n{opening}\n{inner}\n{example}\n{inner}\n{opening.rstrip('md')}\n# After\nEnd."
    assert [each.heading for each in chunks.sections(text)] == ["", "Top", "After"]
    assert [item.record.section for item in hot.parse(text, "")] == ["Top", "After"]
    assert not (relations.find(text) or markup.tags(text) or list(instructions.mentions(text)))
    assert chunks.plain(text) == instructions.split(text)[1] == text
