"""The brain as commands and tools see it: compiled, with verdicts, and asked about a path."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from second_brain.brain import compiler, constraints
from second_brain.brain.compiler import Brain
from second_brain.brain.runbook import evidence
from second_brain.claims import LAYERS, Claim
from second_brain.code.codemap import CodeMap
from second_brain.errors import Problem
from second_brain.knowledge import disputes
from second_brain.memory import Memory
from second_brain.repository.answers import Answer
from second_brain.text import count

RULES = ("operations", "constraints")


def brain(memory: Memory, code: CodeMap, layers: Sequence[str] = LAYERS) -> Brain:
    found = compiler.current(code, layers)
    overruled = disputes.overruled(memory)
    standing = (claim for claim in found.claims if claim.id not in overruled)
    return found._replace(claims=evidence.judged(memory.db, memory.project, standing))


def counts(found: Brain) -> Answer:
    by = {
        f"by_{name}": dict(sorted(Counter(getattr(c, name) for c in found.claims).items()))
        for name in ("layer", "method", "status")
    }
    return {"records": {"total": len(found.claims), **by}, "problems": found.problems}


def describe_counts(found: Answer) -> list[str]:
    records = dict(found["records"])
    lines = [count(records.pop("total"), "record")]
    for name, each in records.items():
        lines.append(
            f"  {name.replace('_', ' ')}: {', '.join(f'{k} {n:,}' for k, n in each.items())}"
        )
    return lines + [f"Problem: {problem}" for problem in found["problems"]]


def providers(found: Brain) -> list[Answer]:
    return [{**report._asdict(), "claims": len(report.claims)} for report in found.reports]


def rules(memory: Memory, code: CodeMap, wanted: str) -> Answer:
    """The path need not exist: a zone covers a file that is about to be made."""
    start = Path.cwd() if (Path.cwd() / wanted).exists() else code.root
    full = Path(os.path.realpath(start / wanted.replace("\\", "/").replace("\0", "")))
    if not full.is_relative_to(code.root):
        raise Problem(f"{wanted} is outside this repository; give a path inside {code.root}.")
    path, found = "/".join(full.relative_to(code.root).parts), brain(memory, code, RULES)
    holding = constraints.applying(found.claims, path) + ([] if path else found.of("zone", "owner"))
    holding = list({claim.id: claim for claim in holding}.values())
    return {
        "path": path,
        "exists": full.exists(),
        "constraints": [constraint(claim, path) for claim in compiler.dated(code, holding)],
        "runbook": list(map(command, compiler.dated(code, evidence.for_path(found.claims, path)))),
        "unknowns": found.problems,
    }


def constraint(claim: Claim, asked_about: str = "") -> Answer:
    paths = claim.data["paths"] if claim.kind == "zone" else [claim.path]
    subject = claim.name if claim.kind == "owner" else ", ".join(paths)
    lead = "" if subject == asked_about else f"{subject}: "
    return claim.to_json() | {
        "text": lead + constraints.describe(claim),
        "blocks": constraints.blocks(claim),
    }


def command(claim: Claim) -> Answer:
    return claim.to_json() | {"text": evidence.describe(claim)}


def describe_rules(found: Answer, limit: int = 20) -> str:
    new = " (no such file yet)" * (not found["exists"])
    lead = "Constraints on" if found["constraints"] else "No known constraint on"
    lines = [f"{lead} {found['path'] or '.'}{new}"]
    lines += [f"  {each['text']} [{each['method']}]" for each in found["constraints"][:limit]]
    lines += [f"  and {len(found['constraints']) - limit} more"] * (
        len(found["constraints"]) > limit
    )
    lines.append("Runbook:" if found["runbook"] else "No build or test command was found.")
    lines += [f"  {each['text']}" for each in found["runbook"][:limit]]
    return "\n".join(lines + found["unknowns"])


def faults(code: CodeMap, found: Brain) -> Answer:
    """What `sb code validate` fails on, and what it only mentions."""
    from second_brain.repository import exporting

    export = exporting.in_checkout(code)
    paths, problems = set(code.listed), found.problems + (export.problems if export else [])
    for claim in found.claims:
        if claim.path and claim.path not in paths and not os.path.exists(code.root / claim.path):
            problems.append(
                f"{claim.id} from {claim.source} cites {claim.path}, which is not there"
            )
        if claim.kind == "zone" and not any(constraints.applying([claim], path) for path in paths):
            problems.append(f"{claim.path}:{claim.line}: no file is in the zone {claim.name!r}")
    winners = {claim.id: claim for claim in found.claims}
    conflicts = [
        {"id": lost.id, "kept": _origin(winners[lost.id]), "overruled": _origin(lost)}
        for lost in found.overruled
    ]
    return {"records": len(found.claims), "problems": problems, "conflicts": conflicts}


def _origin(claim: Claim) -> str:
    return f"{claim.method}, by {claim.source} from {claim.path}:{claim.line}"
