"""Every provider: ours, and those that other packages add through an entry point."""

import sys
from collections.abc import Callable, Iterable
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path
from typing import Any

from second_brain.claims import LAYERS, Claim, Provider, Repository

ENTRY_POINTS = "second_brain.providers"
# Each module has `extract`, and may have `applies`. It is imported only when it has to run.
OURS = {
    "contents": ("corpus", "structure"),
    "purpose": ("intent",),
    "routes": ("behaviour",),
    "runtime": ("behaviour",),
    "runbook": ("operations",),
    "semantics": ("semantics",),
    "ownership": ("constraints",),
    "risks": ("constraints",),
    "zones": ("constraints",),
}


def ours() -> list[Provider]:
    return [
        Provider(name, layers, _later(name, "extract"), _later(name, "applies"))
        for name, layers in OURS.items()
    ]


def _later(module: str, function: str) -> Callable[[Repository], Any]:
    def call(repository: Repository) -> Any:
        found = getattr(import_module(f"second_brain.code.claims.{module}"), function, None)
        return found(repository) if found else True

    return call


def others() -> list[tuple[Provider, str]]:
    """Each with its package's version. One that cannot be loaded fails when it is run."""
    if not _may_have_others():
        return []
    from importlib.metadata import entry_points

    found: list[tuple[Provider, str]] = []
    for point in sorted(entry_points(group=ENTRY_POINTS), key=lambda each: each.name):
        taken = [*OURS, *(each.name for each, _ in found)]
        try:
            with redirect_stdout(sys.stderr):
                provider = _plain(point.load(), point.value)
            if provider.name in taken:
                raise TypeError(f"{point.value} must have a name of its own")
        except (Exception, SystemExit) as error:  # noqa: BLE001 - loading runs another's code.
            name = point.value if point.name in taken else point.name
            provider = Provider(name, (), _raising(error))
        found.append((provider, (point.dist and point.dist.version) or "0"))
    return found


def _may_have_others() -> bool:
    """Asking `importlib.metadata` is a sixth of a pack's time, and the answer is mostly no."""
    lists = (file for folder in sys.path for file in Path(folder).glob("*-info/entry_points.txt"))
    return any(ENTRY_POINTS.encode() in file.read_bytes() for file in lists)


def _plain(given: object, where: str) -> Provider:
    if not isinstance(given, Provider) or not isinstance(given.name, str) or not given.name:
        raise TypeError(f"{where} must be a Provider with a name")
    if not isinstance(given.layers, tuple | list) or any(x not in LAYERS for x in given.layers):
        raise TypeError(f"{where} must have a tuple of layers from {', '.join(LAYERS)}")
    layers = tuple(layer for layer in LAYERS if layer in given.layers)
    return given._replace(name=str(given.name), layers=layers)


def _raising(error: BaseException) -> Callable[[Repository], Iterable[Claim]]:
    def extract(repository: Repository) -> Iterable[Claim]:
        raise error

    return extract
