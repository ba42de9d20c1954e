"""Searching, and the index following the files."""

import os
import shutil
import subprocess
import sys

import pytest
from world import SB

from second_brain.notes import find


def ids(memory, text, **options):
    return [hit.passage.id for hit in find.search(memory, text, 5, **options)]


def test_hits_are_one_a_page_best_first_with_the_promised_keys(world):
    world.page("guides/db", "# Database\n\n" + "## Pool\n\nThe database pool holds ten.\n\n" * 3)
    world.page("misc", "One word on the database, among many other words about other things.")
    hits = world.json("query", "database pool")["hits"]
    assert [(hit["id"], hit["path"]) for hit in hits] == [
        ("guides/db", "guides/db.md"),
        ("misc", "misc.md"),
    ]
    assert (hits[0]["title"], hits[0]["method"], hits[0]["status"]) == (
        "Database",
        "asserted",
        "current",
    )
    assert hits[0]["snippet"] == "The database pool holds ten."
    assert hits[0]["score"] > hits[1]["score"]


def test_the_next_query_reflects_an_edit_a_move_and_a_deletion(memory, world):
    page = world.page("a", "Uses Redis.")
    assert ids(memory, "redis") == ["a"]
    stamp = page.stat()
    page.write_bytes(b"Uses Kafka.")
    if sys.platform != "win32":  # Same size, same modification time.
        os.utime(page, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert (ids(memory, "redis"), ids(memory, "kafka")) == ([], ["a"])
    page = page.rename(page.with_name("b.md"))
    assert ids(memory, "kafka") == ["b"]
    page.unlink()
    assert ids(memory, "kafka") == []


def test_only_changed_files_are_read_again(memory, world):
    for name in "abc":
        world.page(name, f"Page {name}")
    assert (memory.scan(), memory.scan()) == (3, 0)
    world.page("b", "Changed")
    assert memory.scan() == 1


def test_indexing_changes_no_file(world):
    world.page(
        "a", b"\xef\xbb\xbf---\r\nversion: 1.10\r\ncountry: NO\r\non: 2026-02-31\r\n---\r\nBody"
    )
    before = world.pages()
    world.sb("reindex")
    assert world.json("query", "body")["hits"]
    assert world.pages() == before


@pytest.mark.parametrize(
    "text", ["don't", '"x', "(a OR", "NEAR(", "*", "a:b", "\0", "", "-", "_", "\ud800", "^a {b}"]
)
def test_no_query_is_a_syntax_error(memory, world, text):
    world.page("a", "Uses Redis.")
    assert ids(memory, text) == []
    assert ids(memory, f"{text} redis") == ["a"]


@pytest.mark.parametrize(
    ("written", "asked"),
    [
        ("数据库连接池的大小是十", "连接池"),
        ("call getUserById here", "get_user_by_id"),
        ("call getUserById here", "user id"),
        ("We use PostgreSQL", "postgresql"),
        ("the cafe\u0301 menu", "CAFÉ"),
        ("the café menu", "cafe"),
        ("see src/billing/tax_rates.py", "tax_rates.py"),
        ("retries are capped", "retry wombat"),
    ],
)
def test_text_is_found_however_it_is_spelled(memory, world, written, asked):
    world.page("a", written)
    world.page("b", "Something else altogether.")
    assert ids(memory, asked) == ["a"]


def test_a_file_that_cannot_be_indexed_is_named_and_the_rest_carry_on(world):
    world.page("binary", b"\0\1\2")
    world.page("header", "---\ntitle: [oops\nproject: other-0a1b2c3d\n---\nWombat")
    world.page(
        "rules",
        "---\nJust a wombat between rules.\n---\nSee [[nowhere]], [[Good#Top|it]], `[[code]]`.",
    )
    world.page("good", "Wombat")
    world.page(".obsidian/x", "Wombat")
    assert {hit["id"] for hit in world.json("query", "wombat")["hits"]} == {"good", "rules"}
    found = [(problem["kind"], problem["path"]) for problem in world.json("lint")["problems"]]
    assert found == [
        ("unreadable", "binary.md"),
        ("bad-header", "header.md"),
        ("dead-link", "rules.md"),
        ("orphan", "header.md"),
    ]
    assert "binary.md is not text" in world.sb("doctor")


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege there")
def test_a_symlink_loop_is_walked_once(memory, world):
    world.page("a/page", "Wombat")
    (world.wiki / "a" / "loop").symlink_to(world.wiki)
    (world.wiki / "broken.md").symlink_to(world.wiki / "gone")
    assert ids(memory, "wombat") == ["a/page"]


@pytest.mark.parametrize("damage", ["garbage", "cut", "deleted"])
@pytest.mark.logs_errors
def test_the_index_rebuilds_itself(world, damage):
    world.sb("remember", "The staging database listens on port 5433.")
    index = world.state / "cache" / "pages.db"
    for use in (lambda: world.sb("query", "staging"), lambda: world.ask("staging database port?")):
        if damage == "deleted":
            shutil.rmtree(index.parent)
        else:
            index.write_bytes(
                b"garbage" * 999 if damage == "garbage" else index.read_bytes()[:9000]
            )
        assert "5433" in use()


def test_vectors_find_a_page_that_shares_no_word(vector_world):
    vector_world.page("dog", "The office dog must be fed kibble every morning.")
    vector_world.page("tax", "Invoices round tax to whole cents.")
    question = "when does the puppy get its food"
    assert [hit["id"] for hit in vector_world.json("query", question)["hits"]] == ["dog"]
    assert vector_world.json("query", question, "--lexical")["hits"] == []
    assert vector_world.json("status")["vectors"] is True


def test_reindex_returns_with_every_vector_and_embeds_only_what_is_new(vector_world):
    pages = [vector_world.page(f"p{n}", f"# Note\n\nNote number {n}.") for n in range(70)]
    assert vector_world.json("reindex") == {"changed": 70, "embedded": 70}
    pages[0].rename(pages[0].with_name("moved.md"))
    pages[1].write_bytes(b"New words.")
    assert vector_world.json("reindex") == {"changed": 3, "embedded": 1}
    assert vector_world.json("status")["vectors_pending"] == 0


@pytest.mark.parametrize("model", ["missing", "damaged"])
@pytest.mark.logs_errors
def test_without_a_model_search_runs_on_keywords_and_status_says_so(world, model):
    world.environ |= {"SB_VECTORS": "on", "SB_EMBEDDING_MODEL": str(world.home / "model")}
    if model == "damaged":
        (world.home / "model").mkdir()
        for name in ("tokenizer.json", "model.onnx"):
            (world.home / "model" / name).write_bytes(b"junk")
    world.page("a", "Uses Redis.")
    assert world.json("query", "redis")["hits"]
    assert world.json("status")["vectors"] is False
    assert "keywords only" in world.sb("status")
    assert "keywords only" in world.sb("doctor")
    assert world.json("reindex")["embedded"] == 0


def test_searching_opens_no_connection_and_turns_the_runtimes_telemetry_off(vector_world):
    vector_world.page("dog", "The office dog must be fed kibble every morning.")
    watched = f"""
import os, runpy, sys
def watch(event, details):
    if event == "socket.gethostname":  # On Windows, `platform` asks for the machine's own name.
        return
    if event.startswith("socket.") or event == "import" and details[0] == "onnxruntime" and (
        os.environ.get("ORT_DISABLE_TELEMETRY") != "1"
    ):
        os._exit(7)
sys.addaudithook(watch)
runpy.run_path({SB[-1]!r}, run_name="__main__")
"""
    command = [sys.executable, "-c", watched, "query", "puppy food"]
    done = subprocess.run(
        command, env=vector_world.environ, cwd=vector_world.project, capture_output=True
    )
    assert done.returncode == 0
    assert b"kibble" in done.stdout
