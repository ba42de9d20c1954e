"""Running uv or pip for the private environment. `install.py` decides what is installed when."""

import os
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Mapping
from pathlib import Path

from second_brain import files, processes
from second_brain.redact import redact
from second_brain.text import shorten

STEP_SECONDS = 900


def add(env: Path, pins: list[str], *, only_wheels: bool = False) -> str:
    """Install locked packages, over whatever an interrupted try left of them.

    Returns why that failed, or an empty string. Nothing is compiled to bytecode: Python does that
    for the modules that are imported, which are a small part of all.
    """
    if cause := _link_python(env):
        return cause
    if not pins:
        return ""
    listed = env / "requirements.txt"
    listed.write_text("\n".join(pins), encoding="utf-8")
    wanted = ["install", "--require-hashes", "--no-deps", "-r", f"{env.name}/{listed.name}"]
    if only_wheels or processes.is_developer_stub("cc"):
        wanted += ["--only-binary", ":all:"]
    uv = _uv()
    if uv and not _run([uv, "pip", *wanted, "--reinstall", "--python", _python(env)], env):
        return ""
    # Worth a try after uv too: uv does not read pip's configuration, which may name a mirror.
    if pip := _pip(env):
        quiet = ["--disable-pip-version-check", "--no-input", "--retries", "2"]
        return _run([*pip, *wanted, "--ignore-installed", "--no-compile", *quiet], env)
    return "uv failed" if uv else "this Python has no pip: install python3-venv"


def trim_vectors(env: Path, packages: Path) -> None:
    """Remove the parts of the largest packages that nothing loads."""
    for tests in list(packages.glob("numpy/**/tests")):
        shutil.rmtree(tests, ignore_errors=True)
    # A second copy of the whole runtime, for programs in C. It stays if this build does need it.
    runtime = packages / "onnxruntime" / "capi"
    for library in [*runtime.glob("libonnxruntime.so*"), *runtime.glob("libonnxruntime.*dylib")]:
        aside = library.replace(env / library.name)
        quiet = {**os.environ, "ORT_DISABLE_TELEMETRY": "1"}
        if _run([_python(env), "-I", "-c", "import onnxruntime"], env, quiet):
            aside.replace(library)
        else:
            aside.unlink()


def fetch_python(env: Path, version: tuple[int, int], folder: Path) -> None:
    """Have uv, if it is there, put a Python into `folder`, where `hooks/launch` looks for one."""
    if (uv := _uv()) and sys.platform != "win32":
        command = [uv, "python", "install", "--no-bin", "--install-dir", str(folder)]
        # On a Mac, uv would run one of the developer tools, for a step that we do not need.
        hidden = {"PATH": str(env)} if processes.is_developer_stub("install_name_tool") else {}
        _run([*command, "{}.{}".format(*version)], env, {**os.environ, **hidden})


def _python(env: Path) -> str:
    return str(env / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python"))


def _link_python(env: Path) -> str:
    """Create the environment, or point it at this interpreter: the one that made it may be gone."""
    for link in env.glob("bin/*"):
        if link.is_symlink():
            link.unlink()
    return _run([sys.executable, "-I", "-m", "venv", "--without-pip", str(env)], env)


def _uv() -> str | None:
    # Its installer puts it here, and a session that was started from an icon has a short PATH.
    usual = {"PATH": os.path.expanduser("~/.local/bin")}
    return processes.which("uv") or processes.which("uv", usual)


def _pip(env: Path) -> list[str]:
    """A command that runs pip on the environment, without a copy of pip in there."""
    own = [sys.executable, "-m", "pip", "--python", _python(env)]
    if not _run([*own, "--version"], env):
        return own
    bundled = Path(sysconfig.get_path("stdlib"), "ensurepip", "_bundled")
    for folder in filter(None, (sysconfig.get_config_var("WHEEL_PKG_DIR"), bundled)):
        for wheel in Path(folder).glob("pip-*.whl"):
            return [_python(env), "-I", str(wheel / "pip")]
    return []


def _run(command: list[str], env: Path, environ: Mapping[str, str] | None = None) -> str:
    """Run one step of the installation. Returns why it failed, or an empty string."""
    try:
        # Not in the person's project, whose files could configure the installer.
        result = subprocess.run(
            command,
            cwd=env.parent,
            env=environ,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=STEP_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return "it timed out"
    if result.returncode == 0:
        return ""
    output = redact(result.stdout.decode(errors="replace")).strip() or "no output"
    files.replace(env.with_suffix(".log"), output.encode(), lasting=False)
    if "Retrying" in output or "Failed to fetch" in output:
        return "the package index is out of reach"
    return shorten(output.splitlines()[-1].strip(), 160)
