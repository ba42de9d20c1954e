"""The signals of the ranking function, and the gate."""

import shutil
import time
from datetime import date, datetime

import pytest
from world import ROOT, prompt, tool_call

from second_brain.notes import find
from second_brain.search import dates
from second_brain.store import usage
from second_brain.text import timestamp

FRIDAY = datetime(2026, 4, 10, 15).timestamp()
DAY = 86400
LOG = "\n".join(f"2026-03-02 10:00:{n % 60:02} INFO worker-{n} poll ok" for n in range(3000))
NOTES = {
    "db": "The staging database listens on port 5433.",
    "cache": "The production cache is Valkey, and it listens on port 6380.",
    "tax": "Invoices round tax to whole cents, because of PAY-2041.",
    "mail": "Outgoing mail goes through the relay, which allows 50 messages a minute.",
    "release": "Run the tests with `just ci` before tagging a release.",
}


@pytest.fixture
def notes(vector_world):
    for name, text in NOTES.items():
        vector_world.page(name, text)
    return vector_world


def ids(memory, text):
    return [hit.passage.id for hit in find.search(memory, text, 5)]


def dated(world, name, text, when, **header):
    lines = "".join(f"{key}: {value}\n" for key, value in header.items())
    world.page(name, f"---\ntitle: Note\nvalid_from: {timestamp(when)}\n{lines}---\n{text}")


@pytest.mark.parametrize(
    ("asked", "right", "near"),
    [
        ("PAY-2041", "Fixed in PAY-2041.", "We pay 2041 invoices, see PAY-2040."),
        ("v1.10", "Pinned to 1.10 for now.", "Pinned to 11.0 and 10.1 for now."),
        ("parse_config", "Call parseConfig first.", "We parse the config, then parse more config."),
        ("src/auth/session.py", "See src/auth/session.py.", "See src/billing/session.ts."),
        ("when did we choose kafka", "We chose Kafka.", "We like Kafka."),
        ("connection pool", "The connection pool is small.", "The pool connection is small."),
    ],
)
def test_the_exact_thing_beats_a_near_miss(memory, world, asked, right, near):
    world.page("z", right)
    world.page("a", near)
    assert ids(memory, asked)[0] == "z"


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("last Tuesday", "2026-04-07", "2026-04-07"),
        ("on Friday", "2026-04-03", "2026-04-03"),
        ("yesterday", "2026-04-09", "2026-04-09"),
        ("last week", "2026-03-30", "2026-04-05"),
        ("last month", "2026-03-01", "2026-03-31"),
        ("in March", "2026-03-01", "2026-03-31"),
        ("in December", "2025-12-01", "2025-12-31"),
        ("last April", "2025-04-01", "2025-04-30"),
        ("two weeks ago", "2026-03-24", "2026-03-30"),
        ("the past 3 days", "2026-04-07", "2026-04-10"),
        ("8 May, 2023", "2023-05-08", "2023-05-08"),
        ("Feb 29th", "2024-02-29", "2024-02-29"),
        ("2025-11-03", "2025-11-03", "2025-11-03"),
        ("in 2024", "2024-01-01", "2024-12-31"),
    ],
)
def test_a_date_is_read_as_people_mean_it(text, first, last):
    spans, rest = dates.find(f"what broke {text}?", FRIDAY)
    assert spans[0] == (date.fromisoformat(first), date.fromisoformat(last))
    assert rest.replace("the ", "") == "what broke ?"


@pytest.mark.parametrize(
    "text",
    ["it may fail", "port 2024", "2026-13-45", "logs/2026-01-02.txt", "PAY-2041", "31 February"],
)
def test_these_are_not_dates(text):
    assert dates.find(text, FRIDAY) == ([], text)


def test_the_newer_of_two_equal_notes_leads_unless_the_question_names_the_others_date(world):
    dated(world, "a-march", "The deploy failed.", FRIDAY - 25 * DAY)
    dated(world, "z-april", "The deploy failed.", FRIDAY - DAY)
    with world.memory(clock=lambda: FRIDAY) as memory:
        assert ids(memory, "deploy failed") == ["z-april", "a-march"]
        assert ids(memory, "the deploy that failed in March") == ["a-march", "z-april"]


@pytest.mark.parametrize(("half_life", "share"), [("90", 0.5), ("45", 0.25), ("0", 0)])
def test_recency_halves_with_each_half_life(world, half_life, share):
    world.environ["SB_HALF_LIFE_DAYS"] = half_life
    dated(world, "new", "The deploy failed.", FRIDAY)
    dated(world, "old", "The deploy failed.", FRIDAY - 90 * DAY)
    with world.memory(clock=lambda: FRIDAY) as memory:
        new, old = (hit.shares.recency for hit in find.search(memory, "deploy", 2))
    assert old == pytest.approx(new * share)
    assert bool(new) == bool(share)


def test_the_persons_current_word_outranks_stale_and_unreviewed_text(memory, world):
    dated(world, "a-inferred", "The deploy failed.", FRIDAY, method="inferred")
    dated(world, "b-stale", "The deploy failed.", FRIDAY, status="stale")
    dated(world, "c-asserted", "The deploy failed.", FRIDAY)
    assert ids(memory, "deploy") == ["c-asserted", "b-stale", "a-inferred"]


def test_a_page_named_for_the_subject_outranks_one_that_mentions_it(memory, world):
    dated(world, "a", "# Rota\n\nAsk Kim about backups, backups and backups.", FRIDAY)
    dated(world, "z", "# Backups\n\nAsk Kim, who has the rota for this month.", FRIDAY)
    named, mentioning = find.search(memory, "backups", 2)
    assert named.passage.id == "z"
    assert named.shares.title > mentioning.shares.title == 0


def test_a_short_page_outranks_a_long_one_with_the_same_passage(memory, world):
    other = " ".join(f"item{number}" for number in range(3000))
    dated(world, "a-long", f"# Ops\n\nThe deploy failed.\n\n## Other\n\n{other}", FRIDAY)
    dated(world, "z-short", "# Ops\n\nThe deploy failed.", FRIDAY)
    short, long = find.search(memory, "deploy failed", 2)
    assert short.passage.id == "z-short"
    assert short.shares.focus > 2 * long.shares.focus


def test_a_pages_record_in_sessions_counts_from_the_third_outcome(world, memory):
    world.page("db", NOTES["db"])
    shares = []
    for number, ending in enumerate(["3 passed", None, "3 passed", "3 passed"]):
        session = f"session-{number}"
        assert "5433" in world.ask("staging database port", session)
        edit = tool_call("Edit", {"file_path": "a.py"}, "done")
        tests = tool_call("Bash", {"command": "pytest -q"}, ending) if ending else []
        world.say(prompt("Go"), *edit, *tests, session=session)
        world.drain()
        shares.append(find.search(memory, "staging", 1)[0].shares.usefulness)
    assert shares[:3] == [0, 0, 0]
    assert shares[3] > 0
    assert usage.effectiveness(0, 2) == 0 > usage.effectiveness(0, 3)


def test_a_page_that_is_fetched_gains_a_little(world, memory):
    for name in "az":
        dated(world, name, "The deploy failed.", FRIDAY)
    world.sb("show", "z", CLAUDE_CODE_SESSION_ID="s1")
    assert ids(memory, "deploy") == ["z", "a"]


def test_rank_fusion_is_a_setting_and_finds_the_same_page(notes):
    asked = ("query", "which port does the staging database use")
    by_score, by_rank = notes.json(*asked)["hits"], notes.json(*asked, SB_FUSION="rrf")["hits"]
    assert by_score[0]["id"] == by_rank[0]["id"] == "db"
    assert by_rank[0]["score"] == pytest.approx(1.24, abs=0.01) != by_score[0]["score"]


@pytest.mark.parametrize("warm", [False, True])
def test_the_gate_on_five_notes(notes, warm):
    for asked, name in [
        ("Is PAY-2041 done?", "tax"),
        ("how many messages can the mail relay take", "mail"),
        ("how do I run the tests?", "release"),
    ]:
        given = notes.ask(asked, warm=warm)
        assert NOTES[name] in given
        assert given.count("\n[") == 1
    for asked in [
        "thanks",
        "",
        "make the button blue",
        "port this module to Rust",
        "go ahead",
        "don't",
    ]:
        assert notes.ask(asked, warm=warm) == ""


@pytest.mark.parametrize("warm", [False, True])
def test_list_numbers_a_year_and_filler_are_no_reason_to_give_a_note(notes, warm):
    notes.page("exits", "Since 2024, exit codes are 1 for no match and 2 for a crash, always.")
    notes.sb("reindex")
    for asked in [
        "a few things: 1. center the logo 2. shrink the footer",
        "put 2024 in the copyright line of the footer",
        "the sidebar has always been too wide since the redesign",
    ]:
        assert notes.ask(asked, warm=warm) == "", asked
    assert "no match" in notes.ask("what does exit code 2 mean", warm=warm)


@pytest.mark.parametrize("warm", [False, True])
def test_a_long_prompt_needs_more_than_a_couple_of_shared_words(notes, warm):
    rambling = (
        "The onboarding wizard feels cramped on tablets, so widen the avatar picker, round the "
        "corners of the cards, soften the shadows, swap the serif headings for the brand typeface, "
        "animate the whole carousel, and keep the confetti for the celebration screen."
    )
    assert notes.ask(rambling, warm=warm) == ""
    asked = f"{rambling} Then find out why tax on invoices is off by a few cents."
    assert NOTES["tax"] in notes.ask(asked, warm=warm)


@pytest.mark.parametrize("warm", [False, True])
@pytest.mark.parametrize(
    "form",
    [
        "{0}\n{1}",
        "{1}\n\n{0}",
        "{0}\n```\n{1}\n```",
        "{0} {2}",
        "Hi, I have a quick question for you.\n{0}\n{1}",
        "{1}\n{0}\nThanks in advance for your help!",
        "Look:\n```\n{1}\n```\n{0}",
    ],
)
def test_a_question_is_found_around_a_huge_paste(notes, form, warm):
    asked = form.format("Why can't I connect to the staging database?", LOG, LOG.replace("\n", " "))
    assert NOTES["db"] in notes.ask(asked, warm=warm)
    assert notes.ask(form.format("Tidy this up for me, please.", LOG, LOG), warm=warm) == ""


@pytest.mark.parametrize("warm", [False, True])
def test_a_follow_up_leans_on_the_prompt_before_and_a_new_subject_does_not(notes, warm):
    notes.ask("Where does the nightly billing export write its files?", "s", warm=warm)
    notes.ask("thanks", "s", warm=warm)
    notes.page("kept", "Files of the nightly billing export are kept for ninety days.")
    notes.sb("reindex")
    follow_up = "and how long are they kept?"
    assert notes.ask(follow_up, warm=warm) == ""
    assert notes.ask("make it blue", "s", warm=warm) == ""
    assert "ninety days" in notes.ask(follow_up, "s", warm=warm)


def test_the_previous_prompt_is_kept_without_secrets_or_private_text(world):
    token = "ghp_" + "a1B2" * 9
    world.ask(f"Deploy the wombat with {token} <private>xyzzy</private>", "s")
    assert b"wombat" in world.stored()
    assert token.encode() not in world.stored()
    assert b"xyzzy" not in world.stored()


def test_why_shows_what_the_hook_gives_each_signals_share_and_what_was_left_out(notes):
    asked = "which port does the staging database use"
    found = notes.json("why", asked)
    [given] = found["injected"]
    assert found["context"] == notes.ask(asked, warm=True)
    assert given["id"] == "db"
    assert sum(given["signals"].values()) == pytest.approx(given["score"], abs=0.001)
    assert given["signals"]["keywords"] > 0 < given["signals"]["meaning"]
    assert found["left_out"][0]["id"] == "cache"
    assert found["left_out"][0]["reason"]
    assert "Nothing would be injected" in notes.sb("why", "make the button blue")


def test_changing_the_model_rebuilds_the_vectors_and_never_mixes_them(notes, model_cache):
    notes.sb("reindex")
    other = shutil.copytree(
        next(model_cache.glob("hub/models--Xenova*/snapshots/*")), notes.home / "other"
    )
    notes.environ["SB_EMBEDDING_MODEL"] = str(other)
    assert notes.json("status")["vectors_pending"] == 5
    assert notes.json("reindex")["embedded"] == 5
    with notes.memory() as memory:
        stored = memory.pages.use(
            lambda index: index.db.execute("SELECT model FROM vectors").fetchall()
        )
    assert [row[0].startswith(str(other)) for row in stored] == [True] * 5


def test_an_index_that_followed_edits_ranks_as_a_new_one_does(notes):
    def ranked(memory):
        return [
            (h.passage.id, round(h.score, 4))
            for h in find.search(memory, "port of the database", 9)
        ]

    now = time.time()
    with notes.memory(clock=lambda: now) as memory:
        ranked(memory)
        notes.page("db", "The database moved to port 7000.")
        (notes.wiki / "cache.md").unlink()
        notes.page("new", "Each port is firewalled.")
        followed = ranked(memory)
        memory.pages.discard()
        assert ranked(memory) == followed
        assert followed[0][0] == "db"


def test_a_large_wiki_is_silent_off_topic_and_its_watcher_sees_a_new_page(world):
    for number in range(400):
        world.page(
            f"area{number % 9}/p{number}",
            f"Service s{number} keeps its queue in region r{number % 30}.",
        )
    world.sb("reindex")
    short = (
        (ROOT / "benchmarks" / "data" / "off-topic.txt").read_text(encoding="utf-8").splitlines()
    )
    assert [asked for asked in short if world.ask(asked, warm=True)] == []
    world.page("area3/db", NOTES["db"])
    assert NOTES["db"] in world.ask("Which port does the staging database use?", warm=True)
