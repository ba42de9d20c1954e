"""The plugin's private environment: installed once, from the lock files, on first use.

The launcher runs a bare interpreter (`-I -S`), and this module puts the environment's packages on
its path. Hooks need none of them to answer, so a session works while they are being installed.

They come in three stages, and each is used as soon as it is there. A stage is finished when the
environment has an empty file of its name.

Every hook loads this module, so what only an installation needs is imported inside functions.
"""

import os
import sys
import time
import zlib
from functools import cache
from pathlib import Path

from second_brain import clock, files, locks
from second_brain.errors import UserError
from second_brain.processes import ROOT

LOCKS = ROOT / "requirements"
WAIT_SECONDS = 2700  # For an installation that another process has begun.
RETRY_SECONDS = 60
VECTORS_RETRY_SECONDS = 6 * 3600
UNUSED_DAYS = 30
# Left by `sb uninstall` while a session is open, whose hooks would install everything again.
REMOVED = "removed"

# What the guards and `sb demo` need; then the tools and all commands; then search by meaning.
FIRST, READY, VECTORS = STAGES = "first", "ready", "vectors"
FIRST_PACKAGES = (
    "click",
    "pyyaml",
    "ruamel-yaml",
    "markdown-it-py",
    "mdurl",
    "tree-sitter",
    "tree-sitter-bash",
)
IN_DEMO = "SECOND_BRAIN_DEMO"  # Set for the commands that `sb demo` runs.
# The last Python for which the locked onnxruntime has wheels. `hooks/launch` names it too.
NEWEST_PYTHON = (3, 14)
PYTHONS = "pythons"  # The folder for a Python that uv has fetched for us.
MODEL = "optimized-model"  # The folder for the embedding model's optimized copy.


def is_managed() -> bool:
    """False under SB_PYTHON, or when installed from a wheel: the packages are there already."""
    return bool(sys.flags.no_site)


def folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "second-brain")


def environment() -> Path:
    """The folder of the private environment."""
    return folder() / "environments" / _name()


@cache
def _name() -> str:
    """A name that changes with the lock files, or with the wheels that this Python can load.

    The interpreter's path is left out, since Homebrew changes it with every patch release.
    """
    pins = b"".join((LOCKS / name).read_bytes() for name in ("core.txt", "vectors.txt"))
    if sys.platform == "win32":
        build = sys.winver
    else:
        build = (
            f"{os.uname().machine} {sys.abiflags} {getattr(sys.implementation, '_multiarch', '')}"
        )
    name = zlib.crc32(pins + f"{sys.implementation.name} {build}".encode())
    return f"py3{sys.version_info.minor}-{name:08x}"


def has(stage: str) -> bool:
    return not is_managed() or (environment() / stage).exists()


def activate(stage: str = READY, *, quickly: bool = False) -> bool:
    """Make the installed packages importable, and return whether those of `stage` are there."""
    is_there = has(stage)
    if is_managed() and (is_there or has(FIRST)):
        packages = str(_packages(environment()))
        if quickly:
            sys.path.append(packages)
        else:
            import site

            site.addsitedir(packages)  # Also runs the .pth files, which pywin32 relies on.
    return is_there


def ensure(stage: str = READY, *, background: bool) -> bool:
    """Install the packages if they are missing, and return whether they can be imported.

    In the background, nothing is installed during another installation, or soon after a failure.
    """
    if has(stage):
        return activate(stage)
    env = environment()
    if background and (folder() / REMOVED).exists():
        return False
    try:
        (folder() / REMOVED).unlink(missing_ok=True)
        if background and _age(env.with_suffix(".failed")) < RETRY_SECONDS:
            return False
        print("sb: installing dependencies, once; this can take a minute.", file=sys.stderr)
        with locks.try_hold(env.with_suffix(".lock"), 0 if background else WAIT_SECONDS) as taken:
            if taken:
                _install(env, stage)
    except OSError as error:
        raise UserError(
            f"Dependencies cannot be installed in {env.parent} ({error.strerror}); "
            "make it writable, or set XDG_CACHE_HOME."
        ) from None
    return activate(stage)


def has_failed() -> bool:
    """Whether the last try to install failed, so that the next is not worth waiting for."""
    return environment().with_suffix(".failed").exists()


def progress() -> str:
    """One line for a session that starts before the packages are there."""
    if cause := files.read(environment().with_suffix(".failed")):
        return f"{cause.decode()} Conversations are queued meanwhile."
    return (
        "installing its dependencies in the background, which can take a minute. "
        "Carry on: this session is queued, and its tools will appear."
    )


def python_advice() -> str:
    """Why this Python cannot run onnxruntime and what to do, or "" if it is not the cause."""
    if sys.version_info[:2] <= NEWEST_PYTHON:
        return ""
    wanted = "{}.{}".format(*NEWEST_PYTHON)
    cause = f"onnxruntime has no wheel for Python 3.{sys.version_info.minor}"
    if any(folder().glob(f"{PYTHONS}/cpython-{wanted}.*")):
        return f"{cause}, so {wanted} was fetched, and the next session uses it"
    return f"{cause}; install {wanted} (`uv python install {wanted}`), and the next session uses it"


def add_vectors(*, background: bool = False) -> None:
    """Install the optional packages. If that fails, search runs on keywords and says so.

    Some systems have no onnxruntime, so in the background this is tried only now and then.
    """
    if has(VECTORS):
        return
    import importlib

    from second_brain import installer

    env = environment()
    tried = env / "vectors-tried"
    with locks.try_hold(env.with_suffix(".lock"), 1 if background else WAIT_SECONDS) as taken:
        is_due = not background or _age(tried) > VECTORS_RETRY_SECONDS
        if taken and is_due and has(READY) and not has(VECTORS):
            if not installer.add(env, _pins("vectors.txt"), only_wheels=True):
                installer.trim_vectors(env, _packages(env))
                files.touch(env / VECTORS)
            else:
                files.touch(tried).touch()
                if python_advice():
                    installer.fetch_python(env, NEWEST_PYTHON, folder() / PYTHONS)
    importlib.invalidate_caches()


def tidy(now: float) -> None:
    """Mark this environment as in use, and remove those that updates have long left behind."""
    import shutil

    if is_managed():
        env = environment()
        (env / (READY if has(READY) else FIRST)).touch()
        for other in env.parent.iterdir():
            used = [mark.stat().st_mtime for stage in STAGES if (mark := other / stage).exists()]
            if used and now - max(used) > UNUSED_DAYS * clock.DAY:
                retire(other)
                shutil.rmtree(other, ignore_errors=True)


def retire(env: Path) -> None:
    """Take an environment out of use before it is deleted, so that half of one is never used."""
    for stage in STAGES:
        (env / stage).unlink(missing_ok=True)


def _packages(env: Path) -> Path:
    version = f"3.{sys.version_info.minor}{'t' if 't' in getattr(sys, 'abiflags', '') else ''}"
    return env / ("Lib" if sys.platform == "win32" else f"lib/python{version}") / "site-packages"


def _age(path: Path) -> float:
    return clock.age(path.stat().st_mtime if path.exists() else 0, time.time())


def _pins(name: str) -> list[str]:
    """The requirements of a lock file, each on one line with its hashes."""
    return (LOCKS / name).read_text("utf-8").replace("\\\n", " ").splitlines()


def _install(env: Path, last: str) -> None:
    """Install the stages that are missing, up to `last`. The caller holds the lock."""
    from second_brain import installer

    failed = env.with_suffix(".failed")
    for stage in STAGES[: STAGES.index(last) + 1]:
        if has(stage):
            continue
        pins = [
            pin
            for pin in _pins("core.txt")
            if (pin.partition("==")[0] in FIRST_PACKAGES) == (stage == FIRST)
        ]
        if cause := installer.add(env, pins):
            message = (
                f"its dependencies could not be installed ({cause}). It will retry; if you are "
                f"online, see {env.with_suffix('.log')}, or install uv."
            )
            if python_advice():
                installer.fetch_python(env, NEWEST_PYTHON, folder() / PYTHONS)
                message += f" Also, {python_advice()}."
            files.replace(failed, message.encode(), lasting=False)
            raise UserError(message.replace("its dependencies", "Dependencies"))
        files.touch(env / stage)
    failed.unlink(missing_ok=True)
