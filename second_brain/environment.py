"""What the environment alone decides, for hooks that answer without loading the settings."""

import os
from collections.abc import Mapping

# Set for a model call of our own. Any hook that still runs there must not start another.
QUARANTINE = "SECOND_BRAIN_QUARANTINE"
CONFIG = "config.json"  # In `store_home`.


def user_home(environ: Mapping[str, str]) -> str:
    return environ.get("HOME") or os.path.expanduser("~")


def store_home(environ: Mapping[str, str]) -> str:
    return expand_home(environ.get("SB_HOME") or "~/.second-brain", environ)


def expand_home(path: str, environ: Mapping[str, str]) -> str:
    is_in_home = path == "~" or path.startswith(("~/", "~\\"))
    return os.path.join(user_home(environ), path[2:]) if is_in_home else path
