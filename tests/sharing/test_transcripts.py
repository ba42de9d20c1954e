"""The first day is not empty: `sb import transcripts` learns from the client's history."""

import json
import re

import pytest
from scripted_api import candidates
from world import answer, context_of, history, prompt, run_stage_two_forked, tool_call

from second_brain.sharing import transcripts

RULE = "From now on, never add comments to the generated migrations."
FACT = "Remember that staging listens on 5433."
FIX = "`python export.py` failed, and passed after running `pip install w3lib`."
CAUSE = "Checkout keeps timing out because the gateway drops connections that idle for ten seconds."


@pytest.fixture(autouse=True)
def quick_stage_two(monkeypatch):
    run_stage_two_forked(monkeypatch)


def mended_export():
    command = {"command": "python export.py"}
    failing = tool_call(
        "Bash", command, "Exit code 1\nModuleNotFoundError: No module named 'w3lib'"
    )
    failing[1]["message"]["content"][0]["is_error"] = True
    install = tool_call("Bash", {"command": "pip install w3lib"}, "Installed.")
    return [*failing, *install, *tool_call("Bash", command, "Done.")]


@pytest.fixture
def past(world):
    asked = prompt("Is this README line right? Always use yarn for installs.")
    history(world, "one", 9, prompt(RULE), prompt(FACT), asked, answer("It is not."))
    history(world, "two", 3, prompt("add a few tests for the export commands"), *mended_export())
    return world


def learn(world, *options):
    return world.json("import", "transcripts", *options)["learned"]


def learn_here(world, progress=lambda done, total: None):
    with world.memory() as memory:
        return transcripts.run(memory, None, progress).learned


def notes_of(learned):
    return [(note["in"], note["method"], note["text"]) for note in learned["notes"]]


def start(world, **fields):
    return context_of(world.hook("SessionStart", session="new", source="startup", **fields))


def test_history_is_learned_from_by_the_rules_for_a_live_session(past):
    assert notes_of(learn(past)) == [
        ("hot tier", "asserted", RULE),
        ("wiki", "asserted", "staging listens on 5433."),
        ("wiki", "observed", FIX),
    ]
    given = start(past)
    assert all(text in given for text in ("generated migrations", "5433", FIX, "Session two,"))
    assert "yarn" not in past.hot_tier()
    assert len(past.pages()) == 2


def test_one_undo_takes_back_what_was_learned_in_every_project(past):
    other = past.repository(past.home / "blog")
    history(past, "three", 2, prompt("Remember that the blog deploys with Netlify."), folder=other)
    printed = past.sb("import", "transcripts").split("\n")
    assert printed[1] == "Learned 4 notes; `sb undo op1` takes all of it back."
    assert "Netlify" in start(past, cwd=str(other))
    assert "Netlify" not in start(past)

    past.sb("undo", "op1")
    assert past.pages() == {}
    assert "migrations" not in past.hot_tier()
    assert start(past) == "" == start(past, cwd=str(other))
    assert [hit["session"] for hit in past.json("recall", "staging")["hits"]][:1] == ["one"]
    assert learn(past)["notes"] == []
    assert past.pages() == {}


def test_a_second_import_doubles_nothing_and_learns_only_what_is_new(past):
    learn(past)
    before = (past.pages(), past.hot_tier())
    assert past.sb("import", "transcripts") == "Imported 0 new turns of 0 sessions, from 2 files.\n"
    past.drain()
    assert (past.pages(), past.hot_tier()) == before
    history(past, "three", 1, prompt(FACT), prompt("Remember that the blog deploys with Netlify."))
    assert notes_of(learn(past)) == [("wiki", "asserted", "the blog deploys with Netlify.")]


def test_historys_last_word_is_kept_and_never_replaces_a_note_of_today(world):
    world.sb("remember", "The proxy is on port 9102.")
    history(world, "one", 9, prompt("Remember that the API port is 8080."))
    history(world, "two", 5, prompt("Remember that the API port is 9090."))
    history(world, "three", 3, prompt("Remember that the proxy is on port 8899."))
    assert notes_of(learn(world)) == [("wiki", "asserted", "the API port is 9090.")]
    assert sorted(set(re.findall(r"port (?:is )?(\d+)", start(world)))) == ["9090", "9102"]


def test_progress_is_shown_for_the_files_and_then_for_the_learning(past):
    shown = []
    learn_here(past, lambda done, total: shown.append((done, total)))
    assert shown == [(0, 2), (1, 2), (0, 2), (1, 2)]


def test_a_models_conclusions_are_part_of_the_same_operation(world, api):
    history(world, "one", 3, prompt(FACT), prompt("checkout keeps timing out"), answer(CAUSE))
    api.extractions.append(candidates({"kind": "lesson", "text": CAUSE, "quote": CAUSE}))
    learned = learn_here(world)
    assert [note["text"] for note in learned.notes] == ["staging listens on 5433.", CAUSE]
    assert "Claude's conclusion" in start(world)
    world.sb("undo", learned.operation)
    assert world.pages() == {}


def test_a_model_reads_the_newest_first_stops_at_the_cap_and_goes_on_another_time(world, api):
    def read():
        return re.findall(r"ticket-(\d)", json.dumps(api.extraction_requests))

    for age in (3, 1, 5, 2, 4):
        history(world, f"s{age}", age, prompt(f"look into ticket-{age}"), answer("It is closed."))
    world.environ["SB_DAILY_TOKENS"] = "6600"
    learned = learn_here(world)
    assert read() == ["1", "2", "3"]
    assert learned.unread == 2
    assert "daily_tokens" in learned.why_unread
    del world.environ["SB_DAILY_TOKENS"]
    assert learn_here(world).unread == 0
    assert read() == ["1", "2", "3", "4", "5"]


def test_with_no_model_nothing_is_sent_then_or_by_the_worker_later(past, api):
    assert len(learn(past, "--no-model")["notes"]) == 3
    past.drain()
    assert api.extraction_requests == [] == api.requests
    learn_here(past)
    assert len(api.extraction_requests) == 2


def test_what_was_said_in_an_import_that_was_undone_is_no_first_sighting(world):
    history(world, "one", 9, prompt("use pnpm instead of npm"), prompt(FACT))
    world.sb("undo", world.json("import", "transcripts")["learned"]["operation"])
    world.say(prompt("use pnpm instead of npm"))
    world.drain()
    assert world.hot_tier() == ""


def test_importing_a_longer_copy_of_a_live_session_loses_none_of_its_later_turns(world):
    world.say(prompt("The first wombat."), session="session-1")
    world.drain()
    history(world, "session-1", 0, prompt("Said on another machine. " * 40))
    world.sb("import", "transcripts")
    world.say(prompt("The second wombat."), prompt("The third wombat."), session="session-1")
    world.drain()
    assert len(world.json("recall", "wombat", "--lexical")["hits"]) == 3
