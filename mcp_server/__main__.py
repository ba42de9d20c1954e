"""`sb-mcp`: the server on stdio."""

import os
import sys

if not __package__:  # Run as a file by the launcher, with an isolated path.
    sys.path.insert(0, os.path.dirname(os.path.dirname(os.path.abspath(__file__))))


def main() -> None:
    from second_brain import install

    if sys.argv[1:]:
        print("Usage: sb-mcp\n\nServes Second Brain's tools to an MCP client, on stdin and stdout.")
    elif install.activate():
        from mcp_server import server

        server.serve()
    else:
        from mcp_server import standby

        standby.serve()


if __name__ == "__main__":
    main()
