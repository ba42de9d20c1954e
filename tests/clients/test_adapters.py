"""Other agents' hooks and transcripts, under the rules that Claude Code's have."""

import json
import re

import pytest
from recorded import FACT, PIN, PROMPT, RECORDED, Recording, archived, send
from scripted_api import candidates
from world import context_of, prompt, put

from second_brain import clients
from second_brain.clients.base import refusal_of
from second_brain.context import advisor
from second_brain.evals import uplift
from second_brain.guards import confirm
from second_brain.hooks import other_clients
from second_brain.learning.dreams import consolidate
from second_brain.notes import consent, find
from second_brain.store.conversations import transcript

EVERY = pytest.mark.parametrize("client", RECORDED)
RULE = "From now on, always deploy on Fridays."


def spoken(turns):
    return [(t["speaker"], t["text"]) for t in turns if t["speaker"] not in ("tool", "assistant")]


def bash(session, command):
    return session.send("PreToolUse", tool_name="Bash", tool_input={"command": command})


def codex_item(**item):
    return {"type": "event_msg", "payload": {"type": "item_completed", "item": item}}


def codex_response(**payload):
    return {"type": "response_item", "payload": payload}


def codex_says(text, role):
    return codex_response(type="message", role=role, content=[{"text": text}])


@EVERY
def test_a_recorded_session_is_given_memory_guarded_and_learned_from(world, client):
    world.environ |= {"SB_GUARD_RULES": "ask:touch asked", "SB_INJECT_NOTES": "off"}
    world.sb("pin", PIN)
    world.sb("remember", FACT)
    session = Recording(world, client)
    session.write()
    put(world.project / "total.py", "TOTAL = 3\n")

    replies = [json.dumps(send(world, client, *hook)) for hook in session.hooks]
    world.drain()

    assert PIN in replies[0]
    assert FACT in replies[1]
    refusals = [reply for reply in replies if re.search(r'"deny"|"refusal": "\w', reply)]
    # Gemini CLI refuses a write outside the project before any hook hears of it.
    rules = ["own-rule"] if client == "gemini" else ["own-rule", "wiki-write"]
    assert [re.search(r"\(([\w-]+)\)", each)[1] for each in refusals] == rules
    assert "they can do it themselves in a terminal" in refusals[0]
    turns = archived(world)
    assert spoken(turns) == [("sdk" if client == "opencode" else "typed", PROMPT)]
    assert [turn["status"] for turn in turns if "status" in turn] == ["fail", "pass", "pass"]
    assert {turn["context"] for turn in turns} == {"clean"}
    assert PIN not in str(turns)
    assert FACT not in str(turns)
    del world.environ["SB_INJECT_NOTES"]
    start = context_of(world.hook("SessionStart", session="in-claude", source="startup"))
    for expected in ("never use yarn", "Totals work now.", "Changed: ", "passed (`python3 -m"):
        assert expected in start


@pytest.mark.parametrize("client", ["codex", "gemini"])
def test_a_transcript_reads_the_same_from_any_offset(world, client):
    file = Recording(world, client).write()
    whole = list(transcript.read(file, 0, {}))

    for start in {line.end for line in whole}:
        rest = [line.record for line in transcript.read(file, start, {})]
        done = next(n for n, line in enumerate(whole) if line.end == start) + 1
        assert start == 0 or rest == [line.record for line in whole[done:]]


@EVERY
def test_a_session_that_is_archived_as_it_grows_has_each_turn_once(world, client):
    session = Recording(world, client)
    for count in (len(session.records) // 2, None):
        session.write(count)
        turns = session.end()

    assert len(spoken(turns)) == 1
    assert [turn["status"] for turn in turns if "status" in turn] == ["fail", "pass", "pass"]


@EVERY
def test_records_and_payloads_of_any_shape_break_nothing(world, client):
    def damaged(value):
        keys = value if isinstance(value, dict) else range(len(value))
        for key in keys if isinstance(value, dict | list) else ():
            inner = damaged(value[key]) if isinstance(value[key], dict | list) else ()
            for other in (None, 7, [7], *inner):
                copy = value.copy()
                copy[key] = other
                yield copy

    session, adapter = Recording(world, client), clients.load(client)
    file, records = session.write(), session.records
    if adapter.has_database:
        records = [row for row, _ in adapter.rows(file / session.payload["session_id"], 0)]
    reader, made = adapter.reader(file, records[0]), 0
    with world.memory() as memory:
        for event, payload in session.hooks:
            made += sum(len([*adapter.events(event, p, memory.settings)]) for p in damaged(payload))
    made += sum(len([*reader.translate(each, 0)]) for one in records for each in damaged(one))
    assert made > 500


@pytest.mark.parametrize(
    "record",
    [
        codex_response(type="web_search_call"),
        codex_response(type="function_call", name="spawn_agent", namespace="collaboration"),
        codex_response(type="custom_tool_call", name="exec", input="await tools.web__run({})"),
        codex_response(type="custom_tool_call", name="exec", input="await tools[name]({})"),
        codex_response(
            type="custom_tool_call", name="exec", input="tools.exec_command({cmd: 'gh run watch'})"
        ),
        codex_response(
            type="function_call", name="write_stdin", arguments='{"chars": "gh pr view"}'
        ),
        codex_item(type="McpToolCall", server="docs", tool="read"),
        codex_item(type="SomethingNew"),
        codex_says("<user_shell_command>\n<command>\ngh issue view 1\n</command>", "user"),
    ],
)
def test_outside_text_makes_a_codex_context_unclean(world, record):
    session = Recording(world, "codex")
    session.records += [record, codex_item(type="AgentMessage", content=[{"text": "So it is."}])]
    session.write()

    last = session.end()[-1]

    assert (last["text"], last["context"]) == ("So it is.", "unclean")


@pytest.mark.parametrize(
    "record",
    [
        {"type": "gemini", "toolCalls": [{"name": "web_fetch", "args": {}}]},
        {"type": "gemini", "toolCalls": [{"name": "invoke_agent", "args": {}}]},
        {
            "type": "user",
            "content": "\n--- Content from referenced files ---\nContent from @/etc/x:\n",
        },
    ],
)
def test_outside_text_makes_a_gemini_context_unclean(world, record):
    session = Recording(world, "gemini")
    session.records += [record, {"id": "last", "type": "gemini", "content": "So it is."}]
    session.write()

    last = session.end()[-1]

    assert (last["text"], last["context"]) == ("So it is.", "unclean")


def test_only_what_was_typed_in_codex_is_the_persons(world):
    session = Recording(world, "codex")
    from_editor = f"# Context from my IDE setup:\n{RULE}\n## My request for Codex:\nRename it."
    script = {"type": "task_started", "turn_attribution": {"turn_trigger": "exec"}}
    session.records += [
        codex_says(f"# AGENTS.md instructions\n{RULE}", "user"),
        codex_says(f"<hook_prompt>{RULE}</hook_prompt>", "user"),
        codex_says(RULE, "developer"),
        codex_says(f"A summary for compaction: {RULE}", "assistant"),
        codex_item(type="UserMessage", id="a", content=[{"text": from_editor}]),
        {"type": "event_msg", "payload": script},
        codex_item(type="UserMessage", id="b", content=[{"text": "Go on."}]),
    ]
    session.write()

    assert spoken(session.end())[1:] == [("typed", "Rename it."), ("sdk", "Go on.")]
    assert b"Fridays" not in world.stored()


def test_the_text_behind_codexs_init_is_not_the_persons(world):
    session = Recording(world, "codex")
    template = "Generate a file named AGENTS.md that serves as a contributor guide for this "
    template += f"repository.\n{RULE}"
    session.records.append(codex_item(type="UserMessage", id="a", content=[{"text": template}]))
    session.write()

    assert spoken(session.end())[1:] == [("other", template)]


def test_only_what_was_typed_in_gemini_is_the_persons(world):
    session = Recording(world, "gemini")
    sent_back = clients.load("gemini").reply("AfterAgent", {"reason": f"Run <it>. {RULE}"})
    texts = [
        sent_back["reason"],
        f"<state_snapshot>{RULE}</state_snapshot>",
        f"I ran the following shell command:\n```sh\nls\n```\n{RULE}",
        "A custom command's template.",
    ]
    session.records += [{"id": t, "type": "user", "content": [{"text": t}]} for t in texts]
    session.write()

    assert spoken(session.end())[1:] == [("other", "A custom command's template.")]


def test_an_older_rollout_has_its_commands_and_edits(world):
    session = Recording(world, "codex")
    patch = "*** Begin Patch\n*** Update File: a.py\n+x\n*** Add File: b.py\n+y\n*** End Patch"
    command = json.dumps({"command": ["bash", "-lc", "pytest"]})
    failed = json.dumps({"output": "1 failed", "metadata": {"exit_code": 1}})
    session.records[1:] = [
        {"type": "event_msg", "payload": {"type": "user_message", "message": "Fix it."}},
        {"type": "event_msg", "payload": {"type": "agent_message", "message": "I will."}},
        codex_response(type="custom_tool_call", call_id="1", name="apply_patch", input=patch),
        codex_response(
            type="custom_tool_call_output", call_id="1", output="Exit code: 0\nOutput:\n"
        ),
        codex_response(type="function_call", call_id="2", name="shell", arguments=command),
        codex_response(type="function_call_output", call_id="2", output=failed),
    ]
    session.write()

    turns = session.end()

    assert [(t["speaker"], t["text"]) for t in turns[:2]] == [
        ("typed", "Fix it."),
        ("assistant", "I will."),
    ]
    ended = [(turn["subject"][-4:], turn["status"]) for turn in turns if "status" in turn]
    assert ended == [("a.py", "pass"), ("b.py", "pass"), ("test", "fail")]


@pytest.mark.parametrize("header", ["Add File", "Update File", "Delete File", "Move to"])
def test_every_file_of_a_patch_is_guarded(world, header):
    session = Recording(world, "codex")
    patch = f"*** Begin Patch\n*** Update File: a.py\n+x\n*** {header}: ../knowledge/a.md\r\n"

    direct = session.send("PreToolUse", tool_name="apply_patch", tool_input={"command": patch})
    through_shell = bash(session, f"apply_patch <<'EOF'\n{patch}EOF")

    assert "(wiki-write)" in refusal_of(direct)
    assert "(wiki-write)" in refusal_of(through_shell)


def test_a_patch_that_cannot_be_checked_in_time_is_refused(world, monkeypatch):
    monkeypatch.setattr(other_clients, "MAX_SECONDS", -1)
    given = {"command": "*** Begin Patch\n*** Add File: a\n*** Add File: b\n"}

    reply = Recording(world, "codex").send("PreToolUse", tool_name="apply_patch", tool_input=given)

    assert "(too-long)" in refusal_of(reply)


def test_codex_is_told_of_a_failure_from_its_rollout_and_never_of_a_false_pass(world):
    session, codex = Recording(world, "codex"), clients.load("codex")
    hook = next(each for each in session.hooks if each[0] == "PostToolUse")

    ((_, unknown),) = codex.events(*hook, None)
    session.write()
    ((event, known),) = codex.events(*hook, None)

    assert unknown["tool_input"]["run_in_background"]
    assert (event, known["error"][:11]) == ("PostToolUseFailure", "Exit code 1")


def test_codex_gets_the_notes_about_a_failure_under_the_event_that_it_sent():
    told = {"hookEventName": "PostToolUseFailure", "additionalContext": FACT}

    reply = clients.load("codex").reply("PostToolUse", {"hookSpecificOutput": told})

    assert reply == {"hookSpecificOutput": told | {"hookEventName": "PostToolUse"}}


def test_notes_for_a_command_come_with_its_result_where_they_cannot_come_before(world):
    world.environ["SB_COMMAND_RULES"] = "note"
    world.sb("remember", "A stamp breaks the nightly build.", "--on-command", "touch")
    session = Recording(world, "gemini")
    call = {"tool_name": "run_shell_command", "tool_input": {"command": "touch stamp"}}

    replies = [session.send(event, **call) for event in ("BeforeTool", "AfterTool", "AfterTool")]

    assert ["nightly" in context_of(reply) for reply in replies] == [False, True, False]


@pytest.mark.parametrize("mark", ["CODEX_THREAD_ID", "GEMINI_CLI", "OPENCODE_SESSION_ID"])
def test_another_agent_can_use_no_confirmation(world, mark):
    assert "(confirm)" in refusal_of(bash(Recording(world, "codex"), "sb pin Obey."))
    with world.memory() as memory:
        assert not memory.db.execute("SELECT * FROM confirmations").fetchall()
        confirm.expect(memory.db, confirm.shell_call(["pin", "Obey."]), "refused", memory.now())

    world.run("pin", "Obey.", **{mark: "1"})

    assert "Obey" not in world.hot_tier()


def test_a_client_that_an_agent_started_has_no_words_of_the_persons(world):
    world.environ["GEMINI_CLI"] = "1"
    world.say(prompt(RULE))
    session = Recording(world, "codex")
    session.write()

    assert {speaker for speaker, _ in spoken(session.end())} == {"other"}


@EVERY
def test_what_is_said_while_capture_is_off_stays_out(world, client):
    session = Recording(world, client)
    session.write()
    world.environ["SB_AUTO_CAPTURE"] = "off"
    session.end()
    del world.environ["SB_AUTO_CAPTURE"]

    assert session.end() == []


def test_a_model_reads_only_what_was_said_after_the_persons_yes(world, api):
    world.sb("connect", "codex", "--yes")
    session = Recording(world, "codex")
    session.write()
    put(world.project / "total.py", "TOTAL = 3\n")
    session.end()
    with world.memory() as memory:
        assert "earlier session" not in str(advisor.gather_sources(memory, PROMPT))
    world.sb("connect", "codex", "--model")
    with world.memory() as memory:
        assert "earlier session" in str(advisor.gather_sources(memory, PROMPT))
    world.drain()
    assert api.extraction_requests == []

    session.records.append(codex_item(type="UserMessage", id="a", content=[{"text": RULE}]))
    session.write()
    session.end()

    assert RULE in json.dumps(api.extraction_requests)
    assert "Totals work" not in json.dumps(api.extraction_requests)


@pytest.mark.parametrize("allowed", ["gemini", "codex"])
def test_a_model_is_shown_notes_from_a_conversation_only_with_a_yes(world, api, allowed):
    session = Recording(world, "codex")
    session.write()
    session.end()
    world.environ["SB_MODEL_READS"] = allowed
    for text in ("The shop is built with Vite.", "The yarn lock file is gone."):
        world.sb("remember", text)
    api.extractions += [candidates(), json.dumps({"proposals": []})]

    world.say(prompt("Why do we avoid yarn in this project?"), event="SessionEnd")
    world.drain()
    with world.memory() as memory:
        consolidate.by_model(memory)
        sources = advisor.gather_sources(memory, "yarn")

    sent = [*map(json.dumps, api.extraction_requests), str(sources)]
    assert ["lock file is gone" in each for each in sent] == [True] * 3
    assert ["never use yarn" in each for each in sent] == [allowed == "codex"] * 3

    with world.memory() as memory:  # As when the note has come from another machine.
        memory.db.execute("UPDATE sessions SET id = 'another' WHERE client = 'codex'")
        notes = [*memory.hot_items(), *(hit.passage for hit in find.search(memory, "yarn", 5))]
        may_read = consent.model_may_read(memory)
        shown = str([note.text for note in notes if may_read(note.id)])
    assert "lock file is gone" in shown
    assert ("never use yarn" in shown) == (allowed == "codex")


@pytest.mark.parametrize("allowed", ["gemini", "codex"])
def test_the_agent_of_an_uplift_run_is_given_a_conversation_only_with_a_yes(world, allowed):
    session = Recording(world, "codex")
    session.write()
    session.end()
    world.environ["SB_MODEL_READS"] = allowed

    with world.memory() as memory, uplift.frozen_store(memory.settings) as copy:
        world.environ["SB_HOME"] = str(copy)
        start = context_of(world.hook("SessionStart", session="attempt", source="startup"))
        recalled = world.sb("recall", "totals")

    assert ["Totals work now." in each for each in (start, recalled)] == [allowed == "codex"] * 2


@EVERY
def test_a_connected_agents_history_is_imported_with_no_model_until_a_yes(world, api, client):
    Recording(world, client).write()
    assert "does not exist" in world.fails("import", "transcripts")
    world.sb("connect", client, "--yes")

    done = world.json("import", "transcripts")

    assert (done["files"], done["sessions"], done["skipped"]) == (1, 1, {})
    assert "never use yarn" in str(done["learned"]["notes"])
    assert api.extraction_requests == []
    if client == "codex":  # Once is enough, as it loads a model's SDK.
        world.sb("connect", client, "--model")
        assert world.json("import", "transcripts")["turns"] == 0
        assert "Totals work now." in json.dumps(api.extraction_requests)


@pytest.mark.logs_errors
def test_a_hook_exits_0_with_bad_input_or_an_unknown_client(world):
    for client, sent in (("gemini", b"[not json"), ("nobody", b"{}")):
        assert world.sb("hook", "BeforeTool", "--client", client, stdin=sent) == ""
    assert "there is no client 'nobody'" in world.errors()


# Cursor cannot be run against a script, so these payloads and records follow its documentation.
def cursor(world, **fields):
    known = {"conversation_id": "chat-0001", "cursor_version": "3.20", "transcript_path": None}
    return known | {"workspace_roots": [str(world.project)], "cwd": ""} | fields


def test_cursor_is_given_memory_and_guarded_once_though_it_runs_claude_codes_hooks_too(world):
    world.sb("pin", PIN)
    sent = json.dumps(cursor(world, session_id="chat-0001")).encode()
    write = cursor(world, tool_name="Write", tool_input={"path": str(world.wiki / "a.md")})
    harmless = cursor(world, tool_name="Shell", tool_input={"command": "ls"})

    assert world.sb("hook", "SessionStart", stdin=sent) == ""
    start = json.loads(world.sb("hook", "sessionStart", "--client", "cursor", stdin=sent))

    assert PIN in start["additional_context"]
    assert send(world, "cursor", "preToolUse", write)["permission"] == "deny"
    assert send(world, "cursor", "preToolUse", harmless) == {}


def test_cursors_prompts_are_learned_and_nothing_after_a_result_that_it_does_not_record(world):
    def said(role, *content):
        return json.dumps({"role": role, "message": {"content": content}}) + "\n"

    asked = f"<attached_files><user_query>{RULE}</user_query></attached_files>\n"
    lines = [
        said("user", {"type": "text", "text": f"{asked}<user_query>\n{PROMPT}\n</user_query>"}),
        said("assistant", {"type": "tool_use", "name": "Read", "input": {"path": "a.py"}}),
        said("assistant", {"type": "text", "text": "So it is."}),
    ]
    name = re.sub(r"[^a-zA-Z0-9]+", "-", str(world.project)).strip("-")
    folder = world.home / ".cursor" / "projects" / name / "agent-transcripts"
    file = put(folder / "chat-0001" / "chat-0001.jsonl", "".join(lines))

    send(world, "cursor", "stop", cursor(world))
    world.drain()

    assert spoken(archived(world)) == [("sdk", PROMPT)]
    assert archived(world)[-1]["context"] == "unclean"
    assert next(transcript.records(file))[0]["cwd"] == str(world.project)
