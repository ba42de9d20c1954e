"""The shapes of the answers in `queries`. They are printed as JSON, so their keys are public."""

from typing import Any, Literal, NotRequired, TypedDict

from second_brain.code.claims.routes.matching import Client
from second_brain.code.map.symbols import SymbolFacts


class Hotspot(TypedDict):
    path: str
    commits: int


class LeftOut(TypedDict):
    reason: str
    count: int
    paths: list[str]  # Only the first few.


class MapSummary(TypedDict):
    root: str
    files: int
    lines: int
    languages: dict[str, int]
    symbols: int
    calls: int
    unresolved_calls: int
    commits: int
    hotspots: list[Hotspot]
    left_out: list[LeftOut]
    gaps: list[str]


class Status(MapSummary):
    changed: int  # How many files had to be read again.


class Definition(SymbolFacts):
    end_line: int
    signature: str


class Definitions(TypedDict):
    symbols: list[Definition]


class Outline(TypedDict):
    path: str
    lines: int
    has_errors: bool
    imports: list[str]
    symbols: list[Definition]


class Place(TypedDict):
    path: str
    line: int
    symbol: str  # The definition that the line is in.


class Use(Place):
    target: str  # The symbol that is used, as `path#name`.


class PossibleCall(Place):
    reason: str  # Why it is not certain.


class IndirectCall(Place):
    depth: int  # 1 for a caller, 2 for a caller's caller, and so on.


class Uses(TypedDict):
    callers: list[Use]
    possible: list[PossibleCall]
    references: list[Use]
    subtypes: list[Use]
    unknowns: list[str]
    method: str


class Callers(Uses):
    symbols: list[SymbolFacts]


class Owner(TypedDict):
    name: str
    commits: int


class CommitFacts(TypedDict):
    commit: str
    date: str
    subject: str


class FileHistory(TypedDict):
    commits: int
    owners: list[Owner]
    latest: list[CommitFacts]


class SourceText(TypedDict):
    source: NotRequired[str]  # Only when it was asked for.


class ExplainedSymbol(Definition, Uses, SourceText):
    callees: list[SymbolFacts]
    bases: list[SymbolFacts]
    history: FileHistory
    notes: list[dict[str, Any]]  # Search hits, whose shape belongs to the `notes` package.


class Explanation(TypedDict):
    symbols: list[ExplainedSymbol]
    ambiguous: Literal[False]


class Ambiguous(TypedDict):
    """Too many symbols have the name to explain them all."""

    symbols: list[Definition]
    ambiguous: Literal[True]


class Importer(TypedDict):
    path: str


class ReachingTest(TypedDict):
    path: str
    reason: str
    method: str


class CoChange(TypedDict):
    path: str
    together: int  # The commits that changed both files, out of `of`.
    of: int
    method: str


class Neighbors(TypedDict):
    target: list[str]
    callers: list[IndirectCall]
    possible: list[PossibleCall]
    clients: list[Client]
    importers: list[Importer]
    tests: list[ReachingTest]
    co_change: list[CoChange]
    history: FileHistory
    unknowns: list[str]
