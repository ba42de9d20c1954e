"""`sb-mcp`: the server on stdio."""

import gc
import os
import sys

if not __package__:  # Run as a file by the launcher, with an isolated path.
    sys.path.insert(0, os.path.dirname(os.path.dirname(os.path.abspath(__file__))))

from mcp_server.standby import Standby

USAGE = """Usage: sb-mcp [FOLDER]

Serves Second Brain's tools to an MCP client, on stdin and stdout. The project is the one in FOLDER,
or else in the client's roots, or else in the working directory."""


def main() -> None:
    arguments = sys.argv[1:]
    if arguments in (["--help"], ["-h"]):
        print(USAGE)
        return
    if arguments[1:] or any(each.startswith("-") for each in arguments):
        sys.exit(USAGE)
    try:
        os.chdir(os.path.expanduser(arguments[0]) if arguments else ".")
    except OSError as error:
        sys.exit(f"sb-mcp: {error.filename} cannot be opened ({error.strerror}); name a project.")
    standby = Standby()
    standby.await_packages()
    # What imports create is never garbage, and looking through it takes a fifth of their time.
    gc.disable()
    from mcp_server import server

    gc.freeze()
    gc.enable()
    server.serve(standby.hand_over(), has_explicit_folder=bool(arguments))


if __name__ == "__main__":
    main()
