"""`sb upgrade`: does now, and reports, what would otherwise happen on first use after an update."""

import time
from pathlib import Path
from typing import Any, NamedTuple

from second_brain import __version__, install
from second_brain.errors import UserError
from second_brain.health import shims
from second_brain.memory import Memory
from second_brain.search import model
from second_brain.settings import Settings, read_config
from second_brain.store import backups, connection, state


class Report(NamedTuple):
    version: str
    format: int
    migrated: bool
    backups: list[str]
    environment: str  # Empty when the packages are not ours to manage.
    update: list[str]  # The commands that fetch a newer release.


def run(settings: Settings) -> Report:
    # `sb uninstall` imports this module, and works with no package installed.
    from second_brain.notes import purge

    # After an update, `sb` still runs the old release until a session has started.
    for entry in _installed(settings).values() if shims.LAUNCHER.is_file() else ():
        for root in (Path(each.get("installPath", "")) for each in entry):
            if shims.is_newer(root):
                raise UserError(f"A newer release is installed; run {root / 'bin' / 'sb'} upgrade")
    before = state.stored_version(settings.home)
    with Memory(settings) as memory:
        purge.scrub_old_store(memory)
        # An index of another format is dropped when it is opened, and a scan fills it again.
        memory.scan()
        memory.conversations.scan()
        if memory.pages.missing_vectors(1) or memory.conversations.missing_vectors(1):
            memory.wake_worker()
        now = connection.version(memory.db)
    if settings.vectors and not model.has_runtime():
        install.add_vectors()
    install.tidy(time.time())
    shims.refresh(settings.home)
    return Report(
        __version__,
        now,
        0 < before < now,
        [path.as_posix() for path in backups.listing(settings.home)],
        install.environment().as_posix() if install.is_managed() else "",
        _update_commands(settings),
    )


def _installed(settings: Settings) -> dict[str, list[dict[str, Any]]]:
    """Return the client's records of this plugin, which may come from any marketplace."""
    try:
        listed = read_config(settings.client_home / "plugins" / "installed_plugins.json")["plugins"]
        ours = (name for name in listed if name.startswith("second-brain@"))
        return {name: [each for each in listed[name] if isinstance(each, dict)] for name in ours}
    except (UserError, LookupError, AttributeError, TypeError):
        return {}


def plugin_id(settings: Settings) -> str:
    """Return the client's name for the plugin, or nothing if only the package is installed."""
    default = "second-brain@second-brain" if shims.LAUNCHER.is_file() else ""
    return next(iter(_installed(settings)), default)


def _update_commands(settings: Settings) -> list[str]:
    if not (plugin := plugin_id(settings)):
        return []
    return [
        f"claude plugin marketplace update {plugin.partition('@')[2]}",
        f"claude plugin update {plugin}",
    ]


def describe(report: Report) -> str:
    data = "migrated to" if report.migrated else "up to date, in"
    lines = [f"Second Brain {report.version}", f"Data         {data} format {report.format}"]
    lines += [f"Backup       {path}" for path in report.backups]
    lines.append("Indexes      up to date")
    if report.environment:
        lines.append(f"Environment  {report.environment}")
    how = " For that, run these and restart Claude Code:" if report.update else ""
    lines += ["", f"This fetches no new release.{how}"]
    lines += [f"  {command}" for command in report.update]
    if not shims.LAUNCHER.is_file():
        lines.append(
            "This `sb` is from a Python package: update it with the tool that installed it."
        )
    return "\n".join(lines)
