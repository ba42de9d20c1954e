"""The two routes to a model: which is in use, and whether each works."""

from typing import Any

from second_brain.errors import UserError
from second_brain.health.doctor import Check
from second_brain.llm import accounts, calls, route
from second_brain.memory import Memory
from second_brain.store import failures


def status(memory: Memory) -> dict[str, Any]:
    """Report which route and account are in use, without calling a model."""
    settings = memory.settings
    chosen, program = route.choose(settings), route.program(settings.environ)
    return {
        "llm": settings.llm,
        "route": chosen.via or None,
        "account": chosen.account or None,
        "why": chosen.why,
        "why_not": calls.why_not(settings, memory.root),
        "api": {"key": bool(route.variables(settings).get(accounts.KEY))},
        "claude": {
            "path": program,
            "logged_in": program and route.client_status(settings).get("loggedIn"),
        },
        "models": {tier: calls.model_for(settings, tier, chosen.via) for tier in calls.ALIASES},
    }


def describe(found: dict[str, Any]) -> str:
    login = {True: "logged in", False: "not logged in: run /login there", None: "login unknown"}
    client = found["claude"]
    rows = {
        "In use": f"no model ({found['why_not']})"
        if found["why_not"]
        else f"{found['account']}, by {found['route']}, because {found['why']}",
        "API key": "set" if found["api"]["key"] else "not set: export ANTHROPIC_API_KEY",
        "Claude Code": f"{client['path']}, {login[client['logged_in']]}"
        if client["path"]
        else "claude is not on PATH",
        "Models": ", ".join(f"{tier} {name}" for tier, name in found["models"].items()),
    }
    return "\n".join(f"{name:<13} {value}" for name, value in rows.items())


def examine(memory: Memory) -> list[Check]:
    """Make one tiny call on each route that `llm` allows. It counts against the caps."""
    from pydantic import BaseModel

    class Ready(BaseModel):
        ready: bool

    settings, checks = memory.settings, []
    chosen = route.choose(settings)
    available = {
        "api": (
            route.variables(settings).get(accounts.KEY),
            "export ANTHROPIC_API_KEY where Claude Code starts",
        ),
        "claude": (
            route.program(settings.environ),
            "put claude on PATH, and run /login in it",
        ),
    }
    question = calls.Question("doctor", "fast", "Answer that you are ready.", '{"ready":"?"}')
    for via, (is_there, remedy) in available.items():
        is_used = via == chosen.via
        if settings.llm not in ("auto", via):
            checks.append(Check(via, "ok", f"not tried, because llm is {settings.llm}"))
        elif not is_there:
            checks.append(
                Check(via, "error" if settings.llm == via else "warning", f"not set up; {remedy}")
            )
        elif via == "api" and not is_used:
            checks.append(Check(via, "ok", f"not tried, because {chosen.why}"))
        else:
            try:
                calls.ask(memory.db, settings, memory.now(), question, Ready, via)
            except UserError as problem:
                checks.append(Check(via, "error" if is_used else "warning", str(problem)))
                continue
            proof = ", and proved its quarantine" if via == "claude" else ""
            said = f"the {chosen.account} answered{proof}"
            checks.append(Check(via, "ok", f"{said}; in use" if is_used else said))
            if is_used:  # It works again, so the worker need not wait before its next try.
                failures.clear(memory.db, failures.MODEL)
    return checks
