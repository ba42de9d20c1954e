"""Whether a session's MCP server is running. If so, it answers prompts, not the cold hook."""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from second_brain import environment, locks


@contextmanager
def announce(environ: Mapping[str, str]) -> Iterator[None]:
    """Hold the lock files that show that the server is running.

    One is named after the session and one after the client's process, because `/clear` changes the
    session's id.
    """
    session = environ.get("CLAUDE_CODE_SESSION_ID", "")
    # A server that someone else configured gets no hook calls, and must not claim them.
    is_plugin = bool(session and environ.get("CLAUDE_PLUGIN_ROOT"))
    # On Windows the parent is cmd.exe. After `/clear` both hooks answer, and share one ledger.
    client = "" if sys.platform == "win32" else str(os.getppid())
    with ExitStack() as stack:
        with suppress(OSError):
            for path in _lock_files(environ, session, client) if is_plugin else ():
                stack.callback(_remove, path)
                stack.enter_context(locks.try_hold(path, 0.2))
        yield


def is_up(environ: Mapping[str, str], session: str) -> bool:
    marks = _lock_files(environ, session, environ.get("CLAUDE_PID", ""))
    return any(map(locks.is_held, marks))


def _lock_files(environ: Mapping[str, str], *names: str) -> list[Path]:
    folder = Path(environment.store_home(environ), "run", "servers").absolute()
    return [folder / name for name in names if re.fullmatch(r"[\w-]{1,80}", name)]


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
