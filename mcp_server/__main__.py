"""`sb-mcp`: the server on stdio."""

import gc
import os
import sys

if not __package__:  # Run as a file by the launcher, with an isolated path.
    sys.path.insert(0, os.path.dirname(os.path.dirname(os.path.abspath(__file__))))


def main() -> None:
    from second_brain import install

    if sys.argv[1:]:
        print("Usage: sb-mcp\n\nServes Second Brain's tools to an MCP client, on stdin and stdout.")
    elif install.activate():
        gc.disable()  # Every session waits for these imports, and what they make is for life.
        from mcp_server import server

        gc.freeze()
        gc.enable()
        server.serve()
    else:
        from mcp_server import standby

        standby.serve()


if __name__ == "__main__":
    main()
