"""A local-first memory for Claude Code. Every module is private: use `sb` or the MCP server."""

__version__ = "0.4.0"
__all__ = ["__version__"]
