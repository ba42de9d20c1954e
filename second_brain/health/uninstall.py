"""`sb uninstall`: removes what can be made again. It needs only the standard library.

Files are removed by name, never as a whole folder, because `SB_HOME` may hold other things too.
"""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from second_brain import files, install, locks
from second_brain.errors import UserError
from second_brain.health import connect, originals, shims
from second_brain.health.upgrade import plugin_id
from second_brain.settings import Settings
from second_brain.store import caches, config

LAUNCHERS_FILES = ("python", "python-cmd", "python-cmd-spare")
ENVIRONMENTS = re.compile(r"py3\d+-[0-9a-f]{8}(\.lock|\.log|\.failed)?")


class Plan(NamedTuple):
    remove: list[Path]
    keep: dict[str, Path]
    commands: list[str]  # What removes the plugin itself.
    disconnect: list[connect.Edit]
    left: dict[Path, str]  # Other agents' settings that keep our entries, and why.


def plan(settings: Settings) -> Plan:
    home, plugin = settings.home, plugin_id(settings)
    found = _find_by_name(install.folder() / "environments", ENVIRONMENTS)
    found += [*install.folder().glob(install.PYTHONS), *install.folder().glob(install.MODEL)]
    found += sorted(caches.listing(home)) if (home / "state.db").exists() else []
    scripts = [home / "bin" / name for name in shims.NAMES]
    found += [p for p in scripts if p.is_file() and shims.SCRIPT.fullmatch(files.read(p) or b"")]
    keep = {
        "wiki": settings.wiki,
        "your hot tier": home / "USER.md",
        "projects' hot tiers": home / "projects",
        "history and dreams": home / "state.db",
        "conversations": home / "transcripts",
        "settings": settings.config_path,
        "runs": home / "runs",
        "backups": home / "backups",
    }
    wiki = Path(os.path.realpath(settings.wiki))
    return Plan(
        [path for path in found if not wiki.is_relative_to(os.path.realpath(path))],
        {name: path for name, path in keep.items() if path.exists()},
        [f"claude plugin uninstall {plugin}"] if plugin else [],
        *connect.removal(settings),
    )


def _find_by_name(folder: Path, names: re.Pattern[str]) -> list[Path]:
    return sorted(path for path in folder.glob("*") if names.fullmatch(path.name))


def remove(settings: Settings, planned: Plan) -> Plan:
    """Carry out the plan, and return what was done. A file of settings cannot stop the rest."""
    paths = planned.remove
    busy = [settings.home / "run" / "worker.lock", *(p for p in paths if p.suffix == ".lock")]
    if any(map(locks.is_held, busy)):
        raise UserError(
            "Second Brain is working in the background, so nothing was removed. Try again shortly."
        )
    done = _disconnect(settings, planned)  # First, or a hook could run a missing program.
    ours = install.folder()
    try:
        # The launcher writes its files again on every run, so the plan does not list them.
        for path in [*paths, *(ours / name for name in LAUNCHERS_FILES), ours / install.REMOVED]:
            if path.is_dir() and not path.is_symlink():
                install.retire(path)
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)
        if any(map(locks.is_held, settings.home.glob("run/servers/*"))):
            files.touch(ours / install.REMOVED)
    except OSError as error:
        raise UserError(
            f"{error.filename} cannot be removed ({error.strerror}); close Claude Code, check its "
            "permissions, and run this again."
        ) from None
    in_home = (settings.home / name for name in ("cache", "bin", originals.FOLDER))
    for folder in (ours / "environments", ours, *in_home):
        with suppress(OSError):  # It holds something else, or is gone.
            folder.rmdir()
    return done


def _disconnect(settings: Settings, planned: Plan) -> Plan:
    made, left = [], dict(planned.left)
    for edit in planned.disconnect:
        try:
            connect.apply([edit])
            made.append(edit)
        except UserError:
            left[edit.file] = "it changed meanwhile, or cannot be written"
    if settings.model_reads:  # Whoever connects an agent again is to be asked again.
        try:
            config.save(settings, "model_reads", None)
        except (OSError, UserError):
            left[settings.config_path] = "it cannot be written, and still sets model_reads"
    return planned._replace(disconnect=made, left=left)


def unfinished(done: Plan) -> str:
    """Say which settings the person has to change by hand."""
    lines = ["Take Second Brain's entries out of these files by hand:"]
    return "\n".join(lines + [f"  {file}: {why}" for file, why in done.left.items()])


def farewell(done: Plan) -> str:
    """Say what was kept, and what the person still has to do."""
    lines = []
    if done.keep:
        lines += ["Kept:", *(f"  {name:<20} {path}" for name, path in done.keep.items())]
    lines += [
        "The embedding model stays in the Hugging Face cache, which other programs share.",
        "",
    ]
    if done.commands:
        lines.append("Now remove the plugin, or its next session will install all this again:")
        lines += [f"  {command}" for command in done.commands]
    if not shims.LAUNCHER.is_file():
        lines.append(
            "This `sb` is from a Python package: remove it with the tool that installed it."
        )
    return "\n".join(lines)
