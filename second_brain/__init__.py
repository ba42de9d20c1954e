"""A local-first memory for Claude Code.

Every module is private. Use `sb` or the MCP server, and the names below to write a provider.
"""

__version__ = "0.16.0"
__all__ = ["Claim", "Provider", "Repository", "__version__"]

TYPE_CHECKING = False  # A hook imports this file, and cannot afford anything that it does not use.
if TYPE_CHECKING:
    from second_brain.claims import Claim, Provider, Repository
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(name)
        from second_brain import claims

        return getattr(claims, name)
