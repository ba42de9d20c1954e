"""Starting programs and our own background work, and ending them.

Every hook loads this module, so `subprocess`, which is slow, is imported only where it is used.
"""

import _thread
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TIMED_OUT = 124  # The exit code of a command that was ended, as `timeout` reports it.


def command(package: str, *arguments: str) -> list[str]:
    """The command line that runs one of our packages, with this process's interpreter flags."""
    flags = ["-I", "-S"] if sys.flags.no_site else ["-I"]
    return [sys.executable, *flags, str(ROOT / package / "__main__.py"), *arguments]


def cores() -> int:
    """How many cores this process may use."""
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return usable or 1


def which(name: str, environ: Mapping[str, str] = os.environ) -> str | None:
    """The path of a program on PATH.

    Windows, and `shutil.which` there, look in the working directory first, so a repository could
    bring a `git.exe` of its own. Every program that we start there is found by this function.
    """
    path = environ.get("PATH", os.defpath)
    if sys.platform == "win32":
        from second_brain import windows

        return windows.which(name, path)
    import shutil

    return shutil.which(name, path=path)


def detach(*arguments: str) -> None:
    """Run `sb ARGUMENTS` so that it survives the client and holds none of its pipes or folders."""
    import subprocess

    # On Windows: a process group of its own, with no console window.
    flags = 0x00000200 | 0x08000000 if sys.platform == "win32" else 0
    child = subprocess.Popen(
        command("second_brain", *arguments),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=flags,
        cwd=ROOT.anchor,
    )
    # The server outlives many workers, and each would stay behind as a zombie.
    _thread.start_new_thread(child.wait, ())


def kill_group(leader: int) -> None:
    """End a process that we started in a session of its own, and whatever it started."""
    import signal
    import subprocess

    with suppress(OSError):
        if sys.platform == "win32":
            from second_brain import windows

            taskkill = windows.system_program("taskkill.exe")
            subprocess.run([taskkill, "/F", "/T", "/PID", str(leader)], capture_output=True)
        else:
            os.killpg(leader, signal.SIGKILL)


@contextmanager
def kill_with_parent(leader: int, scratch: str = "") -> Iterator[None]:
    """If this process is killed inside the block, kill that process group too.

    The folder `scratch` is then deleted as well, except on Windows.
    """
    import subprocess

    if sys.platform == "win32":
        from second_brain import windows

        with windows.job(leader):
            yield
        return
    # The shell's `read` returns when its input closes, which happens when this process ends.
    watch = 'read _; kill -s KILL -- "-$0"; [ -z "$1" ] || rm -rf -- "$1"'
    with subprocess.Popen(
        ["/bin/sh", "-c", watch, str(leader), scratch],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        env={"PATH": os.defpath},
        start_new_session=True,
    ) as watcher:
        try:
            yield
        finally:
            watcher.kill()


def is_developer_stub(name: str) -> bool:
    """Whether this program on PATH is what a Mac without the developer tools has in its place.

    Running it would open a dialog that offers to install them.
    """
    for folder in os.get_exec_path():
        if os.path.isfile(os.path.join(folder, name)):
            selector = os.path.join(folder, "xcode-select")
            return os.path.isfile(selector) and not _has_developer_tools(selector)
    return False


@cache
def _has_developer_tools(selector: str) -> bool:
    if os.path.isfile("/Library/Developer/CommandLineTools/usr/bin/git"):
        return True
    import subprocess

    asked = subprocess.run([selector, "-p"], stdin=subprocess.DEVNULL, capture_output=True)
    return os.path.isdir(asked.stdout.strip())


@cache
def offline() -> tuple[str, ...]:
    """A prefix that runs a command without a network. Empty if this system has none."""
    import subprocess

    if sys.platform == "win32":
        return ()
    # With any of these prefixes, a process has no route to anywhere, not even to this machine.
    probe = "import socket; socket.socket(type=socket.SOCK_DGRAM).connect(('127.0.0.1', 9))"
    check = f"import sys\ntry: {probe}\nexcept OSError: sys.exit(42)"
    for prefix in (
        ("unshare", "-n"),
        ("unshare", "-rn"),
        ("sandbox-exec", "-p", "(version 1)(allow default)(deny network*)"),
    ):
        with suppress(OSError, subprocess.TimeoutExpired):
            command = [*prefix, sys.executable, "-I", "-S", "-c", check]
            if subprocess.run(command, capture_output=True, timeout=10).returncode == 42:
                return prefix
    return ()
