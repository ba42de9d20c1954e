"""Routes and mounts as they are declared, and the whole paths that they add up to."""

import re
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from second_brain.code.claims.routes.matching import UNKNOWN
from second_brain.code.claims.routes.sources import Ref
from second_brain.code.map.sources import is_test

MAX_PREFIXES, MAX_NESTING = 50, 20
COMPUTED, UNMOUNTED = "part of it is set at run time", "where it is mounted was not found"


class Router(NamedTuple):
    key: Hashable
    framework: str
    is_root: bool
    prefix: tuple[str, ...] = ("",)


class Mount(NamedTuple):
    parent: Router
    prefix: list[str]
    path: str
    replaces: bool = False  # Flask's `url_prefix` takes the place of the blueprint's own.


class Declared(NamedTuple):
    router: Router
    methods: Iterable[str]
    routes: list[str]
    site: Ref
    handler: Ref | None


class Route(NamedTuple):
    method: str
    route: str
    path: str
    line: int
    framework: str
    handler: str
    doubt: str = ""


class Table:
    def __init__(self) -> None:
        self.declared: list[Declared] = []
        self.mounts: dict[Hashable, list[Mount]] = {}
        self._prefixes: dict[Router, list[tuple[str, str]]] = {}

    def mount(self, child: Router, mount: Mount) -> None:
        self.mounts.setdefault(child.key, []).append(mount)

    def whole(self, declared: Declared) -> Iterator[tuple[str, str]]:
        """Yield a route's full paths under its mounts, each with what is uncertain about it."""
        router = declared.router
        for route, doubt in _extended(self._above(router, 0), declared.routes, router.framework):
            route = re.sub(f"{UNKNOWN}+", UNKNOWN, route if route[:1] == "/" else f"/{route}")
            yield route, doubt

    def _above(self, router: Router, depth: int) -> list[tuple[str, str]]:
        if router not in self._prefixes and depth < MAX_NESTING:
            self._prefixes[router] = []  # A router may be mounted on itself.
            mounts, found = self.mounts.get(router.key, []), []
            is_tested = isinstance(router.key, Ref) and is_test(router.key.source.path)
            real = [mount for mount in mounts if not is_test(mount.path)]
            # A test that mounts the application's router does not move its routes.
            for mount in real or (mounts if is_tested or isinstance(router.key, str) else []):
                above = self._above(mount.parent, depth + 1)
                above = _extended(above, mount.prefix, router.framework)
                found += (
                    above if mount.replaces else _extended(above, router.prefix, router.framework)
                )
            known = [prefix for prefix, _ in found if UNKNOWN not in prefix]
            if 0 < len(known) < len(found):
                found = [(prefix, COMPUTED) for prefix in known]
            alone = [("", "" if router.is_root else UNMOUNTED)]
            found = found or _extended(alone, router.prefix, router.framework)
            self._prefixes[router] = list(dict.fromkeys(found))[:MAX_PREFIXES]
        return self._prefixes.get(router, [])


def _extended(
    above: list[tuple[str, str]], choices: Iterable[str], framework: str
) -> list[tuple[str, str]]:
    """Append each choice to each path.

    Where a setting may replace a default, the default is used and marked as uncertain.
    """
    choices = list(choices)
    known = [each for each in choices if UNKNOWN not in each]
    doubt = COMPUTED if known != choices else ""
    return [(_joined(a, b, framework), d or doubt) for a, d in above for b in known or choices]


def _joined(head: str, tail: str, framework: str) -> str:
    if framework in ("Django", "FastAPI") or not head or not tail:
        return head + tail
    if tail == "/" and framework in ("Express", "Hono", "axum"):
        return head
    return f"{head.rstrip('/')}/{tail.lstrip('/')}"
