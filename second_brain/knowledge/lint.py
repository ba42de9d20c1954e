"""What is wrong in the wiki: files that cannot be read, bad headers, links that lead nowhere."""

from pathlib import PurePosixPath
from typing import NamedTuple

from second_brain.errors import Problem
from second_brain.memory import Memory
from second_brain.store import links, pages, relations, wiki


class Finding(NamedTuple):
    kind: str
    path: str
    detail: str


def lint(memory: Memory) -> list[Finding]:
    paths = sorted(wiki.scan(memory.settings.wiki))
    names = {name for path in paths for name in relations.names_of(path[:-3])}
    findings = []
    for path in paths:
        try:
            page = pages.read(memory.settings.wiki, path)
        except Problem as problem:
            findings.append(Finding("unreadable", path, str(problem)))
            continue
        if page.problem:
            findings.append(Finding("bad-header", path, page.problem))
        for target in links.find(page.record.text):
            is_attachment = PurePosixPath(target).suffix.lower() in links.ATTACHMENTS
            if relations.name(target) not in names and not is_attachment:
                findings.append(Finding("dead-link", path, f"[[{target}]] leads to no page"))
    return findings


def describe(findings: list[Finding]) -> str:
    lines = [f"{each.path}: {each.kind}: {each.detail}" for each in findings]
    return "\n".join(lines) or "No problems found."
