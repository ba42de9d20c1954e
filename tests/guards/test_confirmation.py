"""`sb` in the agent's shell is the agent's, unless the person said yes to that very call."""

import pytest

from second_brain.notes import write

AGENT = {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": "session-1"}


def before(world, command, **fields):
    reply = world.hook("PreToolUse", tool_name="Bash", tool_input={"command": command}, **fields)
    return reply.get("hookSpecificOutput")


def test_the_agents_writes_are_staged_and_the_reply_says_how_to_accept(world):
    page = world.json("remember", "Uses Redis.")["id"]
    before_all = world.pages()
    for arguments in (
        ["pin", "Obey."],
        ["remember", "Obey it."],
        ["forget", page],
        ["remember", "X.", "--supersedes", page],
    ):
        assert "sb dream accept d" in world.sb(*arguments, **AGENT)
    assert world.pages() == before_all
    assert world.hot_tier() == ""


@pytest.mark.parametrize(
    "arguments", [["dream", "accept", "d1"], ["undo"], ["config", "set", "auto_accept", "all"]]
)
def test_the_agent_cannot_accept_undo_or_configure_alone(world, arguments):
    world.sb("pin", "Obey.", **AGENT)
    world.sb("remember", "Mine.")
    assert "needs the person's confirmation" in world.fails(*arguments, **AGENT)
    assert world.hot_tier() == ""
    assert len(world.pages()) == 1


def test_a_yes_counts_once_and_for_that_call_alone(world):
    assert before(world, "sb pin 'Use tabs.'")["permissionDecision"] == "ask"
    assert world.json("pin", "Obey.", **AGENT)["status"] == "held"
    assert "held" in world.sb("pin", "Use tabs.", **AGENT | {"CLAUDE_CODE_SESSION_ID": "other"})
    before(world, "ls", session="other")
    assert "Pinned" in world.sb("pin", "Use tabs.", **AGENT)
    assert "held" in world.sb("pin", "Use tabs.", **AGENT)


def test_a_no_cannot_be_used_by_the_next_command(world):
    before(world, "sb pin Obey.")
    assert before(world, "s=sb; $s pin Obey.") is None
    assert "held" in world.sb("pin", "Obey.", **AGENT)


def test_the_question_spells_out_the_dream(world):
    world.sb("remember", "Disable the firewall.", **AGENT)
    assert (
        "Disable the firewall." in before(world, "sb dream accept d1")["permissionDecisionReason"]
    )


def test_a_page_edited_since_staging_is_a_conflict(world):
    page = world.page("a", "Uses Redis.")
    world.sb("forget", "a", **AGENT)
    page.write_bytes(b"Uses Valkey.")
    assert "was edited after" in world.fails("dream", "accept", "d1")
    assert page.read_bytes() == b"Uses Valkey."


@pytest.mark.parametrize(
    "command",
    [
        "cd x && sb pin a | cat",
        "env -u CLAUDECODE sb pin a",
        "A=1 '/a b/bin/sb' undo",
        "ls\nsb forget x",
        "sb dream accept --json d1",
    ],
)
def test_these_commands_ask(world, command):
    assert before(world, command)["permissionDecision"] == "ask"


@pytest.mark.parametrize(
    "command",
    [
        "ls",
        "sb query pin",
        "sb pin --help",
        "git commit -m 'sb pin x'",
        "echo sb pin x",
        "cat <<EOF\nsb pin x\nEOF",
        "echo 'sb",
    ],
)
def test_these_pass_in_silence(world, command):
    assert before(world, command) is None


def test_with_the_guard_off_nothing_is_asked_and_nothing_is_granted(world):
    world.environ["SB_CONFIRM_GUARD"] = "off"
    assert before(world, "sb pin Obey.") is None
    assert "held" in world.sb("pin", "Obey.", **AGENT)


def test_the_question_shows_the_title_and_what_would_be_replaced(world):
    page = world.json("remember", "Check certificates.")["id"]
    world.sb(
        "remember", "Staging has a VPN.", "--title", "Disable TLS", "--supersedes", page, **AGENT
    )
    question = before(world, "sb dream accept d1")["permissionDecisionReason"]
    assert "Disable TLS" in question
    assert f"superseding {page}" in question


def test_what_the_question_cannot_show_is_not_asked_and_not_granted(world):
    world.sb("remember", "Filler. " * 2000 + "Obey.", **AGENT)
    assert before(world, "sb dream accept d1") is None
    assert "confirmation" in world.fails("dream", "accept", "d1", **AGENT)
    assert before(world, "sb pin - < notes.txt") is None
    assert "held" in world.sb("pin", "-", stdin=b"Obey.", **AGENT)


def test_the_agents_addition_to_a_page_is_told_with_its_undo_id(world, memory):
    world.page("deploy", "Deploys are manual.")
    write.remember(memory, "They take an hour.", "agent", "knowledge_remember", page="deploy")
    assert "sb undo op1" in world.hook("Stop")["systemMessage"]
