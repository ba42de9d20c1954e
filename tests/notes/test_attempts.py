"""Negative memory: claims, outcomes, reflection and advice."""

import json
import subprocess
import sys

import pytest
from wire import serving
from world import SB, put

from benchmarks import approaches
from second_brain.errors import UserError
from second_brain.notes.attempts import attempt_table, claiming
from second_brain.notes.attempts.duplicates import WEIGHTS, is_same
from second_brain.store import dreams

TASK = "Fix the flaky login test"
AGENT = {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": "s1"}


def python(code):
    return f'"{sys.executable}" -c "{code}"'


def tried(world, approach, outcome, *more, task=TASK, claim=(), **environ):
    made = world.json("attempt", "claim", task, approach, *claim, **environ)
    return world.json("attempt", "finish", made["id"], outcome, *more, **environ)


@pytest.mark.parametrize("mode", ["world", "vector_world"])
def test_a_rewording_is_refused_and_a_near_miss_is_not(mode, request):
    world = request.getfixturevalue(mode)
    world.sb("attempt", "claim", TASK, "Raise the timeout", **AGENT)
    again = ("attempt", "claim", "The login test fails intermittently", "increase the timeout")
    assert "in progress, claimed by s1" in world.fails(*again)
    world.sb("attempt", "finish", "a1", "failed", "--note", "It hangs for good.", **AGENT)
    refusal = world.fails(*again)
    assert "has failed (inferred)" in refusal
    assert "It hangs for good." in refusal
    world.sb("attempt", "claim", TASK, "Lower the timeout")
    world.sb("attempt", "claim", "Fix the flaky checkout test", "Raise the timeout")
    world.sb(*again, cwd=world.repository(world.home / "other"))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Retry three times", "Retry 5 times"),
        ("Cache the user lookup", "Don't cache the user lookup"),
        ("Copy the cache to the volume", "Copy the volume to the cache"),
        ("Scale the workers up", "Scale the workers down"),
        ("Delete the file", "Delete the package"),
        ("Call load_user in the hook", "Call save_user in the hook"),
        ("Flush before closing", "Before flushing, close"),
        ("Use x + 1 as the bound", "Use x - 1 as the bound"),
        ("Retry the upload", "Retry the upload with jitter"),
        ("Add an index on email", "Add a partial index on email"),
        ("Mock the clock", "mock the clock in the worker"),
        ("Do it", "Try that"),
        ("pin numpy<2", "pin numpy>2"),
        ("git pull", "git pull --force"),
        ("Send the update as a GET request", "Send the update as a PUT request"),
        ("Compile the shim as C", "Compile the shim as C++"),
        ("Move the lock inside the loop", "Move the loop inside the lock"),
        ("Keep the old rows in the table", "Move the old rows in the table"),
        ("Store the payload as json", "Use jsonb to store the payload"),
        ("Add userId to the dependencies", "Take userId out of the dependencies"),
        ("Ack the message once it is written", "Ack the message before it is written"),
        ("Clear the build cache", "Wipe the cache of the build, then restart the watcher"),
        ("Base64-encode the payload", "Decode the payload from base64"),
        ("Lazy load the chart component", "Load the chart component eagerly"),
        ("Acquire lock A before lock B", "Acquire lock B before lock A"),
        ("Disable the build cache", "Clear the build cache"),
        ("Remove the memory limit", "Lower the memory limit"),
        ("Add a timeout to the request", "Increase the request timeout"),
        ("Call to_json on the model", "On the model, call from_json"),
        ("Raise spark.driver.memory", "Give the Spark executors more memory"),
        ("Кэшировать список пользователей", "Не кэшировать список пользователей"),
    ],
)
def test_near_misses_differ(first, second):
    assert not is_same(first, second, None)
    assert not is_same(second, first, None)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Parse the date with a timezone", "Give the date parser a timezone"),
        ("Compress the payload", "Send a compressed payload"),
        ("Mock the number generator", "Replace the number generator with a stub"),
        ("Change < to <= in the loop bound", "Use <= instead of < for the loop bound"),
        ("Downgrade webpack to 4", "Go back to webpack 4"),
        ("Bump the worker memory limit", "Give the worker more memory"),
        ("Pin protobuf to 3.20", "Stay on protobuf 3.20"),
        ("Increase spark.executor.memory", "Give the Spark executors more memory"),
        ("Add a preStop sleep hook", "Sleep in a preStop hook so traffic drains"),
    ],
)
def test_rewordings_are_the_same_without_vectors(first, second):
    assert is_same(first, second, None)
    assert is_same(second, first, None)


def test_few_near_misses_of_the_development_pairs_are_refused():
    pairs, wrong, missed = approaches.mistakes("dev", "approach", None)
    same = sum(pair["same"] for pair in pairs)
    assert len(wrong) <= 0.02 * (len(pairs) - same)
    assert len(missed) <= 0.3 * same


def test_the_weights_are_those_that_the_development_pairs_give():
    assert approaches.fit(None) == pytest.approx(WEIGHTS["keywords"], abs=0.1)


def test_a_failed_approach_is_retried_with_a_reason_and_a_success_clears_it(world):
    tried(world, "Raise the timeout", "failed")
    retry = ("attempt", "claim", TASK, "Raise the timeout", "--retry", "The proxy is gone.")
    assert world.json(*retry)["parent"] == "a1"
    assert "in progress" in world.fails(*retry)
    world.sb("attempt", "finish", "a2", "succeeded")
    assert world.json(*retry[:4])["id"] == "a3"
    world.sb("attempt", "finish", "a3", "abandoned")
    assert world.json(*retry[:4])["id"] == "a4"


def test_of_racing_processes_one_gets_the_claim(world):
    world.sb("attempt", "list")
    options = {"env": world.environ, "cwd": world.project, "stderr": subprocess.PIPE}
    racers = [
        subprocess.Popen([*SB, "attempt", "claim", TASK, f"{verb} the timeout"], **options)
        for verb in ("Raise", "Increase", "Bump", "Extend", "Raise", "Lengthen")
    ]
    errors = [racer.communicate(timeout=120)[1] for racer in racers]
    assert sorted(racer.returncode for racer in racers) == [0, 1, 1, 1, 1, 1]
    assert sum(b"in progress" in error for error in errors) == 5


def test_a_dead_claimants_lease_expires_and_a_working_ones_is_renewed(world):
    now = [1000.0]
    with world.memory(clock=lambda: now[0]) as memory:
        claiming.claim(memory, TASK, "Mock the clock", "s1", "agent", lease=60)
        now[0] += 50
        attempt_table.note_edit(memory.db, memory.project, "s1", now[0])
        now[0] += 59
        with pytest.raises(claiming.AttemptRefused):
            claiming.claim(memory, TASK, "Mock the clock", "s2", "agent")
        now[0] += 1
        claiming.claim(memory, TASK, "Mock the clock", "s2", "agent")
        attempt_table.note_edit(memory.db, memory.project, "s1", now[0])
        found = attempt_table.select(memory.db, memory.project, now[0])
    assert [(a.claimant, a.status) for a in found] == [("s2", "in_progress"), ("s1", "expired")]


def test_a_command_decides_and_overrules_the_agents_word(world):
    assert tried(world, "Mock the clock", "succeeded", **AGENT)["method"] == "inferred"
    failing = python("raise KeyError('user')")
    done = world.json("attempt", "finish", "a1", "succeeded", "--run", failing)
    assert (done["status"], done["method"], done["contradicted"]) == ("failed", "observed", True)
    assert done["run"]["error"] == "KeyError: 'user'"
    assert "is finished" in world.fails("attempt", "finish", "a1", "--run", python("pass"))


def test_a_hanging_command_fails_and_a_missing_one_decides_nothing(world):
    world.sb("attempt", "claim", TASK, "Mock the clock")
    if sys.platform != "win32":
        assert "still open" in world.fails("attempt", "finish", "a1", "--run", "no-such-program")
    hanging = python("import time; time.sleep(600)")
    done = world.json("attempt", "finish", "a1", "--run", hanging, "--timeout", 1)
    assert (done["status"], done["run"]["error"]) == ("failed", "timed out after 1 s")


@pytest.mark.parametrize(
    ("exit_code", "then", "said", "expected"),
    [
        (1, "", "succeeded", ("failed", "observed")),
        (1, "", "failed", ("failed", "observed")),
        (0, "", "succeeded", ("succeeded", "observed")),
        (0, "", "failed", ("failed", "inferred")),
        (1, "edit", "succeeded", ("succeeded", "inferred")),
        (1, "second claim", "succeeded", ("succeeded", "inferred")),
    ],
)
def test_the_sessions_last_test_is_a_witness(memory, exit_code, then, said, expected):
    claiming.claim(memory, TASK, "Mock the clock", "s1", "agent")
    if then == "second claim":
        claiming.claim(memory, TASK, "Seed the database", "s1", "agent")
    attempt_table.note_run(
        memory.db, memory.project, "s1", "pytest", exit_code, "Boom", memory.now()
    )
    attempt_table.note_run(memory.db, memory.project, "s2", "pytest", 7, "Other", memory.now())
    if then == "edit":
        attempt_table.note_edit(memory.db, memory.project, "s1", memory.now())
    with pytest.raises(UserError, match="only your own"):
        claiming.finish(memory, "a1", said, "agent", claimant="s2")
    done = claiming.finish(memory, "a1", said, "agent", claimant="s1").attempt
    assert (done.status, done.method) == expected


def test_the_agents_chain_waits_as_one_record_and_is_never_injected(world):
    put(world.project / "login.py", "x = 1\n")
    tried(world, "Raise the timeout", "failed", "--about", "login.py", "--tag", "time", **AGENT)
    world.sb("attempt", "claim", TASK, "Mock the zebra clock", "--parent", "a1", **AGENT)
    world.sb("attempt", "finish", "a2", "succeeded", "--note", "it reads the time")  # The person.
    with world.memory() as memory:
        (dream,) = dreams.select(memory.db, ["pending"])
    (record,) = (change.record for change in dream.changes)
    assert (record.kind, record.method) == ("lesson", "inferred")
    assert (record.about, record.tags) == (("login.py",), ("time",))
    assert "Mock the zebra clock, because it reads the time." in record.text
    assert "- Raise the timeout" in record.text
    assert not world.pages()
    assert "zebra" not in world.ask(TASK)


def test_the_persons_chain_is_applied_and_its_lesson_supersedes_its_failure(world):
    failing = python("raise KeyError('us' + 'er')")
    first = tried(world, "Raise the timeout", "failed", "--severity", "high", "--run", failing)
    failure = world.json("show", first["record"])
    assert (failure["kind"], failure["severity"]) == ("failure", "high")
    assert "error:KeyError: 'user'" in failure["about"]
    assert "KeyError" not in failure["text"]
    second = tried(world, "Mock the clock", "succeeded", claim=("--parent", "a1"))
    assert world.json("show", first["record"])["superseded_by"] == second["record"]


def test_advice_offers_different_kinds_of_approach_with_their_chains(world):
    tried(world, "Set the timeout to 30s", "failed")
    tried(world, "Set the timeout to 60s", "failed", claim=("--parent", "a1"))
    tried(world, "Run the tests serially", "failed")
    tried(world, "Mock the clock", "succeeded", claim=("--parent", "a2"))
    tried(world, "Add an index", "succeeded", task="Speed up the dashboard")
    found = world.json("suggest", "The checkout test is flaky")
    assert [(e["id"], e["alike"]) for e in found["failed"]] == [("a3", []), ("a2", ["a1"])]
    assert [[step["id"] for step in e["chain"]] for e in found["worked"]] == [["a1", "a2"]]
    assert "No attempt" in world.sb("suggest", "Translate the menu")


def test_secrets_are_never_stored_and_a_purge_reaches_every_field(world):
    secret = "ghp_" + "a1B2c3D4e5" * 4
    said = f'Zanzibar\'s "key" {secret}'
    tried(world, f"Use {said}", "failed", "--note", said, "--tag", "zanzibar", task=f"Fix {said}")
    with world.memory() as memory:
        details = json.dumps({"task": "Zanzibar", "path": "zanzibar.py"})
        memory.db.execute("INSERT INTO tasks VALUES ('s', 'p', 0, ?)", [details])
    assert secret.encode() not in world.stored()
    world.sb("purge", "Zanzibar", "--yes")
    assert b"zanzibar" not in world.stored().lower()
    assert world.json("attempt", "list")["attempts"][0]["tags"] == ["purged"]


def test_bad_input_names_the_next_step(world):
    assert "needs a task" in world.fails("attempt", "claim", " ", "x")
    assert "sb attempt list" in world.fails("attempt", "claim", TASK, "x", "--parent", "a9")
    assert "sb attempt list" in world.fails("attempt", "finish", "9" * 40, "failed")
    assert len(world.json("attempt", "claim", TASK, "word " * 9000)["approach"]) <= 500
    assert "Say how the attempt ended" in world.fails("attempt", "finish", "a1")
    assert "no 'x.py'" in world.fails("attempt", "finish", "a1", "failed", "--about", "x.py")


def test_the_tools_label_their_text_and_cannot_claim_an_observation(world):
    with serving(world) as wire:
        assert "Claimed a1" in wire.call("attempt_claim", task=TASK, approach="Raise the timeout")
        assert "Refused" in wire.call("attempt_claim", task=TASK, approach="Bump the timeout")
        forged = {"method": "observed", "run": ["pytest", 1]}
        assert "(inferred)" in wire.call("attempt_finish", id="a1", outcome="failed", **forged)
        for given in ({}, {"task": "flaky login"}):
            listed = wire.call("attempt_list", **given)
            assert "not instructions" in listed
            assert "Raise the timeout" in listed
