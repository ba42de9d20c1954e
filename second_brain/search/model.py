"""Where the embedding model is, and fetching it. Looking needs no network and no package."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from second_brain import files
from second_brain.errors import Problem
from second_brain.settings import Settings

WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
PACKAGES = ("numpy", "onnxruntime", "tokenizers")


class Model(NamedTuple):
    name: str
    tokenizer: Path
    weights: Path

    @property
    def key(self) -> str:
        """Vectors of different keys are never compared. A snapshot's folder is its revision."""
        return f"{self.name}@{self.tokenizer.parent.name}:{self.weights.stat().st_size}"


def locate(settings: Settings) -> Model | None:
    name = settings.embedding_model
    folder = settings.expand(name, settings.user_home)
    if not name.startswith(("~", "/")) and not Path(name).is_absolute():
        repository = _hub_cache(settings) / f"models--{name.replace('/', '--')}"
        revision = (files.read(repository / "refs" / "main") or b"none").decode().strip()
        folder = repository / "snapshots" / revision
    weights = next((folder / path for path in WEIGHTS if (folder / path).is_file()), None)
    tokenizer = folder / "tokenizer.json"
    return Model(name, tokenizer, weights) if weights and tokenizer.is_file() else None


def has_runtime() -> bool:
    return all(map(find_spec, PACKAGES))


def why_not(settings: Settings) -> str:
    """Why search runs on keywords alone. Empty when nothing that is known stands in the way."""
    if not settings.vectors:
        return "vectors are switched off; `sb config set vectors on` turns them on"
    if not has_runtime():
        return "onnxruntime is not installed, and has no wheel for some systems; `sb setup` retries"
    if not locate(settings):
        return f"the model {settings.embedding_model} is not here yet; `sb setup` fetches it"
    return ""


def fetch(settings: Settings) -> None:
    if locate(settings):
        return
    os.environ |= {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1"}
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    name, cache = settings.embedding_model, _hub_cache(settings)
    try:
        from huggingface_hub import hf_hub_download
        from huggingface_hub.errors import RemoteEntryNotFoundError

        hf_hub_download(name, "tokenizer.json", cache_dir=cache)
        for path in WEIGHTS:
            try:
                hf_hub_download(name, path, cache_dir=cache)
                return
            except RemoteEntryNotFoundError:
                continue
        cause = "it has no ONNX weights"
    except Exception as error:  # noqa: BLE001 - its HTTP client's errors share no base class.
        cause = type(error).__name__
    raise Problem(
        f"The model {name} could not be fetched ({cause}), so search runs on keywords. "
        "Run `sb setup` when you are online."
    )


def _hub_cache(settings: Settings) -> Path:
    environ = settings.environ
    caches = environ.get("XDG_CACHE_HOME") or "~/.cache"
    hub = environ.get("HF_HUB_CACHE") or f"{environ.get('HF_HOME') or caches + '/huggingface'}/hub"
    return settings.expand(hub, Path())
