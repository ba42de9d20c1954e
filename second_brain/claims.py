"""Claims, which are facts drawn from a repository's code, and the providers that find them.

Other packages can add providers, so the names here are a public API.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

PURPOSES = ("install", "build", "test", "lint", "run")  # What a command in the runbook can be for.
LAYERS = ("corpus", "structure", "behaviour", "semantics", "intent", "operations", "constraints")
STATUSES = ("current", "hypothesis", "refuted")


class Claim(NamedTuple):
    """One fact, with its provenance. Two claims with one id are about the same thing."""

    id: str  # Readable, and free of line numbers, such as `route:GET /users`.
    layer: str
    data: Mapping[str, Any] = {}  # Anything that JSON can hold.
    path: str = ""
    line: int = 0
    method: str = "extracted"
    status: str = "current"
    from_history: bool = False  # It can change with no change to the code, and is never drift.
    source: str = ""  # The provider's name. It and `commit` are filled in for you.
    commit: str = ""  # The last commit that changed `path`.

    @property
    def kind(self) -> str:
        return self.id.partition(":")[0]

    @property
    def name(self) -> str:
        return self.id.partition(":")[2]

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, **self._asdict()}


class Repository(Protocol):
    """A checkout, as a provider sees it. What it reads here decides when it is run again."""

    @property
    def paths(self) -> Sequence[str]:
        """Every file that is neither ignored nor excluded, sorted, with `/` between folders."""

    def named(self, *patterns: str) -> list[str]:
        """The paths whose file name, or with a `/` in the pattern whose ending, fits a glob."""

    def read(self, path: str) -> str:
        """A file's text. Empty if it is missing, too large, or a link."""

    def problem(self, path: str, line: int, message: str) -> None:
        """Report a malformed file, and carry on."""


class Provider(NamedTuple):
    """A source of claims. `extract` is run on each repository for which `applies` is true."""

    name: str
    layers: tuple[str, ...]
    extract: Callable[[Repository], Iterable[Claim]]
    applies: Callable[[Repository], bool] = lambda repository: True
