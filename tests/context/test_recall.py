"""Past conversations: importing, searching and reading them."""

import json
import os

import pytest
from world import answer, prompt, record, tool_call

from second_brain import testruns
from second_brain.context import recall
from second_brain.sharing import transcripts
from second_brain.store.conversations import sessions

REPORT = "The exporter is slow because it opens one connection for each row. " * 4


def history(world, session, records, day="2026-03-02", cwd=None, name=None):
    """A transcript in the client's own folder."""
    path = world.home / ".claude" / "projects" / "-some-folder" / f"{name or session}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    where = {
        "sessionId": session,
        "cwd": str(cwd or world.project),
        "timestamp": f"{day}T12:00:00.000Z",
    }
    with path.open("a", encoding="utf-8") as file:
        file.writelines(json.dumps(each | where) + "\n" for each in records)
    return path


def found(world, text, *options):
    return [
        (hit["session"], hit["snippet"]) for hit in world.json("recall", text, *options)["hits"]
    ]


def test_a_live_conversation_is_recalled_with_the_transcripts_own_ids(world):
    asked = prompt("Why did we drop the wombat cache?", timestamp="2026-03-02T09:00:00.000Z")
    world.say(asked)
    world.drain()
    [hit] = world.json("recall", "wombat")["hits"]
    assert (hit["session"], hit["turn"], hit["time"]) == (
        "session-1",
        asked["uuid"],
        "2026-03-02T09:00:00Z",
    )

    world.say(answer("It served stale prices after every deploy."), prompt("Fine."))
    world.drain()
    # The answer shares no word with the search. It is found by the question before it.
    assert "stale prices" in found(world, "wombat cache")[1][1]
    assert len(found(world, "wombat cache", "--by", "session")) == 1


def test_recall_filters_by_project_and_time_and_favours_a_named_date(world):
    other = world.repository(world.home / "other")
    history(world, "january", [prompt("The deploy failed.")], "2026-01-15")
    history(world, "march", [prompt("The deploy failed."), answer("Wombats did it.")], "2026-03-15")
    history(world, "elsewhere", [prompt("The deploy failed.")], cwd=other)
    world.sb("import", "transcripts")

    def sessions_for(text, *options):
        return [session for session, _ in found(world, text, "--by", "session", *options)]

    assert sorted(sessions_for("deploy")) == ["january", "march"]
    assert sessions_for("the deploy in January 2026")[0] == "january"
    assert sessions_for("what did we do on 15 March 2026") == ["march"]
    assert sessions_for("deploy", "--since", "2026-02-01") == ["march"]
    assert sessions_for("deploy", "--until", "January 2026") == ["january"]
    assert sessions_for("deploy", "--project", "other") == ["elsewhere"]
    assert len(sessions_for("deploy", "--project", "all")) == 3
    assert "not a date" in world.fails("recall", "deploy", "--since", "soon")
    assert "other-" in world.fails("recall", "deploy", "--project", "nope")


def test_recall_finds_by_meaning_straight_after_an_import(vector_world):
    history(vector_world, "s1", [prompt("The office dog must be fed kibble every morning.")])
    history(vector_world, "s2", [prompt("Invoices round tax to whole cents.")])
    vector_world.sb("import", "transcripts")
    assert [session for session, _ in found(vector_world, "when does the puppy get its food")] == [
        "s1"
    ]


def test_reading_gives_a_window_around_the_turn(world, memory):
    turns = [prompt(f"Turn number {n}.") for n in range(9)]
    world.say(*turns)
    world.drain()
    text = recall.read(memory, "session-1", turns[4]["uuid"], 1)
    assert [n for n in range(9) if f"number {n}." in text] == [3, 4, 5]


def test_an_import_reads_old_formats_and_names_what_it_skips(world):
    old = [
        {"type": "summary", "summary": "Summarised wombat", "leafUuid": "x"},
        record("user", "Caveat: generated wombat", isMeta=True),
        record("user", [{"type": "text", "text": "Remember that the wombat port is 5433."}]),
        record(
            "assistant",
            [{"type": "thinking", "thinking": "wombat"}, {"type": "text", "text": "Noted."}],
        ),
    ]
    path = history(world, "old", old, name="another-name")
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n").rstrip())
    history(world, "old", [record("user", "Sidechain wombat", isSidechain=True)], name="agent-1")
    path.with_name("junk.jsonl").write_bytes(b"\0\1 not json")

    done = world.json("import", "transcripts")
    world.drain()

    assert (done["sessions"], done["turns"]) == (1, 2)
    assert "junk.jsonl" in str(done["skipped"])
    assert found(world, "wombat")[0] == ("old", "Remember that the wombat port is 5433.")
    assert "does not exist" in world.fails("import", "transcripts", "nowhere")


def test_an_import_that_is_stopped_resumes_and_a_grown_transcript_is_read_from_where_it_was(
    world, memory
):
    for number in range(4):
        os.utime(history(world, f"s{number}", [prompt(f"Wombat {number}")]), (number + 1e9,) * 2)

    def stop_half_way(done, total):
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        transcripts.run(memory, None, stop_half_way)
    assert [world.json("import", "transcripts")["turns"] for _ in range(2)] == [2, 0]

    path = history(world, "s0", [prompt("Wombat again")])
    path.write_bytes(
        path.read_bytes().replace(b"Wombat 0", b"Changed!")
    )  # It must not be read again.
    assert world.json("import", "transcripts")["turns"] == 1
    assert len(found(world, "wombat", "-k", 9)) == 5


def test_history_whose_folder_is_gone_is_found_only_by_its_name(world):
    history(world, "lost", [prompt("A lost wombat.")], cwd=world.home / "gone")
    world.sb("import", "transcripts")
    assert found(world, "wombat") == []
    assert found(world, "wombat", "--project", "gone") == [("lost", "A lost wombat.")]
    world.say(prompt("Our own wombat."))
    world.drain()
    assert found(world, "wombat") == [("session-1", "Our own wombat.")]


def test_a_subagents_substantive_result_is_archived_once(world):
    results = [("Explore", REPORT), ("Explore", "Done, wombat."), ("", "Compacted wombat. " * 30)]
    results += [("second-brain:search-conversations", "Recalled wombat. " * 30)]
    for number, (kind, text) in enumerate(results):
        assert (
            world.hook(
                "SubagentStop", agent_id=f"a{number}", agent_type=kind, last_assistant_message=text
            )
            == {}
        )
    world.drain()
    assert [hit["speaker"] for hit in world.json("recall", "exporter wombat")["hits"]] == [
        "subagent"
    ]
    notification = f"<task-notification><result>{REPORT}</result></task-notification>"
    world.say(prompt(notification, origin={"kind": "task-notification"}))
    world.drain()
    assert len(found(world, "exporter")) == 1


@pytest.mark.logs_errors
def test_a_deleted_cache_is_rebuilt_and_a_deleted_archive_is_forgotten(world):
    world.say(prompt("A wombat."))
    world.drain()
    (world.state / "cache" / "conversations.db").write_bytes(b"garbage" * 999)
    assert found(world, "wombat")
    next(world.state.glob("transcripts/*/*")).unlink()
    assert found(world, "wombat") == []
    world.say(prompt("A second wombat."))
    world.drain()
    assert found(world, "wombat") == [("session-1", "A second wombat.")]


@pytest.mark.parametrize(
    ("command", "output", "is_error", "effect"),
    [
        ("cd api && uv run pytest -q", "", False, "pass"),
        ("CI=1 npm run test 2>&1", "Exit code 1", True, "fail"),
        ("cargo test | tail -5", "test result: FAILED. 1 failed", False, "fail"),
        ("go test ./... | tail", "ok  \tshop", False, "pass"),
        ("pytest || true", "no summary", False, ""),
        ("pytest", "Permission denied by the person", True, ""),
        ("git commit -m 'fix; pytest passes'", "", False, ""),
        ("cat pytest.ini", "", False, ""),
        ("pip install pytest", "", False, ""),
    ],
)
def test_only_a_test_command_that_ran_decides_an_outcome(command, output, is_error, effect):
    assert testruns.effect("Bash", command, output, is_error) == effect


def test_an_outcome_is_the_last_test_after_the_last_edit(world, memory):
    call, result = tool_call("Bash", {"command": "pytest"}, "")
    seen = []
    for records in ([call], [result], tool_call("Edit", {"file_path": "a.py"}, "done")):
        world.say(*records)
        world.drain()
        seen.append(sessions.get(memory.db, "session-1").outcome)
    assert seen == ["", "pass", ""]


def test_the_turn_that_was_asked_for_is_never_crowded_out(world, memory):
    turns = [answer(f"Turn {n} {'word ' * 900}end-{n}") for n in range(31)]
    world.say(*turns)
    world.drain()
    text = recall.read(memory, "session-1", turns[15]["uuid"], 15)
    assert "end-15" in text
    assert "Turn 30 " in text
    assert len(text) < 21_000


def test_an_import_names_bad_lines_fails_on_a_bad_file_and_restores_a_deleted_archive(world):
    path = history(world, "s1", [prompt("A wombat.")])
    path.write_bytes(path.read_bytes() + b'{"type": "user",}\n')
    assert "1 line of" in world.run("import", "transcripts").stderr
    next(world.state.glob("transcripts/*/*")).unlink()
    assert world.json("import", "transcripts")["turns"] == 1
    assert found(world, "wombat")
    path.with_name("x.jsonl").write_bytes(b"not json")
    assert "not a transcript" in world.fails("import", "transcripts", path.with_name("x.jsonl"))
