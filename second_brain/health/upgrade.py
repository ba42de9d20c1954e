"""`sb upgrade`: does now, and reports, what would otherwise happen on first use after an update."""

from typing import NamedTuple

from second_brain import __version__, install
from second_brain.errors import Problem
from second_brain.health import shims
from second_brain.memory import Memory
from second_brain.search import model
from second_brain.settings import Settings, read_config
from second_brain.store import backups, state


class Report(NamedTuple):
    version: str
    format: int
    migrated: bool
    backups: list[str]
    environment: str  # Empty when the packages are not ours to manage.
    update: list[str]  # The commands that fetch a newer release.


def run(settings: Settings) -> Report:
    before = state.stored_version(settings.home)
    with Memory(settings) as memory:
        # An index of another format is dropped when it is opened, and a scan fills it again.
        memory.scan()
        memory.conversations.scan()
        if memory.pages.missing_vectors(1) or memory.conversations.missing_vectors(1):
            memory.wake_worker()
        now = state.version(memory.db)
    if settings.vectors and not model.has_runtime():
        install.add_vectors()
    install.tidy()
    shims.refresh(settings.home)
    return Report(
        __version__,
        now,
        0 < before < now,
        [path.as_posix() for path in backups.listing(settings.home)],
        install.environment().as_posix() if install.is_managed() else "",
        _update_commands(settings),
    )


def plugin_id(settings: Settings) -> str:
    """As the client knows it. A team may serve it from a marketplace of another name."""
    try:
        installed = read_config(settings.client_home / "plugins" / "installed_plugins.json")
        ours = [name for name in installed["plugins"] if name.startswith("second-brain@")]
    except (Problem, LookupError, AttributeError, TypeError):
        ours = []
    return ours[0] if ours else "second-brain@second-brain"


def _update_commands(settings: Settings) -> list[str]:
    plugin = plugin_id(settings)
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
    lines += ["", "This fetches no new release. For that, run these and restart Claude Code:"]
    lines += [f"  {command}" for command in report.update]
    if not shims.LAUNCHER.is_file():
        lines.append(
            "This `sb` is from a Python package: update it with the tool that installed it."
        )
    return "\n".join(lines)
