"""A hook never breaks a session."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from world import SB, context_of, prompt, wait_for

from second_brain import locks
from second_brain.hooks.events import HANDLERS

FACT = "The staging database listens on port 5433."
RELATED = "Which port does the staging database use?"


@pytest.mark.parametrize(
    "stdin", [b"", b'{"session_id": "a', b"\xff\xfe\0\1", b"[]", b"{}", b"[" * 99_999], ids=range(6)
)
@pytest.mark.parametrize("event", ["UserPromptSubmit", "PreToolUse", "Stop"])
@pytest.mark.logs_errors
def test_bad_stdin_exits_0_in_silence_and_is_logged(world, event, stdin):
    done = world.run("hook", event, stdin=stdin)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert f"hook {event}" in world.errors()


@pytest.mark.parametrize("arguments", [[], ["Nonsense"], ["--bad", "flags"], ["PostToolUse"]])
def test_an_event_that_we_do_not_handle_exits_0(world, arguments):
    done = world.run("hook", *arguments, stdin=json.dumps(world.payload()).encode())
    assert (done.returncode, done.stdout) == (0, "")


@pytest.mark.parametrize("value", [None, 7, ["x"], {"a": 1}, "../../x\0\ud800"], ids=range(5))
def test_fields_of_the_wrong_kind_stop_nothing(world, value):
    names = ("session_id", "prompt", "transcript_path", "tool_name", "tool_input", "source")
    world.sb("pin", "Use pnpm.")
    replies = {event: world.hook(event, **dict.fromkeys(names, value)) for event in HANDLERS}
    world.drain()
    assert "pnpm" in context_of(replies["SessionStart"])
    assert world.errors() == ""


@pytest.mark.logs_errors
def test_a_hook_whose_stdin_never_ends_gives_up_by_itself(world):
    with subprocess.Popen([*SB, "hook", "Stop"], stdin=subprocess.PIPE, env=world.environ) as hook:
        assert hook.wait(timeout=120) == 0
    assert "no answer after" in world.errors()


@pytest.mark.logs_errors
def test_with_the_database_locked_a_session_still_gets_its_memory(world):
    world.sb("pin", "Use pnpm.")
    world.sb("remember", FACT)
    with closing(sqlite3.connect(world.state / "state.db", isolation_level=None)) as db:
        db.execute("BEGIN EXCLUSIVE")
        assert "pnpm" in context_of(world.cold("SessionStart", source="startup"))
        assert FACT in context_of(world.cold("UserPromptSubmit", prompt=RELATED))
    assert "locked" in world.errors()


def test_a_home_that_cannot_be_written_is_said_at_the_start_and_stops_nothing(world):
    world.state.write_bytes(b"a file, not a folder")
    assert "sb doctor" in world.cold("SessionStart")["systemMessage"]
    assert [world.cold(event) for event in ("UserPromptSubmit", "Stop", "PreCompact")] == [{}] * 3
    assert "is not a writable folder" in world.run("doctor").stdout


@pytest.mark.logs_errors
def test_a_failure_that_persists_is_told_once_with_the_fix(world):
    world.sb("pin", "Use pnpm.")
    (world.state / "state.db").write_bytes(b"garbage" * 999)
    replies = [world.hook("UserPromptSubmit", prompt="hello") for _ in range(8)]
    assert ["sb doctor" in reply.get("systemMessage", "") for reply in replies].count(True) == 1
    doctor = world.run("doctor")
    assert doctor.returncode == 1
    assert "state.db is damaged" in doctor.stdout


@pytest.mark.parametrize(
    "config", ["{oops", "[]", '{"auto_accept": "maybe"}', '{"hot_tier_chars": -1}', '{"nope": 1}']
)
def test_a_broken_config_is_named_and_stops_no_hook(world, config):
    world.sb("pin", "Use pnpm.")
    (world.state / "config.json").write_text(config, encoding="utf-8")
    first, second = (world.cold("SessionStart", source="startup") for _ in range(2))
    assert "pnpm" in context_of(first)
    assert "config.json" in first["systemMessage"]
    assert "systemMessage" not in second
    doctor = world.run("doctor")
    assert doctor.returncode == 1
    assert "config.json" in doctor.stdout


@pytest.mark.parametrize("event", ["Stop", "PreCompact", "SessionEnd"])
def test_a_closing_event_queues_the_transcript_and_a_detached_worker_learns_from_it(world, event):
    (world.home / "session-1.jsonl").write_text(
        json.dumps(prompt(f"Remember that {FACT}")) + "\n", "utf-8"
    )
    world.environ["SB_WORKER"] = "on"
    reply = world.cold(event, stop_hook_active=True)
    assert reply.keys() <= {"systemMessage"}  # Anything else would block it, or force a turn.
    wait_for(world.pages)
    wait_for(lambda: not locks.is_held(world.state / "run" / "worker.lock"))
    assert FACT in world.ask(RELATED)


def test_text_survives_a_windows_code_page(world):
    world.environ |= {"PYTHONIOENCODING": "cp1252", "LC_ALL": "C"}
    text = "Đặng wrote 日本語 notes 🎉 about the staging database."
    world.sb("remember", "-", stdin=text.encode())
    assert text in world.sb("query", "日本語")
    assert text in context_of(
        world.cold("UserPromptSubmit", prompt="日本語 staging database \ud83d")
    )


@pytest.mark.parametrize("event", HANDLERS)
def test_a_cold_hook_imports_nothing_heavy(world, event):
    world.sb("remember", FACT)
    world.sb("reindex")
    payload = json.dumps(
        world.payload(prompt=RELATED, tool_name="Bash", tool_input={"command": "ls"})
    )
    command = [SB[0], "-X", "importtime", *SB[1:], "hook", event]
    done = subprocess.run(
        command, input=payload, env=world.environ, capture_output=True, encoding="utf-8"
    )
    # What the system's Python imports by itself comes first, and ends with `site`.
    ours = done.stderr.rpartition("| site\n")[2]
    imported = {line.rpartition("|")[2].strip().split(".")[0] for line in ours.splitlines()}
    assert done.stdout or event != "SessionStart"
    assert "sqlite3" in imported
    # Python also lists the optional modules that it looked for and did not find.
    foreign = imported - sys.stdlib_module_names - {"imported package", "org", "second_brain"}
    assert foreign == set()
    assert imported & {"asyncio", "dataclasses", "inspect", "logging", "email"} == set()


def test_a_guard_loads_the_shell_grammar_only_for_a_command_that_could_break_a_rule(world):
    def imports(command):
        payload = world.payload(tool_name="Bash", tool_input={"command": command})
        return subprocess.run(
            [SB[0], "-X", "importtime", *SB[1:], "hook", "PreToolUse"],
            input=json.dumps(payload),
            env=world.environ,
            capture_output=True,
            encoding="utf-8",
        ).stderr

    assert "tree_sitter" in imports('rm -rf "$HOME"')
    assert "tree_sitter" not in imports("ls")
