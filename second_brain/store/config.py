"""Changing one setting in `config.json`, and no other byte of it."""

import json
import os
import re
from collections.abc import Iterator
from functools import partial

from second_brain import files
from second_brain.settings import Settings, find, folder, read_config
from second_brain.store.markdown import preserve_encoding

KEY = re.compile(r'\s*[{,]\s*("(?:[^"\\]|\\.)*")\s*:\s*')


def save(settings: Settings, name: str, raw: str | None) -> None:
    """Set one key, or remove it when `raw` is None."""
    path = settings.config_path
    is_there = name in read_config(path)
    if raw is not None:
        (setting := find(name, "the command")).check(raw, "the command")
        raw = os.path.abspath(raw) if setting.parse is folder and raw[0] != "~" else raw
    elif not is_there:
        find(name, "the command")
        return
    data = files.read(path) or b""
    value = None if raw is None else json.dumps(raw, ensure_ascii=False)
    try:
        data = preserve_encoding.plain(data, partial(_edited, name, value))
    except UnicodeEncodeError:
        data = preserve_encoding.plain(data, partial(_edited, name, json.dumps(raw)))
    files.replace(path, data)


def _edited(name: str, value: str | None, text: str) -> str:
    text = text if "{" in text else "{}\n"
    pairs = list(_pairs(text))
    own = [(key, end) for key, end in pairs if json.loads(key[1]) == name]
    if own:
        key, end = own[-1]  # Of two, the last counts.
        if value is not None:
            return text[: key.end()] + value + text[end:]
        if key is not pairs[0][0]:
            return _edited(name, None, text[: key.start()] + text[end:])
        return text[: key.start(1)] + text[pairs[1][0].start(1) if pairs[1:] else end :]
    if value is None:
        return text
    if not pairs:
        return re.sub(r"\{\s*", lambda _: f'{{\n  "{name}": {value}\n', text)
    last, end = pairs[-1]
    gap = text[last.start() : last.start(1)].lstrip()[1:]
    return f'{text[:end]},{gap}"{name}": {value}{text[end:]}'


def _pairs(text: str) -> Iterator[tuple[re.Match[str], int]]:
    """Each key of a valid object, and where its value ends."""
    end = 0
    while key := KEY.match(text, end):
        end = json.JSONDecoder().raw_decode(text, key.end())[1]
        yield key, end
