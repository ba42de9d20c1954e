"""The MCP server: tool declarations over `second_brain`."""
