"""Running the providers of claims. One runs again only when something that it read has changed."""

import json
import sqlite3
import sys
from collections.abc import Iterable, Sequence
from contextlib import nullcontext, redirect_stdout
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from second_brain import log
from second_brain.claims import LAYERS, Claim, Provider
from second_brain.code.claims import providers
from second_brain.code.claims.shapes import invalid_data_key, invalid_field
from second_brain.code.claims.view import Inputs, View
from second_brain.code.map import database
from second_brain.code.map.codemap import CodeMap
from second_brain.records import METHODS
from second_brain.redact import redact
from second_brain.text import clean

KEY = "provider "
# Hooks and other repositories read these layers as last compiled, so indexing keeps them current.
READ_AS_STORED = ("behaviour", "operations", "constraints")
# Another package may not use these methods: only a person asserts, and only a run observes.
RESERVED_METHODS = ("asserted", "observed")
# The keys that a run adds to a command's data. They do not come from the code.
RUN_FIELDS = ("exit_code", "seconds", "verified_at", "verified_by")
# An identifier shorter than this cannot be a secret. Most strings are, so redaction can skip them.
SECRET_CHARS = 16


class ProviderReport(NamedTuple):
    """What one run of a provider found."""

    name: str
    layers: tuple[str, ...]
    outcome: str  # ran, not applicable, or failed.
    error: str
    problems: list[str]  # Malformed files, each with its line.
    claims: list[Claim]


class Compiled(NamedTuple):
    """The claims of several providers, with conflicts settled."""

    claims: list[Claim]  # One for each id, sorted.
    reports: list[ProviderReport]
    losers: list[Claim]  # The claims that lost a conflict.

    def of(self, *kinds: str) -> list[Claim]:
        return [claim for claim in self.claims if claim.kind in kinds]

    @property
    def failures(self) -> list[str]:
        return [f"The provider {r.name} failed: {r.error}" for r in self.reports if r.error]

    @property
    def problems(self) -> list[str]:
        malformed = (problem for report in self.reports for problem in report.problems)
        return list(dict.fromkeys([*self.failures, *malformed]))


def current(code: CodeMap, layers: Sequence[str] = LAYERS) -> Compiled:
    """Return the claims of these layers. The map must be up to date."""
    inputs, reports = Inputs(code), []
    known = [(provider, "") for provider in providers.list_built_in()]
    known += providers.list_installed()
    for provider, version in known:
        if not provider.layers or set(provider.layers) & set(layers):
            reports.append(_get_report(inputs, provider, version))
    names = json.dumps([KEY + provider.name for provider, _ in known])
    gone = f"key GLOB '{KEY}*' AND key NOT IN (SELECT value FROM json_each(?))"
    if code.db.execute(f"SELECT 1 FROM meta WHERE {gone}", [names]).fetchone():
        code.db.execute(f"DELETE FROM meta WHERE {gone}", [names])
    return merge_reports(reports)


def stored(db: sqlite3.Connection, *names: str) -> Compiled:
    """Return the claims as last compiled, by these providers or by all.

    This reads no source file and writes nothing.
    """
    rows = db.execute(f"SELECT key, value FROM meta WHERE key GLOB '{KEY}*' ORDER BY key")
    wanted = (blob for key, blob in rows if not names or key.removeprefix(KEY) in names)
    return merge_reports([_unpack_report(database.unpack(blob)["report"]) for blob in wanted])


def inputs_of(db: sqlite3.Connection, name: str) -> dict[str, object] | None:
    """Return what a provider read when it last ran, with digests, or None if it has never run."""
    return cached["inputs"] if (cached := database.load(db, KEY + name)) else None


def merge_reports(reports: list[ProviderReport]) -> Compiled:
    """Keep one claim for each id, preferring the most trusted method."""
    by_id: dict[str, list[Claim]] = {}
    for claim in (claim for report in reports for claim in report.claims):
        by_id.setdefault(claim.id, []).append(claim)
    for same in (each for each in by_id.values() if each[1:]):
        same.sort(key=_precedence)
    order = [by_id[name] for name in sorted(by_id)]
    lost = [c for first, *rest in order for c in rest if c.data != first.data]
    return Compiled([same[0] for same in order], reports, lost)


def _precedence(claim: Claim) -> tuple[object, ...]:
    """Order claims totally, so that the winner of a conflict never depends on who ran last."""
    place = (not claim.path, claim.path.count("/"), claim.path, claim.line, claim.source)
    rest = json.dumps([claim.layer, claim.status, claim.from_history, claim.data], sort_keys=True)
    return (METHODS.index(claim.method), *place, rest)


def _get_report(inputs: Inputs, provider: Provider, version: str) -> ProviderReport:
    """Return the provider's stored report if it still holds, or else run the provider.

    `version` is that of the provider's package, and is empty for a built-in one.
    """
    db, key = inputs.code.db, KEY + provider.name
    if (cached := database.load(db, key)) and cached["version"] == version:
        report = _unpack_report(cached["report"])
        if not report.error and all(inputs.state(n) == was for n, was in cached["inputs"].items()):
            return report
    view = View(inputs, provider.name)
    report = _run(provider, view, inputs.code.settings.home, is_ours=not version)
    plain = (*report[:-1], [tuple(claim) for claim in report.claims])
    database.save(db, key, {"version": version, "inputs": view.depends_on, "report": plain})
    return report


def _run(provider: Provider, view: View, home: Path, *, is_ours: bool) -> ProviderReport:
    report = ProviderReport(provider.name, tuple(provider.layers), "not applicable", "", [], [])
    try:
        # If another package printed to stdout, it would corrupt JSON output and the MCP protocol.
        with nullcontext() if is_ours else redirect_stdout(sys.stderr):
            if provider.applies(view):
                claims = _validate_claims(provider.extract(view), provider, view, is_ours=is_ours)
                report = report._replace(outcome="ran", claims=list(claims))
    except (Exception, SystemExit) as error:
        # One provider must not stop the rest, but a damaged map has to be made again.
        if isinstance(error, sqlite3.Error) and is_ours:
            raise
        log.error(home, f"provider {provider.name}", error)
        report = report._replace(outcome="failed", error=log.describe(error))
    return report._replace(problems=[redact(clean(each)) for each in view.problems])


def _unpack_report(plain: Sequence[Any]) -> ProviderReport:
    return ProviderReport._make([*plain[:-1], list(map(Claim._make, plain[-1]))])


def _validate_claims(
    claims: Iterable[Claim], provider: Provider, view: View, *, is_ours: bool
) -> Iterable[Claim]:
    for given in claims:
        if not isinstance(given, Claim):
            raise TypeError(f"it returned a {type(given).__name__} instead of a Claim")
        if fault := invalid_field(given):
            raise ValueError(f"the claim {given.id!r} has {fault}")
        if given.layer not in provider.layers:
            raise ValueError(f"the claim {given.id!r} has an undeclared layer")
        safe = _redact_value({"id": given.id, "path": given.path, "data": dict(given.data)})
        claim = given._replace(**safe, source=provider.name, commit="")
        claim = claim if is_ours else _limit_trust(claim)
        if not is_ours and (field := invalid_data_key(claim)):
            why = f"{provider.name} gave {claim.id} without a proper `{field}`, so it is left out"
            view.problem(claim.path or provider.name, claim.line, why)
        else:
            yield claim


def _limit_trust(claim: Claim) -> Claim:
    """Convert another package's claim to plain types, and limit how far it is trusted."""
    claim = Claim._make(json.loads(json.dumps(claim, allow_nan=False)))
    if claim.kind == "command":
        data = {key: value for key, value in claim.data.items() if key not in RUN_FIELDS}
        claim = claim._replace(data=data, status="hypothesis")
    return claim._replace(method="extracted") if claim.method in RESERVED_METHODS else claim


def _redact_value(value: Any) -> Any:
    """Redact a value, and convert it to what JSON would give back."""
    if isinstance(value, str):
        return value if value.isidentifier() and len(value) < SECRET_CHARS else _redact_text(value)
    if isinstance(value, dict):
        return {str(key): _redact_value(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_redact_value, value))
    if value is None or isinstance(value, int | float):
        return value
    raise TypeError(f"a claim's data cannot hold a {type(value).__name__}")


@lru_cache(500)  # Claims repeat their paths and their handlers.
def _redact_text(text: str) -> str:
    return redact(clean(text))


def add_commits(code: CodeMap, claims: Iterable[Claim]) -> list[Claim]:
    """Add the latest commit of each claim's file.

    Commits are not stored with the claims, so that a new commit does not make every provider run.
    """
    history = code.history

    def last(path: str) -> str:
        ages = history.by_path.get(path)
        return history.commits[ages[0]].id if ages else ""

    return [claim._replace(commit=claim.commit or last(claim.path)) for claim in claims]
