"""The two routes to a model: which is in use, and whether each works."""

from typing import Any

from second_brain.errors import Problem
from second_brain.health.doctor import Check
from second_brain.llm import calls, quarantine
from second_brain.memory import Memory
from second_brain.store import failures

NAMES = {"api": "API key", "claude": "subscription"}
KEY_FIRST = "it bills ANTHROPIC_API_KEY while that is set"


def status(memory: Memory) -> dict[str, Any]:
    """It calls no model."""
    settings = memory.settings
    via, program = calls.route(settings), quarantine.program(settings.environ)
    return {
        "llm": settings.llm,
        "route": via or None,
        "why_not": calls.why_not(settings),
        "api": {"key": bool(settings.environ.get("ANTHROPIC_API_KEY"))},
        "claude": {
            "path": program,
            "logged_in": program and quarantine.is_logged_in(settings.environ),
        },
        "models": {tier: calls.model_for(settings, tier, via) for tier in calls.ALIASES},
    }


def describe(found: dict[str, Any]) -> str:
    login = {True: "logged in", False: "not logged in: run /login there", None: "login unknown"}
    client = found["claude"]
    rows = {
        "In use": NAMES.get(found["route"], f"no model ({found['why_not']})"),
        "API key": "set" if found["api"]["key"] else "not set: export ANTHROPIC_API_KEY",
        "Subscription": f"{client['path']}, {login[client['logged_in']]}"
        if client["path"]
        else "claude is not on PATH",
        "Models": ", ".join(f"{tier} {name}" for tier, name in found["models"].items()),
    }
    if found["route"] == "claude" and found["api"]["key"]:
        rows["In use"] = f"claude, but {KEY_FIRST}"
    return "\n".join(f"{name:<13} {value}" for name, value in rows.items())


def examine(memory: Memory) -> list[Check]:
    """One tiny call on each route that `llm` allows. It counts against the caps like any other."""
    from pydantic import BaseModel

    class Ready(BaseModel):
        ready: bool

    settings, checks = memory.settings, []
    available = {
        "api": (
            settings.environ.get("ANTHROPIC_API_KEY"),
            "export ANTHROPIC_API_KEY where Claude Code starts",
        ),
        "claude": (
            quarantine.program(settings.environ),
            "put claude on PATH, and run /login in it",
        ),
    }
    question = calls.Question("doctor", "fast", "Answer that you are ready.", '{"ready":"?"}')
    for via, (is_there, remedy) in available.items():
        is_used = via == calls.route(settings)
        if settings.llm not in ("auto", via):
            checks.append(Check(via, "ok", f"not tried, because llm is {settings.llm}"))
        elif not is_there:
            checks.append(
                Check(via, "error" if settings.llm == via else "warning", f"not set up; {remedy}")
            )
        else:
            try:
                calls.ask(memory.db, settings, memory.now(), question, Ready, via)
            except Problem as problem:
                checks.append(Check(via, "error" if is_used else "warning", str(problem)))
                continue
            proof = ", and proved its quarantine" if via == "claude" else ""
            said = f"the {NAMES[via]} answered{proof}"
            if via == "claude" and settings.environ.get("ANTHROPIC_API_KEY"):
                said = f"claude answered{proof}, but {KEY_FIRST}"
            checks.append(Check(via, "ok", said + "; in use" * is_used))
            if is_used:  # The backlog need not wait out its pause.
                failures.clear(memory.db, failures.MODEL)
    return checks
