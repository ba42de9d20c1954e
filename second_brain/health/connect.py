"""`sb connect`: puts our hooks and server into another agent's settings, or takes them out.

What is ours there is known by its content, so it can always be taken out. `sb uninstall` uses
this module, so it needs only the standard library.
"""

import difflib
import json
import os
import re
import shlex
import sysconfig
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from second_brain import clients, files, processes
from second_brain.clients.base import CONNECTED, Client, Entry, Programs, at, fields, items, text
from second_brain.errors import UserError
from second_brain.health import config_edits, originals, shims
from second_brain.settings import Settings
from second_brain.store import config

# The server must find the same memory and packages as the `sb` that connected it.
PASSED_ON = ("SB_HOME", "SB_KNOWLEDGE_DIR", "SB_PYTHON", "XDG_CACHE_HOME", "CLAUDE_CONFIG_DIR")
BOM = "\ufeff"


class Edit(NamedTuple):
    file: Path
    before: str  # Empty for a file that does not exist.
    after: str
    is_kept: bool  # False if the file is to be deleted.
    records: dict[Path, bytes | None]  # What changes in our own `originals`.

    @property
    def diff(self) -> str:
        # The lines around a change are not shown, because a settings file may hold keys.
        lines = difflib.unified_diff(self.before.splitlines(), self.after.splitlines(), n=0)
        return "\n".join([f"{self.file}:", *(n for n in list(lines)[2:] if n[0] != "@")])


def programs(settings: Settings) -> Programs:
    """Paths that outlast an update: the plugin's shims, or the commands of an installed wheel."""
    is_plugin = shims.LAUNCHER.is_file()
    folder = settings.home / "bin" if is_plugin else _scripts_folder()
    suffix = "" if os.name != "nt" else ".cmd" if is_plugin else ".exe"
    sb, server = (str(folder / f"{name}{suffix}") for name in ("sb", "sb-mcp"))
    quoted = shlex.quote(sb)
    if os.name == "nt":  # A plain path suits every shell there. Any other is for PowerShell.
        sb = sb.replace("\\", "/")
        quoted = sb if re.fullmatch(r"[\w:/.-]+", sb) else "& '" + sb.replace("'", "''") + "'"
    environ = {name: settings.environ[name] for name in PASSED_ON if settings.environ.get(name)}
    if "SB_HOME" in environ:
        environ["SB_HOME"] = str(settings.home)
    return Programs(sb, quoted, server, {CONNECTED: "1", **environ})


def _scripts_folder() -> Path:
    schemes = sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user")
    folders = [Path(sysconfig.get_path("scripts", scheme)) for scheme in schemes]
    return next(
        (each for each in folders if processes.which("sb-mcp", {"PATH": str(each)})), folders[0]
    )


def plan(settings: Settings, client: Client, *, remove: bool = False) -> list[Edit]:
    """The changes that would connect a client, or disconnect it. None, if that is done already."""
    edits = []
    for file, own in _entries_by_file(settings, client).items():
        try:
            edit = _plan_file(client, own, originals.path_of(settings.home, file), remove)
        except OSError as error:
            raise UserError(files.unreadable(file, error)) from None
        except ValueError as error:
            step = "Mend that, and run this again."
            raise UserError(f"{file} was left as it is: {_cause(error)}. {step}") from None
        if edit:
            edits.append(edit)
    return edits


def _entries_by_file(settings: Settings, client: Client) -> dict[Path, list[Entry]]:
    found: dict[Path, list[Entry]] = {}
    for entry in client.entries(settings, programs(settings)):
        found.setdefault(entry.file, []).append(entry)
    return found


def _cause(error: OSError | ValueError) -> str:
    if isinstance(error, OSError):
        return f"it cannot be read ({error.strerror})"
    return "it is not saved as UTF-8" if isinstance(error, UnicodeError) else str(error)


def _plan_file(client: Client, entries: Sequence[Entry], record: Path, remove: bool) -> Edit | None:
    file = entries[0].file
    data = files.read(file, files.MAX_SETTINGS_BYTES)
    before = (data or b"").decode()
    bare = before.removeprefix(BOM)
    after = _without(client, entries, bare) if remove else _with(client, entries, bare)
    if after == bare:
        return None
    is_kept, records = True, dict[Path, bytes | None]()
    if remove:
        original, records[record] = originals.restore(record, after), None
        is_kept = bool(after) or original is not None or file.is_symlink()
        after = after if original is None else original
    elif _without(client, entries, bare) == bare:  # It is connected for the first time.
        stripped = _without(client, entries, after)
        is_needed = data is not None and (stripped != bare or not stripped)
        records[record] = originals.record(bare, stripped) if is_needed else None
    return Edit(file, before, BOM + after if bare != before else after, is_kept, records)


def _with(client: Client, entries: Sequence[Entry], source: str) -> str:
    file = entries[0].file
    if not entries[0].keys:
        if source and _without(client, entries, source):
            raise ValueError("it has our plugin's name, and is not ours")
        return str(entries[0].value)
    present = _parse(file, source)
    if all(_is_present(entry, at(present, *entry.keys)) for entry in entries):
        return source
    source = _without(client, entries, source)
    if file.suffix != ".toml" and not source.strip():
        source = "{}\n"
    required = [Entry(file, (k,), v) for k, v in client.required.get(file.name, {}).items()]
    add = config_edits.add_toml if file.suffix == ".toml" else config_edits.add_json
    for entry in [*required, *entries]:
        if isinstance(entry.value, list) or at(_parse(file, source), *entry.keys) is None:
            source = add(source, entry.keys, entry.value)
    return source


def _is_present(entry: Entry, found: Any) -> bool:
    if isinstance(entry.value, list):
        return isinstance(found, list) and entry.value[0] in found
    # The person may have set up the server themselves, or added to our entry.
    is_theirs = found is not None and not _is_our_server(found)
    return is_theirs or at(found, "command") == entry.value["command"]


def _without(client: Client, entries: Sequence[Entry], source: str) -> str:
    file = entries[0].file
    if not entries[0].keys:
        return "" if f"`sb connect {client.name}`" in source else source
    changed = source
    if file.suffix != ".toml":
        while keys := next(_find_ours(client, _parse(file, changed), ()), None):
            changed = config_edits.remove_json(changed, keys)
    elif _is_our_server(at(_parse(file, source), *entries[0].keys)):
        changed = config_edits.remove_toml(source, entries[0].keys)
    if changed == source or file.is_symlink():
        return changed
    left = "".join(changed.split())
    required = json.dumps(client.required.get(file.name, {}), separators=(",", ":"))
    return "" if left in ("", "{}", required) else changed


def _find_ours(client: Client, value: Any, keys: config_edits.Keys) -> Iterator[config_edits.Keys]:
    """The places of our entries, or of the lists and tables that hold nothing else."""
    if keys and _is_all_ours(client, value):
        yield keys
    elif isinstance(value, dict | list):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _find_ours(client, child, [*keys, key])


def _is_all_ours(client: Client, value: Any) -> bool:
    if _is_our_server(value) or re.search(
        rf" hook \w+ --client {client.name}\b", text(value, "command")
    ):
        return True
    value = items(value, "hooks") or value  # A group's other fields only say when its hooks run.
    children = list(value.values()) if isinstance(value, dict) else value
    return bool(isinstance(children, list) and children) and all(
        _is_all_ours(client, child) for child in children
    )


def _is_our_server(value: Any) -> bool:
    return any(CONNECTED in fields(child) for child in fields(value).values())


def _parse(file: Path, source: str) -> Any:
    if file.suffix == ".toml":
        return tomllib.loads(source)
    return config_edits.parse_json(source).value if source.strip() else {}


def apply(edits: Sequence[Edit]) -> None:
    """Make the changes. None is made if a file is read-only, or has changed meanwhile."""
    try:
        for edit in edits:
            if (files.read(edit.file) or b"") != edit.before.encode():
                raise UserError(f"{edit.file} changed meanwhile, so it was left; run this again.")
            if locked := _read_only(edit.file):
                raise UserError(
                    f"{locked} is read-only, so no settings were changed. Make it writable and run "
                    "this again, or make the change by hand: `sb connect` shows it with --dry-run."
                )
        for edit in edits:
            files.replace(edit.file, edit.after.encode() if edit.is_kept else None)
            for record, data in edit.records.items():
                files.replace(record, data)
    except OSError as error:
        raise UserError(f"{files.unwritable(error, edit.file)}, and run this again.") from None


def _read_only(file: Path) -> Path | None:
    """The file or its folder, whichever is read-only.

    A file is replaced by renaming another, which its own permissions would not prevent.
    """
    real = Path(os.path.realpath(file))
    folder = next(each for each in real.parents if each.exists())
    for path in (real, folder) if real.exists() else (folder,):
        # Windows marks a folder read-only to say that it has its own icon, and still writes in it.
        is_marked = not path.stat().st_mode & 0o222 and (os.name != "nt" or path == real)
        if is_marked or not os.access(path, os.W_OK):
            return path
    return None


def allow_model(settings: Settings, client: Client, is_allowed: bool) -> None:
    """Record whether a model may read this client's conversations."""
    if is_allowed != settings.lets_model_read(client.name):
        others = [n for n in clients.NAMES if n != client.name and settings.lets_model_read(n)]
        names = [*others, client.name] if is_allowed else others
        config.save(settings, "model_reads", ",".join(names) or None)


def connected(settings: Settings) -> list[Client]:
    """The clients whose settings have something of ours. A file that cannot be read has nothing."""
    return [
        client
        for client in clients.every()
        if any(_has_ours(client, file) for file in _entries_by_file(settings, client))
    ]


def _has_ours(client: Client, file: Path) -> bool:
    return bool(re.search(rf"--client\W+{client.name}\b|{CONNECTED}", _text_of(file)))


def _text_of(file: Path) -> str:
    try:
        return (files.read(file) or b"").decode(errors="replace")
    except OSError:
        return ""


def problem(settings: Settings, client: Client) -> str:
    """Why a connected client would not work, and what to do, or an empty string."""
    again = f"run `sb connect {client.name}` again"
    try:
        if plan(settings, client):
            return f"its settings lack some of our entries, or have old ones; {again}"
        if not os.path.isfile(sb := programs(settings).sb):
            return f"its hooks run {sb}, which is missing; {again}"
        return client.problem(settings)
    except UserError as error:
        return str(error)


def removal(settings: Settings) -> tuple[list[Edit], dict[Path, str]]:
    """For `sb uninstall`: disconnect each client that uses this installation, and no other.

    Returns the changes, and for each file that cannot be changed, why not.
    """
    ours, edits, left = programs(settings), [], {}
    marks = [json.dumps(each, ensure_ascii=False) for each in (ours.server, ours.sb)]
    marks.append(json.dumps(f"{ours.quoted_sb} ", ensure_ascii=False)[:-1])
    for client in connected(settings):
        by_file = _entries_by_file(settings, client)
        if not any(mark in each for each in map(_text_of, by_file) for mark in marks):
            continue
        for file, own in by_file.items():
            try:
                edit = _plan_file(client, own, originals.path_of(settings.home, file), remove=True)
            except (OSError, ValueError) as error:
                if isinstance(error, OSError) or _has_ours(client, file):
                    left[file] = _cause(error)
                continue
            if edit and (locked := _read_only(file)):
                left[file] = f"{'it' if locked == file else locked} is read-only"
            elif edit:
                edits.append(edit)
    return edits, left
