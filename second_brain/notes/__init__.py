"""Reading, writing, linking and checking notes. Commands and MCP tools both call these modules."""
