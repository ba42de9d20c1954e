"""The brain as commands and tools see it: compiled, with verdicts, and asked about a path."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from second_brain.claims import LAYERS, Claim
from second_brain.code import disputed, queries, render
from second_brain.code.claims import compiler, constraints
from second_brain.code.claims.compiler import Brain
from second_brain.code.claims.runbook import evidence
from second_brain.code.map.codemap import CodeMap
from second_brain.code.queries import Answer
from second_brain.errors import UserError
from second_brain.memory import Memory
from second_brain.text import count

RULES = ("operations", "constraints")
MAX_SHOWN = 20


def brain(memory: Memory, code: CodeMap, layers: Sequence[str] = LAYERS) -> Brain:
    return standing(memory, judged(memory, code, layers))


def judged(memory: Memory, code: CodeMap, layers: Sequence[str] = LAYERS) -> Brain:
    """Compiled, with the verdict of each command that has been run."""
    found = compiler.current(code, layers)
    return found._replace(claims=evidence.judged(memory.db, memory.project, found.claims))


def standing(memory: Memory, found: Brain) -> Brain:
    """Without what the person has overruled."""
    overruled = disputed.overruled(memory)
    return found._replace(
        claims=[claim for claim in found.claims if claim.id not in overruled],
        beaten=[claim for claim in found.beaten if claim.id not in overruled],
    )


def status(memory: Memory, code: CodeMap) -> Answer:
    """The map's, and the claims counted."""
    mapped, found = queries.status(code), brain(memory, code)
    by = {
        f"by_{name}": dict(sorted(Counter(getattr(c, name) for c in found.claims).items()))
        for name in ("layer", "method", "status")
    }
    return mapped | {"records": {"total": len(found.claims), **by}, "problems": found.problems}


def describe_status(found: Answer) -> str:
    records = dict(found["records"])
    lines = [render.status(found), count(records.pop("total"), "record")]
    for name, counted in records.items():
        numbers = ", ".join(f"{key} {n:,}" for key, n in counted.items())
        lines.append(f"  {name.replace('_', ' ')}: {numbers}")
    return "\n".join(lines + [f"Problem: {problem}" for problem in found["problems"]])


def providers(code: CodeMap) -> Answer:
    reports = compiler.current(code).reports
    return {"providers": [{**each._asdict(), "claims": len(each.claims)} for each in reports]}


def describe_providers(found: Answer) -> str:
    lines = []
    for each in found["providers"]:
        outcome = count(each["claims"], "record") if each["outcome"] == "ran" else each["outcome"]
        error = f": {each['error']}" if each["error"] else ""
        lines.append(f"{each['name']:<12} {', '.join(each['layers']):<19} {outcome}{error}")
    return "\n".join(lines)


def rules(memory: Memory, code: CodeMap, wanted: str) -> Answer:
    """The path need not exist: a zone covers a file that is about to be made."""
    start = Path.cwd() if (Path.cwd() / wanted).exists() else code.root
    full = Path(os.path.realpath(start / wanted.replace("\\", "/").replace("\0", "")))
    if not full.is_relative_to(code.root):
        raise UserError(f"{wanted} is outside this repository; give a path inside {code.root}.")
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


def describe_rules(found: Answer) -> str:
    new = "" if found["exists"] else " (no such file yet)"
    lead = "Constraints on" if found["constraints"] else "No known constraint on"
    lines = [f"{lead} {found['path'] or '.'}{new}"]
    lines += [f"  {each['text']} [{each['method']}]" for each in found["constraints"][:MAX_SHOWN]]
    if more := len(found["constraints"][MAX_SHOWN:]):
        lines.append(f"  and {more} more")
    lines.append("Runbook:" if found["runbook"] else "No build or test command was found.")
    lines += [f"  {each['text']}" for each in found["runbook"][:MAX_SHOWN]]
    return "\n".join(lines + found["unknowns"])
