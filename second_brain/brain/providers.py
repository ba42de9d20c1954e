"""Every provider: ours, and those that other packages add through an entry point."""

from collections.abc import Callable, Iterable
from importlib import import_module
from typing import Any

from second_brain.claims import Claim, Provider, Repository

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
        found = getattr(import_module(f"second_brain.brain.{module}"), function, None)
        return found(repository) if found else True

    return call


def others() -> list[tuple[Provider, str]]:
    """Each with its package's version. One that cannot be loaded fails when it is run."""
    from importlib.metadata import entry_points

    found = []
    for point in sorted(entry_points(group=ENTRY_POINTS), key=lambda each: each.name):
        try:
            provider = point.load()
            if not isinstance(provider, Provider) or provider.name in OURS:
                raise TypeError(f"{point.value} must be a Provider with a name of its own")
        except (Exception, SystemExit) as error:  # noqa: BLE001 - another's code, run for the first time.
            provider = Provider(point.name, (), _raising(error))
        found.append((provider, point.dist.version if point.dist else "0"))
    return found


def _raising(error: BaseException) -> Callable[[Repository], Iterable[Claim]]:
    def extract(repository: Repository) -> Iterable[Claim]:
        raise error

    return extract
