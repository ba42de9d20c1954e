"""Running the providers, each only when something that it read has changed."""

import json
import sqlite3
import sys
from collections.abc import Iterable, Sequence
from contextlib import nullcontext, redirect_stdout
from typing import Any, NamedTuple

from second_brain import log
from second_brain.brain import providers
from second_brain.brain.shapes import fault_in, misfit
from second_brain.brain.view import Inputs, View
from second_brain.claims import LAYERS, Claim, Provider
from second_brain.code import database
from second_brain.code.codemap import CodeMap
from second_brain.redact import redact
from second_brain.text import clean

KEY = "provider "
# Hooks and Cortex read these as they were last compiled, so indexing keeps them current.
READ_AS_STORED = ("behaviour", "operations", "constraints")
# Code assigns these: only a person declares, and only a run observes.
RESERVED = ("asserted", "observed")
# What a run adds to a command. It is evidence about the code, and no part of it.
VERDICT = ("exit_code", "seconds", "verified_at", "verified_by")


class Report(NamedTuple):
    name: str
    layers: tuple[str, ...]
    outcome: str  # ran, not applicable, or failed.
    error: str
    problems: list[str]  # Malformed files, each with its line.
    claims: list[Claim]


class Brain(NamedTuple):
    claims: list[Claim]  # One for each id, sorted.
    reports: list[Report]
    overruled: list[Claim]  # Those that lost a conflict.

    def of(self, *kinds: str) -> list[Claim]:
        return [claim for claim in self.claims if claim.kind in kinds]

    @property
    def problems(self) -> list[str]:
        failed = [f"The provider {r.name} failed: {r.error}" for r in self.reports if r.error]
        return list(dict.fromkeys(failed + [p for report in self.reports for p in report.problems]))


def current(code: CodeMap, layers: Sequence[str] = LAYERS) -> Brain:
    """The claims of these layers, from a map that is fresh."""
    inputs, reports = Inputs(code), []
    known = [(provider, "") for provider in providers.ours()] + providers.others()
    for provider, version in known:
        if not provider.layers or set(provider.layers) & set(layers):
            reports.append(_report(inputs, provider, version))
    names = json.dumps([KEY + provider.name for provider, _ in known])
    gone = f"key GLOB '{KEY}*' AND key NOT IN (SELECT value FROM json_each(?))"
    if code.db.execute(f"SELECT 1 FROM meta WHERE {gone}", [names]).fetchone():
        code.db.execute(f"DELETE FROM meta WHERE {gone}", [names])
    return settle(reports)


def stored(db: sqlite3.Connection, *names: str) -> Brain:
    """As last compiled, by these providers or by all. It reads no file and writes nothing."""
    rows = db.execute(f"SELECT key, value FROM meta WHERE key GLOB '{KEY}*' ORDER BY key")
    wanted = (blob for key, blob in rows if not names or key.removeprefix(KEY) in names)
    return settle([_unpacked(database.unpack(blob)["report"]) for blob in wanted])


def settle(reports: list[Report]) -> Brain:
    rivals: dict[str, list[Claim]] = {}
    for claim in (claim for report in reports for claim in report.claims):
        rivals.setdefault(claim.id, []).append(claim)
    for same in (each for each in rivals.values() if each[1:]):
        same.sort(key=lambda claim: claim.precedence)
    order = [rivals[name] for name in sorted(rivals)]
    lost = [c for first, *rest in order for c in rest if c.data != first.data]
    return Brain([same[0] for same in order], reports, lost)


def _report(inputs: Inputs, provider: Provider, version: str) -> Report:
    db, key = inputs.code.db, KEY + provider.name
    kept = database.unpack(blob) if (blob := database.get(db, key)) else {}
    is_usable = kept.get("version") == version and not _unpacked(kept["report"]).error
    if is_usable and all(inputs.state(name) == was for name, was in kept["inputs"].items()):
        return _unpacked(kept["report"])
    view = View(inputs, provider.name)
    report = Report(provider.name, tuple(provider.layers), "not applicable", "", view.problems, [])
    try:
        # What another package prints would spoil JSON, and the server's protocol.
        with redirect_stdout(sys.stderr) if version else nullcontext():
            if provider.applies(view):
                claims = _checked(provider.extract(view), provider, view, is_ours=not version)
                report = report._replace(outcome="ran", claims=list(claims))
    except (Exception, SystemExit) as error:
        # One provider must not stop the rest, but a damaged map has to be made again.
        if isinstance(error, sqlite3.Error) and not version:
            raise
        log.error(inputs.code.settings.home, f"provider {provider.name}", error)
        report = report._replace(outcome="failed", error=log.describe(error))
    report = report._replace(problems=[redact(clean(each)) for each in report.problems])
    plain = (*report[:-1], [tuple(claim) for claim in report.claims])
    database.put(
        db, key, database.pack({"version": version, "inputs": view.depends_on, "report": plain})
    )
    return report


def _unpacked(plain: Sequence[Any]) -> Report:
    return Report._make([*plain[:-1], list(map(Claim._make, plain[-1]))])


def _checked(
    claims: Iterable[Claim], provider: Provider, view: View, *, is_ours: bool
) -> Iterable[Claim]:
    for given in claims:
        if not isinstance(given, Claim):
            raise TypeError(f"it gave a {type(given).__name__}, where a Claim was expected")
        if fault := fault_in(given) or (
            given.layer not in provider.layers and "an undeclared layer"
        ):
            raise ValueError(f"the claim {given.id!r} has {fault}")
        safe = _safe({"id": given.id, "path": given.path, "data": dict(given.data)})
        claim = given._replace(**safe, source=provider.name, commit="")
        claim = claim if is_ours else _unprivileged(claim)
        if not is_ours and (field := misfit(claim)):
            why = f"{provider.name} gave {claim.id} without a proper `{field}`, so it is left out"
            view.problem(claim.path or provider.name, claim.line, why)
        else:
            yield claim


def _unprivileged(claim: Claim) -> Claim:
    """Another package's claim in plain types, with no standing that only people and runs give."""
    claim = Claim._make(json.loads(json.dumps(claim, allow_nan=False)))
    if claim.kind == "command":
        data = {key: value for key, value in claim.data.items() if key not in VERDICT}
        claim = claim._replace(data=data, status="hypothesis")
    return claim._replace(method="extracted") if claim.method in RESERVED else claim


def _safe(value: Any) -> Any:
    """Redacted, and as JSON would give it back."""
    if isinstance(value, str):
        return value if value.isidentifier() and len(value) < 16 else redact(clean(value))
    if isinstance(value, dict):
        return {str(key): _safe(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_safe, value))
    if value is None or isinstance(value, int | float):
        return value
    raise TypeError(f"a claim's data cannot hold a {type(value).__name__}")


def dated(code: CodeMap, claims: Iterable[Claim]) -> list[Claim]:
    """With each one's commit. That is added on the way out, so that a commit recompiles little."""
    history = code.history

    def last(path: str) -> str:
        ages = history.by_path.get(path)
        return history.commits[ages[0]].id if ages else ""

    return [claim._replace(commit=claim.commit or last(claim.path)) for claim in claims]
