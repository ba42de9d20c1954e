"""Changing one setting in `config.json`."""

import json
import os

from second_brain import files
from second_brain.errors import UserError
from second_brain.settings import Settings, find, folder, read_config
from second_brain.text import encoding_of


def save(settings: Settings, name: str, raw: str | None) -> None:
    """Set one key, or remove it when `raw` is None. A file that cannot be read is left as it is."""
    path = settings.config_path
    config = read_config(path)
    if raw is not None:
        setting = find(name, "the command")
        setting.check(raw, "the command")
        is_path = setting.parse is folder and not raw.startswith("~")
        config[name] = os.path.abspath(raw) if is_path else raw
    elif name in config:
        del config[name]
    else:
        find(name, "the command")  # This refuses a name that is no setting.
        return
    data = files.read(path) or b""
    try:
        data.decode(encoding_of(data))
    except UnicodeDecodeError:
        raise UserError(f"{path} has bytes that are not text; save it as UTF-8.") from None
    text = json.dumps(config, indent=2, ensure_ascii=False) + "\n"
    # A path that is not valid UTF-8 has lone surrogates, which become JSON's own escapes.
    files.replace(path, text.encode(errors="backslashreplace"))
