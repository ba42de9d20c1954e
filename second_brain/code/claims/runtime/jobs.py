"""Work that no request starts: queued tasks, schedules and management commands."""

import posixpath
import re
from collections.abc import Iterator

from second_brain.claims import Claim
from second_brain.code.claims.formats import line_at, workflows
from second_brain.code.claims.runtime.scanning import JAVASCRIPT, is_own, mentioning, scan
from second_brain.code.claims.view import View

FUNCTION = r"\b.*(?:\n[ \t@)].*){0,20}?\n[ \t]*(?:async )?def (?P<name>\w+)"
METHOD = r"\(.*\n(?:[ \t]*@.*\n)*[ \t\w<>]*?(?P<name>\w+)\("
QUOTED = r"[\"'`](?P<name>[^\"'`\n$]{1,80})[\"'`]"
# What a file must have for a pattern to count there, the pattern, and what it finds.
PATTERNS = {
    (".py",): (
        ("shared_task", rf"^[ \t]*@(?:\w+\.)?shared_task{FUNCTION}", "Celery task"),
        ("(?i:celery)", rf"^[ \t]*@\w+\.(?:periodic_)?task{FUNCTION}", "Celery task"),
        (r"\A(?!(?s:.*)(?i:celery|invoke))", rf"^[ \t]*@\w+\.task{FUNCTION}", "background task"),
        (r"django\.tasks|huey", rf"^@(?:db_)?(?:periodic_)?task{FUNCTION}", "background task"),
        ("dramatiq", rf"^@(?:dramatiq\.)?actor{FUNCTION}", "Dramatiq actor"),
        (r"\b(?:django_)?rq\b", rf"^@(?:\w+\.)?job{FUNCTION}", "RQ job"),
        (r"\b(?:django_)?rq\b", r"\.enqueue\(\s*[\"']?(?:\w+\.)*(?P<name>\w+)", "RQ job"),
        ("scheduled_job", rf"^[ \t]*@\w+\.scheduled_job{FUNCTION}", "APScheduler job"),
        ("(?i:scheduler)", r"\.add_job\(\s*(?:func=)?(?:\w+\.)*(?!lambda)(?P<name>\w+)\s*[,)]",
         "APScheduler job"),
        ("(?i:beat_schedule)", rf"{QUOTED}: *\{{\s*[\"']task[\"']", "Celery beat schedule"),
    ),
    JAVASCRIPT: (
        ("bullmq", rf"\bnew Worker(?:<[^(\n]*>)?\(\s*{QUOTED}", "BullMQ worker"),
        ("nestjs/bull", rf"@Processor\(\s*{QUOTED}", "BullMQ worker"),
        ("nestjs/schedule", rf"@(?:Cron|Interval){METHOD}", "scheduled method"),
        ("cron", rf"(?:\bcron\.schedule|\bnew Cron(?:Job)?)\(\s*{QUOTED}", "cron job"),
    ),
    (".go",): (("cron", rf"\.Add(?:Func|Job)\(\s*{QUOTED}", "cron job"),),
    (".java",): (("Scheduled", rf"@Scheduled{METHOD}", "scheduled method"),),
}  # fmt: skip
WORDS = ("task", "dramatiq", "rq", "scheduler", "scheduled", "bullmq", "bull", "cron", "nestjs")


def claims(view: View) -> Iterator[Claim]:
    paths = mentioning(view, tuple(s for suffixes in PATTERNS for s in suffixes), *WORDS)
    for path, (name, summary, line) in scan(view, "jobs", paths, _in_code):
        yield _job(f"{path}#{name}", summary, path, line)
    for path in filter(is_own, view.named("management/commands/[!_]*.py")):
        name = posixpath.basename(path).removesuffix(".py")
        yield _job(f"manage.py {name}", "Django management command", path, 1)
    for path in workflows(view):
        text = view.read(path)
        if found := list(re.finditer(r"(?m)^[ \t]*- *cron: *[\"']?([^\"'#\n]+)", text)):
            when = " and ".join(each[1].strip() for each in found)
            yield _job(path, f"workflow scheduled at {when}", path, line_at(text, found[0].start()))
    for path in filter(is_own, view.named("crontab", "*.cron", "*.crontab")):
        yield _job(path, "cron table", path, 1)


def _job(name: str, summary: str, path: str, line: int) -> Claim:
    return Claim(f"job:{name}", "behaviour", {"summary": summary}, path, line)


def _in_code(path: str, code: str) -> Iterator[tuple[str, str, int]]:
    patterns = next(each for suffixes, each in PATTERNS.items() if path.endswith(suffixes))
    for sign, pattern, summary in patterns:
        found = list(re.finditer(pattern, code, re.MULTILINE))
        if found and re.search(sign, code):
            yield from ((m["name"], summary, line_at(code, m.start("name"))) for m in found)
