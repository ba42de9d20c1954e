"""`sb uninstall` without click: it must not install an environment in order to remove it."""

import argparse
import io
import json
import os
import sys

from second_brain.errors import UserError
from second_brain.guards import confirm
from second_brain.health import uninstall
from second_brain.memory import Memory
from second_brain.settings import Settings
from second_brain.text import clean

HELP = """Remove Second Brain's environments, caches and shims. All that it knows is kept.

It also disconnects the agents that `sb connect` connected.

Example: sb uninstall --dry-run
"""
FLAGS = {
    "--dry-run": "Only list what would go.",
    "--yes": "Do not ask, even on a terminal.",
    "--json": "Print JSON.",
}


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("sb uninstall", description=HELP, allow_abbrev=False)
    for flag, meaning in FLAGS.items():
        parser.add_argument(flag, action="store_true", help=meaning)
    given = parser.parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A Windows code page may lack a path's letters.
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    try:
        run(Settings(os.environ), dry_run=given.dry_run, yes=given.yes, as_json=given.json)
    except (KeyboardInterrupt, EOFError):
        sys.exit(130)


def run(settings: Settings, *, dry_run: bool, yes: bool, as_json: bool) -> None:
    plan = uninstall.plan(settings)
    if not dry_run:
        _require_person(settings)
    if not as_json:
        listed = "".join(f"\n  {path}" for path in plan.remove)
        listed += "".join(f"\n  our entries in {edit.file}" for edit in plan.disconnect)
        print(clean(f"To remove:{listed}") if listed else "There is nothing to remove.")
    if not dry_run:
        asks = (plan.remove or plan.disconnect) and not (yes or as_json) and sys.stdin.isatty()
        if asks and input("Remove these? [y/N] ").strip().lower() not in ("y", "yes"):
            raise UserError("Nothing was removed.")
        plan = uninstall.remove(settings, plan)
    if as_json:
        data = {
            "removed": [path.as_posix() for path in plan.remove],
            "disconnected": [edit.file.as_posix() for edit in plan.disconnect],
            "left": {file.as_posix(): why for file, why in plan.left.items()},
            "kept": [path.as_posix() for path in plan.keep.values()],
            "next": plan.commands,
            "dry_run": dry_run,
        }
        print(json.dumps(data, indent=2))
    elif not dry_run:
        if plan.remove or plan.disconnect:
            print("Removed.\n")
        print(clean(uninstall.farewell(plan)))
    if plan.left and not dry_run:
        raise UserError(clean(f"All else was removed. {uninstall.unfinished(plan)}"))
    if plan.left and not as_json:
        print(clean(uninstall.unfinished(plan)))


def _require_person(settings: Settings) -> None:
    """In a terminal the store is not opened, so even a damaged or newer one can be uninstalled."""
    if settings.in_agents_shell:
        call = confirm.shell_call(sys.argv[1:])
        session = settings.confirming_session
        with Memory(settings) as memory:
            if not confirm.redeem(memory.db, call, session, memory.now()):
                raise UserError(
                    "`sb uninstall` needs the person's confirmation, and this call had none; "
                    "nothing was removed. Ask Claude to run it, or run it in a terminal."
                )
