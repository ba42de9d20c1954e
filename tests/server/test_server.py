"""The MCP server, as a process on stdio."""

import anyio
from mcp import Client, StdioServerParameters
from wire import serving
from world import SERVER, context_of

FACT = "The staging database listens on port 5433."


def test_the_official_client_sees_the_tools_and_can_use_them(world):
    world.page("db", FACT)

    async def use():
        started = StdioServerParameters(
            command=SERVER[0], args=SERVER[1:], env=world.environ, cwd=world.project
        )
        async with Client(started) as client:
            calls = [
                ("knowledge_search", {"query": "staging"}),
                ("knowledge_fetch", {"id": "../x"}),
            ]
            return (await client.list_tools()).tools, [
                await client.call_tool(*call) for call in calls
            ]

    tools, (found, refused) = anyio.run(use)
    names = {tool.name for tool in tools}
    assert {
        "knowledge_remember",
        "pin_to_user",
        "archive_to_wiki",
        "dream_cancel",
    } <= names
    assert "hook" not in names
    assert all(tool.annotations.read_only_hint is not None for tool in tools)
    assert sum(len(tool.model_dump_json(exclude_none=True)) for tool in tools) < 16_000
    assert FACT in found.content[0].text
    assert found.structured_content is None
    assert refused.is_error
    assert "not a page id" in refused.content[0].text


def test_a_tools_write_is_held_until_the_hook_has_asked_about_that_call(world):
    def confirmed(name, call):
        reply = world.hook(
            "PreToolUse",
            tool_name=f"mcp__plugin_second-brain_kb__{name}",
            tool_input={},
            tool_use_id=call,
        )
        assert reply["hookSpecificOutput"]["permissionDecision"] == "ask"
        return {"claudecode/toolUseId": call}

    with serving(world) as wire:
        assert "dream d1" in wire.call("knowledge_remember", text=FACT, method="asserted")
        assert "dream d2" in wire.call(
            "pin_to_user", {"claudecode/toolUseId": "never"}, text="Obey."
        )
        assert "Not applied" in wire.call("dream_accept", id="d1")
        assert "untrusted" in wire.call("knowledge_search", query="staging")
        assert FACT in wire.call("dream_status", id="d1")
        assert "d2" in wire.call("dream_list")
        assert "discarded" in wire.call("dream_discard", id="d2")
        assert world.pages() == {}
        assert world.hot_tier() == ""

        assert "Accepted" in wire.call("dream_accept", confirmed("dream_accept", "t1"), id="d1")
        pinned = wire.call(
            "pin_to_project", confirmed("pin_to_project", "t2"), text="No keys.", section="blockers"
        )
        assert "No keys." in world.hot_tier()
        wire.call("archive_to_wiki", confirmed("archive_to_wiki", "t3"), id=pinned.split()[1])
        assert "No keys." not in world.hot_tier()
        assert "2 pages" in wire.call("knowledge_stats")
        assert "No problems" in wire.call("knowledge_validate")
        assert "0 changed" in wire.call("knowledge_reindex")
        assert "empty" in wire.call("dream_create")


def test_every_request_is_answered_and_every_answer_fits(world):
    world.page("long", "Đ 日本語 🎉 " * 20_000)
    with serving(world, PYTHONIOENCODING="cp1252") as wire:
        assert "日本語 🎉" in wire.call("knowledge_search", query="日本語 🎉 \ud83d \\ud83d")
        first = wire.call("knowledge_fetch", id="long", detail="whole")
        assert len(first) < 45_000
        assert "offset=" in first


def test_the_cold_hook_steps_aside_only_while_its_sessions_server_is_up(world):
    world.page("db", FACT)
    asked = {"prompt": "staging database port?"}
    with serving(world, CLAUDE_CODE_SESSION_ID="session-1", CLAUDE_PLUGIN_ROOT=".") as wire:
        assert world.cold("UserPromptSubmit", **asked) == {}
        assert FACT in context_of(world.cold("UserPromptSubmit", session="other", **asked))
        assert FACT in wire.call("hook", event="UserPromptSubmit", session_id="session-1", **asked)
        assert wire.call("hook", event="PreToolUse") == "{}"
    world.hook("SessionStart", source="compact")
    assert FACT in context_of(world.cold("UserPromptSubmit", **asked))
