"""What is wrong in the wiki, and where it is certain enough, the change that would mend it."""

import difflib
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from second_brain.errors import Problem
from second_brain.knowledge import standing
from second_brain.memory import Memory
from second_brain.records import RETIRED, Change, Record
from second_brain.store import header, links, pages, relations, wiki
from second_brain.text import decode, essence, moment

NEARLY = 0.85
MAX_GUESSES = 200  # Each compares a name with every other.


class Finding(NamedTuple):
    kind: str
    path: str
    detail: str
    fix: Change | None = None


def lint(memory: Memory) -> list[Finding]:
    findings, records = [], {}
    for path in sorted(wiki.scan(memory.settings.wiki)):
        try:
            page = pages.read(memory.settings.wiki, path)
        except Problem as problem:
            findings.append(Finding("unreadable", path, str(problem)))
            continue
        records[path] = page.record
        if page.problem:
            findings.append(Finding("bad-header", path, page.problem, _quoted_header(memory, path)))
    live = {path: record for path, record in records.items() if record.status not in RETIRED}
    findings += _stale(memory, live)
    findings += [*_links(records, live, _attachments(memory)), *_duplicates(live)]
    # A fix is offered only for what this project can see.
    return [
        f
        if f.path in records and records[f.path].project in memory.projects
        else f._replace(fix=None)
        for f in findings
    ]


def _stale(memory: Memory, live: dict[str, Record]) -> Iterator[Finding]:
    for path, record in live.items():
        when = moment(record.valid_from) or (memory.settings.wiki / path).stat().st_mtime
        if record.about and (reason := standing.of(memory, record, when).stale):
            yield Finding("stale", path, standing.advice(record.id, reason))


def describe(findings: list[Finding]) -> str:
    lines = [f"{each.path}: {each.kind}: {each.detail}" for each in findings]
    lines += ["`sb lint --fix` offers the fixes as a dream."] * any(each.fix for each in findings)
    return "\n".join(lines) or "No problems found."


def _attachments(memory: Memory) -> set[str]:
    """The names of files of any type, which a link may lead to as well."""
    return {path.rpartition("/")[2].lower() for path in wiki.scan(memory.settings.wiki, ("",))}


def _links(
    records: dict[str, Record], live: dict[str, Record], attachments: set[str]
) -> Iterator[Finding]:
    named = {
        name: record.id for record in records.values() for name in relations.names_of(record.id)
    }
    reached, leaving, guesses = set(), set(), 0
    for path, record in records.items():
        typed = relations.find(record.text)
        targets = dict.fromkeys(links.find(record.text), "dead-link")
        targets |= dict.fromkeys([r.target for r in typed], "broken-relation")
        if record.superseded_by and not record.superseded_by.startswith("hot:"):
            targets[relations.target_of(record.superseded_by)] = "broken-relation"
        for target, kind in targets.items():
            if (name := relations.name(target)) in named:
                reached.add(name)
                leaving.add(path)
            elif (file := PurePosixPath(target.lower())).suffix not in links.ATTACHMENTS and (
                file.suffix == ".md" or file.name not in attachments
            ):
                guesses += 1
                meant = _meant(name, named) if guesses <= MAX_GUESSES else ""
                fix = _relink(record, target, meant) if meant else None
                yield Finding(
                    kind,
                    path,
                    f"[[{target}]] leads to no page"
                    + (f"; did you mean [[{meant}]]?" if meant else ""),
                    fix,
                )
        for relation in typed:
            dates = [moment(date) for date in (relation.valid_from, relation.valid_to) if date]
            if 0 in dates or dates != sorted(dates):
                yield Finding("broken-relation", path, f"the dates of `{relation}` are impossible")
    for path, record in live.items():
        # Notes that we wrote are found by search, and nobody is expected to link them.
        if (
            not record.source
            and path not in leaving
            and reached.isdisjoint(relations.names_of(record.id))
        ):
            yield Finding("orphan", path, "no link leads to it or from it")


def _meant(name: str, named: dict[str, str]) -> str:
    """The one page that a moved or mistyped name can mean."""
    last = name.rpartition("/")[2]
    close = [last] if last in named else difflib.get_close_matches(last, named, 2, NEARLY)
    digits = {"".join(filter(str.isdigit, each)) for each in (last, *close)}
    found = {named[each] for each in close}
    return found.pop() if len(found) == 1 and len(digits) == 1 else ""


def _relink(record: Record, target: str, meant: str) -> Change | None:
    written = next(
        (
            link
            for link in links.LINK.finditer(record.text)
            if relations.target_of(link[1]) == target
        ),
        None,
    )
    if not written:
        return None
    mended = Record(written[0].replace(target, meant, 1), method="derived", source="lint")
    return Change("edit", mended, record.id, old=written[0])


def _duplicates(live: dict[str, Record]) -> Iterator[Finding]:
    first: dict[tuple[str, str], Record] = {}
    # The person's copy is the one to keep.
    for path, record in sorted(live.items(), key=lambda entry: entry[1].method != "asserted"):
        kept = first.setdefault((record.project, essence(record.text)), record)
        if kept is not record and record.text.strip():
            why = f"the same text as {kept.id}"
            retired = Record(
                record.label, status="superseded", method="derived", source="lint", quote=why
            )
            yield Finding(
                "duplicate",
                path,
                why,
                Change("retire", retired._replace(superseded_by=kept.id), record.id),
            )


def _quoted_header(memory: Memory, path: str) -> Change | None:
    """The usual slip is one value that needed quotes, such as a title with a colon in it."""
    source = header.split(decode((memory.settings.wiki / path).read_bytes()))[0] or ""
    for line in source.splitlines()[:100]:
        mended = header.dump(header.salvage(line)).rstrip("\n")
        try:
            if header.salvage(line) and header.load(source.replace(line, mended)):
                return Change(
                    "edit", Record(mended, method="derived", source="lint"), path[:-3], old=line
                )
        except header.BadHeader:
            continue
    return None
