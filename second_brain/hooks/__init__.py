"""Answers Claude Code's hook events, by passing each to the features and building the reply.

`events.respond` is the way in. A cold hook is a fresh process (`cold.py`), and a warm hook is a
call to the running MCP server. Because a cold hook starts for every tool call, modules here import
slow modules inside the function that needs them.

To support a new client:

- If it only speaks MCP, it needs nothing here. `mcp_server/guests.py` serves such clients.
- If it has hooks, add a module beside `cold.py` that translates its events into the payloads that
  `events.respond` takes, and the reply back. `reply.Hook` reads the payload, and the names of the
  client's tools are in `records.py`.
- To learn from its conversations, teach `store/conversations/transcript.py` their format.
"""
