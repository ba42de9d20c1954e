"""What a run of `sb eval uplift` has shown. Exit codes decide, and no model is asked."""

from collections.abc import Mapping
from statistics import fmean
from typing import Any

from second_brain.evals import intervals
from second_brain.evals.trials import ARMS
from second_brain.evals.uplift import UpliftState
from second_brain.team.runs import Run
from second_brain.text import count, shorten

ENOUGH_TASKS = 10


def gather(run: Run[UpliftState]) -> dict[str, Any]:
    state = run.state
    rows = [{"id": task["id"], **state["results"].get(task["id"], {})} for task in state["tasks"]]
    pairs = [row for row in rows if all(arm in row for arm in ARMS)]
    ours, theirs = passes = [[row[arm]["passed"] for row in pairs] for arm in ARMS]
    found: dict[str, Any] = {"id": run.id, "digest": state["digest"], "model": state["model"]}
    found |= {"spent": state["spent"], "earlier": state["earlier"]}
    found |= {"folder": run.folder.as_posix(), "n": len(pairs), "registered": len(rows)}
    found |= {"is_result": len(pairs) == len(rows) >= ENOUGH_TASKS, "tasks": rows}
    if not pairs:
        return found | {"pass_rates": None, "gain": None, "interval": None}
    return found | {
        "pass_rates": {a: round(100 * fmean(p), 1) for a, p in zip(ARMS, passes, strict=True)},
        "gain": round(100 * (fmean(ours) - fmean(theirs)), 1),
        "interval": intervals.points(intervals.rates(ours, theirs, is_paired=True)),
    }


def describe(found: Mapping[str, Any]) -> str:
    width = max(len("pass rate"), *(len(row["id"]) for row in found["tasks"]))

    def line(label: str, *cells: str) -> str:
        return f"  {label:{width}}" + "".join(f"{cell:>10}" for cell in cells)

    def outcome(result: Mapping[str, Any] | None) -> str:
        if not result:
            return "-"
        return "pass" if result["passed"] else "fail"

    done = f"{found['n']} of {count(found['registered'], 'task')}"
    lines = [f"{done} of list {found['digest']}, by {found['model']}, for ${found['spent']:.2f}:"]
    lines.append(line("", *ARMS))
    lines += [line(row["id"], *(outcome(row.get(arm)) for arm in ARMS)) for row in found["tasks"]]
    if found["n"]:
        lines.append(line("pass rate", *(f"{found['pass_rates'][arm]:.0f}%" for arm in ARMS)))
        lines.append(
            f"Second Brain against none: {intervals.describe(found['gain'], found['interval'])}."
        )
    if not found["is_result"]:
        lines.append(f"Unfinished, or under {ENOUGH_TASKS} tasks, this is not yet a result.")
    elif found["interval"][0] <= 0 <= found["interval"][1]:
        lines.append("That includes zero: no difference has been shown.")
    attempts = [row[arm] for row in found["tasks"] for arm in ARMS if arm in row]
    if cut := sum(bool(each["cut_short"]) for each in attempts):
        lines.append(f"{count(cut, 'attempt')} ran out of time or money.")
    if undone := sorted({path for each in attempts for path in each["undone"]}):
        lines.append(f"Changes to tests were undone, in {shorten(', '.join(undone), 300)}")
    if found["earlier"]:
        lines.append(
            f"These tasks were run before, and those count too: {', '.join(found['earlier'])}."
        )
    return "\n".join([*lines, f"Conversations, patches and test output: {found['folder']}"])
