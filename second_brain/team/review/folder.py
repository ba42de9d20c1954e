"""A review's working files: its plan, the briefs, and the answers. Hooks import this."""

import json
import re
import shutil
from pathlib import Path
from typing import Any

from second_brain import files
from second_brain.errors import UserError
from second_brain.redact import redact, scrub
from second_brain.text import clean, shorten

KEPT = 10
SCORER = "review-scorer"
AGENTS = ("unit-reviewer", "history-reviewer", "premise-reviewer", SCORER)
MAX_ANSWER_CHARS = 200_000
MAX_ENTRIES = 50
MAX_FIELD_CHARS = 2000

Json = dict[str, Any]


class Review:
    def __init__(self, folder: Path, plan: Json) -> None:
        self.folder, self.plan, self.id = folder, plan, folder.name
        self.jobs: dict[str, Json] = plan["jobs"]

    def save(self) -> None:
        self.write("plan.json", json.dumps(self.plan))

    def write(self, name: str, text: str) -> None:
        files.replace(self.folder / name, clean(text).encode())

    def add_job(self, name: str, agent: str, brief: str, **facts: object) -> None:
        head = (
            f"# Job {self.id}/{name}\n\nThe change: {self.plan['label']}.\n"
            f"Paths are relative to {self.plan['tree']}, which has the code as reviewed. Read and "
            "search there, and nowhere else. `[redacted:…]` stands for a secret in the code."
        )
        self.write(f"jobs/{name}.md", f"{head}\n\n{redact(brief)}\n")
        self.jobs[name] = {"agent": agent, "tries": 0, **facts}

    def answer(self, job: str) -> list[Json] | None:
        found: list[Json] | None = load(self.folder / "answers" / f"{job}.json")
        return found

    @property
    def units(self) -> dict[str, list[str]]:
        """Each unit's job, and its files."""
        return {name: job["paths"] for name, job in self.jobs.items() if name.startswith("unit")}

    @property
    def unanswered(self) -> list[str]:
        return [job for job in self.jobs if self.answer(job) is None]


def load(path: Path) -> Any:
    try:
        return json.loads(files.read(path) or b"null")
    except ValueError:
        return None


def root(home: Path) -> Path:
    return home / "cache" / "reviews"


def of_project(home: Path, project: str) -> list[Review]:
    """The newest first."""
    plans = ((path.parent, load(path)) for path in root(home).glob("*/plan.json"))
    found = [Review(folder, plan) for folder, plan in plans if plan and plan["project"] == project]
    return sorted(found, key=lambda review: -review.plan["started"])


def find(home: Path, project: str, wanted: str) -> Review:
    for review in of_project(home, project):
        if wanted in ("", review.id):
            return review
    raise UserError(
        f"This project has no review {shorten(wanted, 40)}".strip()
        + "; start one with /second-brain:code-review-deep."
    )


def prune(home: Path) -> None:
    folders = [path for path in root(home).glob("r*") if path.is_dir()]
    for path in sorted(folders, key=lambda path: -path.stat().st_mtime_ns)[KEPT:]:
        shutil.rmtree(path, ignore_errors=True)


def submit(home: Path, text: str, agent: str = "") -> tuple[str, int]:
    """Keep a reviewer's answer. Returns its job, and how many entries it has."""
    given = _answer_in(text)
    named = re.fullmatch(r"(r[0-9a-f]+)/([\w-]+)", str(given["job"]))
    plan: Any = named and load(root(home) / named[1] / "plan.json")
    job = named and plan and plan["jobs"].get(named[2])
    if not named or not job or agent not in ("", job["agent"]):
        raise UserError(
            "The answer's \"job\" is not yours or not known; copy it from the brief's title."
        )
    key = "verdicts" if job["agent"] == SCORER else "findings"
    entries = given.get(key)
    if not isinstance(entries, list) or not all(isinstance(each, dict) for each in entries):
        raise UserError(f'The answer needs "{key}": a list of objects, which may be empty.')
    if len(entries) > MAX_ENTRIES:
        raise UserError(f"The answer has over {MAX_ENTRIES} {key}; keep those that matter most.")
    kept = [
        {redact(name): _safe(value) for name, value in each.items() if value is not None}
        for each in entries
    ]
    Review(root(home) / named[1], plan).write(f"answers/{named[2]}.json", json.dumps(kept))
    return named[0], len(kept)


def take_answer(home: Path, agent_type: str, message: str) -> str:
    """Store a reviewer's last message as its answer. Return what is wrong with it, if anything.

    The SubagentStop hook calls this for any agent. If the session passed the answer on instead, it
    would pay to write it out again, and the client would ask the person about the JSON in the
    shell command.
    """
    plugin, _, agent = agent_type.partition(":")
    try:
        if plugin == "second-brain" and agent in AGENTS and root(home).exists():
            submit(home, message, agent)
    except UserError as problem:
        return str(problem)
    return ""


def _safe(value: object) -> str:
    return scrub(str(value), MAX_FIELD_CHARS)


def _answer_in(text: str) -> Json:
    """Find the last JSON answer in a text. Models add prose and fences, and may quote
    an example.
    """
    text = text[-MAX_ANSWER_CHARS:]
    starts = [hit.start() for hit in re.finditer(r'\{\s*"(?:job|findings|verdicts)"', text)]
    for start in reversed(starts):
        try:
            found: Json = json.JSONDecoder(strict=False).raw_decode(text, start)[0]
        except (ValueError, RecursionError):
            continue
        if "job" in found:
            return found
    raise UserError('The answer has no valid JSON object with a "job"; give one, as instructed.')
