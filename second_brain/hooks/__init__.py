"""Answers Claude Code's hook events, by passing each to the features and building the reply.

`events.respond` is the way in. A cold hook is a fresh process (`cold.py`), and a warm hook is a
call to the running MCP server. Because a cold hook starts for every tool call, modules here import
slow modules inside the function that needs them.

To support a new client:

- If it only speaks MCP, it needs nothing here. `mcp_server/other_clients.py` serves such clients.
- If it has hooks, add a module beside `cold.py`, and call it from `second_brain/__main__.py`. It
  translates events, tool names and arguments into Claude Code's, which every feature expects,
  passes them to `events.respond`, and translates the reply back.
- Add the variable that marks its agent's shell to `AGENT_MARKS` in `settings.py`, or the agent's
  `sb` commands will count as the person's.
- To learn from its conversations, see "another format of conversation" in `sharing/__init__.py`.
"""
