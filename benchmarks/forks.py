"""The product's commands, hooks and server as forks, which can be killed at a chosen moment."""

import json
import os
import select
import signal
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

NEVER = 10**6  # Seconds. `select` takes no infinity.


class Killed(Exception):
    pass


class Process:
    """A fork that runs `main`. Its stdout and stderr come back as one stream."""

    def __init__(self, main: Callable[[], None], *arguments: str, **environ: str) -> None:
        (stdin, self.input), (self.output, stdout) = os.pipe(), os.pipe()
        self.pid = os.fork()
        if not self.pid:
            try:
                for number, end in enumerate((stdin, stdout, stdout)):
                    os.dup2(end, number)
                os.close(self.input)
                sys.stdin = os.fdopen(0, encoding="utf-8")
                sys.stdout = sys.stderr = os.fdopen(1, "w", buffering=1, encoding="utf-8")
                sys.argv = ["sb", *arguments]
                os.environ.update(environ)
                main()
            except SystemExit as end:
                print(end.code or "", end="", flush=True)
                os._exit(bool(end.code))
            finally:
                traceback.print_exc()
                os._exit(70)
        os.close(stdin)
        os.close(stdout)

    def send(self, **message: Any) -> None:
        os.write(self.input, json.dumps(message).encode() + b"\n")

    def read(self, kill_at: float, *, one_line: bool = False) -> str:
        said = b""
        while not (one_line and said.endswith(b"\n")):
            if not select.select([self.output], [], [], max(0, kill_at - time.monotonic()))[0]:
                os.kill(self.pid, signal.SIGKILL)
                self.wait()
                raise Killed
            if not (more := os.read(self.output, 1 << 16)):
                break
            said += more
        return said.decode()

    def wait(self) -> int:
        os.close(self.output)
        return os.waitpid(self.pid, 0)[1]


def start_server() -> Process:
    from mcp_server.__main__ import main

    server = Process(main, CLAUDE_PLUGIN_ROOT=str(Path(__file__).parent.parent))
    client = {"name": "writers", "version": "1"}
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}
    server.send(jsonrpc="2.0", id=0, method="initialize", params=hello)
    server.read(time.monotonic() + NEVER, one_line=True)
    server.send(jsonrpc="2.0", method="notifications/initialized")
    return server
