"""Chooses the account that pays for a model call and sees its text: the one the client uses.

The client's order is a cloud provider, an auth token, a key that the person approved, a key helper,
and then the login. `claude -p` never asks for that approval and bills any key that it finds, so a
key that is not in use is removed from its environment.
"""

import json
import subprocess
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from second_brain import files, processes
from second_brain.environment import QUARANTINE
from second_brain.errors import UserError
from second_brain.llm import accounts
from second_brain.llm.accounts import KEY, KEY_SUFFIX, PROVIDERS, TOKEN, URL
from second_brain.settings import Settings, read_config

# `.claude.json` can be large, because it also holds the history of every project.
MAX_STATE_BYTES = 100_000_000
# These tie a process to the session that started it.
SESSION_VARIABLES = (
    "CLAUDECODE",
    "CLAUDE_PID",
    "CLAUDE_ENV_FILE",
    "CLAUDE_PLUGIN_",
    "CLAUDE_PROJECT_DIR",
    *(
        f"CLAUDE_CODE_{name}"
        for name in ("SESSION", "CHILD", "MESSAGING", "ENTRYPOINT", "SSE_PORT")
    ),
)


class Route(NamedTuple):
    via: str  # "api", "claude", or empty when no model is called.
    account: str
    why: str
    uses_key: bool = False


def choose(settings: Settings) -> Route:
    if settings.llm == "off":
        return Route("", "", "llm is off")
    if settings.llm == "api":
        if variables(settings).get(KEY):
            return Route("api", "API key", "llm is api", uses_key=True)
        return Route("", "", f"{KEY} is not set")
    found = _client_route(settings)
    if found.uses_key and settings.llm == "auto":
        # An administrator's policy can name a provider in places that only the client reads.
        provider = client_status(settings).get("apiProvider", "firstParty")
        if provider == "firstParty":
            return found._replace(via="api")
        found = Route("claude", str(provider), "Claude Code reports this provider")
    if not program(settings.environ):
        return Route("", "", f"{found.why}, and claude is not on PATH")
    return found


def _client_route(settings: Settings) -> Route:
    given = variables(settings)
    for name, provider in PROVIDERS.items():
        if accounts.is_on(given.get(name, "")):
            return Route("claude", provider, f"{name} is set")
    if given.get(TOKEN):
        return Route("claude", "auth token", f"{TOKEN} is set")
    why = f"{KEY} is not set"
    if key := given.get(KEY, "").strip():
        answers = _as_dict(_client_state(settings).get("customApiKeyResponses"))
        if key[-KEY_SUFFIX:] in (answers.get("approved") or ()):
            return Route("claude", "API key", f"you approved {KEY} in Claude Code", uses_key=True)
        was_declined = key[-KEY_SUFFIX:] in (answers.get("rejected") or ())
        why = f"you {'declined' if was_declined else 'have not approved'} {KEY} in Claude Code"
        why += " (`sb config set llm api` uses it anyway)"
    if _read_settings(settings.client_home / "settings.json").get("apiKeyHelper"):
        return Route("claude", "key helper", "Claude Code's settings have an apiKeyHelper")
    return Route("claude", "subscription", why)


def variables(settings: Settings) -> dict[str, str]:
    """Return the environment as the client sees it, with its settings' `env` on top."""
    return {**settings.environ, **_settings_variables(settings)}


def _settings_variables(settings: Settings) -> dict[str, str]:
    return _env_of(_client_state(settings)) | _env_of(
        _read_settings(settings.client_home / "settings.json")
    )


def is_same_account(settings: Settings, recorded: str) -> bool:
    """Whether this process would use the account that a hook recorded for its session."""
    if settings.llm == "api":
        return True
    # The client may hide credentials from hooks, so those in its settings are added to the record.
    theirs = accounts.marks(_settings_variables(settings)) | json.loads(recorded)
    return _account(settings, theirs) == _account(settings, accounts.marks(variables(settings)))


def _account(settings: Settings, marks: Mapping[str, int]) -> tuple[str, int, int]:
    """Identify an account by the variable that selects it, its checksum, and that of the URL.

    A subscription login has no such variable.
    """
    approved = _as_dict(_client_state(settings).get("customApiKeyResponses")).get("approved") or ()
    is_approved = marks.get(KEY) in [accounts.key_mark(str(key)) for key in approved]
    names = [*PROVIDERS, TOKEN, KEY] if is_approved else [*PROVIDERS, TOKEN]
    name = next((name for name in names if marks.get(name)), "")
    url_checksum = 0 if name in PROVIDERS else marks.get(URL, 0)
    return name, marks.get(name, 0), url_checksum


def mismatch(settings: Settings, root: Path | None, launched_in: Path | None = None) -> str:
    """Return why this process must not send a project's text, or an empty string if it may.

    A project's settings can choose an account, and one worker serves every project. Those settings
    are never applied from here, because a repository must not decide where a key is sent.
    `launched_in` is the folder that the client started in, which can have settings of its own.
    """
    if not root or settings.llm == "api":
        return ""
    given, wanted = variables(settings), _project_variables(settings, root)
    wanted |= _project_variables(settings, launched_in) if launched_in else {}
    for name, value in wanted.items():
        if settings.environ.get(name, "") != value or given.get(name, "") != value:
            return f"this project's settings set {name}, which only its own sessions have"
    if started_in := settings.environ.get("CLAUDE_PROJECT_DIR"):
        is_same_project = Path(started_in).resolve().is_relative_to(root.resolve())
        inherited = {} if is_same_project else _project_variables(settings, Path(started_in))
        for name in sorted(inherited.keys() - wanted.keys()):
            if _settings_variables(settings).get(name, "") != inherited[name]:
                return f"{name} comes from the settings of another project"
    return ""


def _project_variables(settings: Settings, root: Path) -> dict[str, str]:
    folder = root / ".claude"
    if folder == settings.client_home:
        return {}
    found = _env_of(_read_settings(folder / "settings.json")) | _env_of(
        _read_settings(folder / "settings.local.json")
    )
    return {name: found[name] for name in (*PROVIDERS, TOKEN, KEY, URL) if name in found}


def program(environ: Mapping[str, str]) -> str | None:
    found = processes.which("claude", {"PATH": environ.get("PATH", "")})
    if found and found.endswith(".cmd"):
        # npm's batch file only starts this program, and cmd.exe would reinterpret our arguments.
        real = Path(found).parent / "node_modules/@anthropic-ai/claude-code/bin/claude.exe"
        return str(real) if real.is_file() else found
    return found


def child_overrides(settings: Settings) -> dict[str, str]:
    """Return the `env` for a child's `--settings`, which outranks the person's own settings."""
    uses_key = settings.llm == "api" or _client_route(settings).uses_key
    return {} if uses_key else {KEY: ""}


def child_environment(settings: Settings) -> dict[str, str]:
    """Return the environment for every `claude` that we start."""
    hidden = (*SESSION_VARIABLES, *child_overrides(settings))
    return {k: v for k, v in settings.environ.items() if not k.startswith(hidden)} | {
        QUARANTINE: "1",  # If our hooks run in there after all, they do nothing.
        "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # Or `@path` in the data would read that file.
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }


@lru_cache(1)
def client_status(settings: Settings) -> dict[str, Any]:
    """Return the output of `claude auth status`, or nothing if that fails."""
    try:
        done = subprocess.run(
            [program(settings.environ) or "", "auth", "status"],
            env=child_environment(settings),
            cwd=settings.user_home,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=30,
        )
        return _as_dict(json.loads(done.stdout))
    except (OSError, subprocess.TimeoutExpired, ValueError):
        return {}


def _client_state(settings: Settings) -> dict[str, Any]:
    is_moved = settings.environ.get("CLAUDE_CONFIG_DIR")
    path = (settings.client_home if is_moved else settings.user_home) / ".claude.json"
    try:
        return _read_state(path, files.stamp(path.stat()))
    except (OSError, ValueError, RecursionError):
        return {}


@lru_cache(1)
def _read_state(path: Path, stamp: str) -> dict[str, Any]:
    """Read what we need of `.claude.json`. `stamp` makes the cache miss when the file changes."""
    state = _as_dict(json.loads(files.read(path, MAX_STATE_BYTES) or b"{}"))
    return {name: state.get(name) for name in ("env", "customApiKeyResponses")}


def _read_settings(path: Path) -> dict[str, Any]:
    try:
        return read_config(path)
    except UserError:
        return {}  # The client skips such a file too.


def _env_of(config: Mapping[str, Any]) -> dict[str, str]:
    found = _as_dict(config.get("env")).items()
    return {name: each if isinstance(each, str) else json.dumps(each) for name, each in found}


def _as_dict(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
