"""Finding what is wrong in the wiki, with the change that would fix it where that is certain."""

import difflib
import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from second_brain import provenance
from second_brain.errors import UserError
from second_brain.memory import Memory
from second_brain.notes import staleness
from second_brain.records import RETIRED, Change, Record
from second_brain.search.index import Index
from second_brain.store import projects
from second_brain.store.markdown import header, links, markup, pages, relations, wiki
from second_brain.store.markdown.links import Link
from second_brain.store.markdown.outline import split_header
from second_brain.store.markdown.pages import Page
from second_brain.store.markdown.vault import Vault
from second_brain.text import decode, normalize, parse_timestamp

LEAST_SIMILARITY = 0.85
ATTACHMENT = r"\.(?!md$)(?=\d*[a-z])[a-z\d]{1,10}"
# Dendron's notes have dots in their names, so there only these suffixes make an attachment.
MEDIA = r"\.(?:png|jpe?g|gif|svg|webp|avif|bmp|heic|pdf|mp[34]|m4a|wav|ogg|flac|webm|mov|mkv)"
MAX_GUESSES = 200  # Guessing which page a link means compares its name with every other.


class Finding(NamedTuple):
    kind: str
    path: str
    detail: str
    fix: Change | None = None


def lint(memory: Memory) -> list[Finding]:
    root, skipped, known = memory.settings.wiki, dict[str, str](), projects.names(memory.db)
    paths, read = sorted(wiki.scan(root, ("",), skipped=skipped)), dict[str, Page]()
    findings = [Finding("unreadable", *each) for each in wiki.skip_messages(skipped).items()]
    for path in (path for path in paths if path.lower().endswith(".md")):
        try:
            page = read[path] = pages.read(root, path, known, memory.db)
        except UserError as problem:
            findings.append(Finding("unreadable", path, str(problem)))
            continue
        if page.problem:
            findings.append(
                Finding("bad-header", path, page.problem, _fix_header_quotes(memory, path))
            )
    records = {path: page.record for path, page in read.items()}
    live = {path: record for path, record in records.items() if record.status not in RETIRED}
    vault = Vault(root, paths, ((a, path) for path, page in read.items() for a in page.aliases))
    memory.scan()
    renamed = memory.pages.use(Index.renamed)
    findings += [
        *_stale_pages(memory, live),
        *_link_problems(read, vault, renamed),
        *_duplicates(read),
        *_name_clashes(paths),
    ]
    # A fix is offered only for what this project can see.
    visible = {path for path, record in records.items() if record.project in memory.projects}
    return [each if each.path in visible else each._replace(fix=None) for each in findings]


def _stale_pages(memory: Memory, live: dict[str, Record]) -> Iterator[Finding]:
    for path, record in live.items():
        when = parse_timestamp(record.valid_from) or (memory.settings.wiki / path).stat().st_mtime
        if record.about and (reason := staleness.of(memory, record, when).reason):
            yield Finding("stale", path, staleness.advice(record.id, reason))


def describe(findings: list[Finding]) -> str:
    lines = [f"{each.path}: {each.kind}: {each.detail}" for each in findings]
    if any(each.fix for each in findings):
        lines.append("`sb lint --fix` offers the fixes as a dream.")
    return "\n".join(lines) or "No problems found."


def _link_problems(
    read: dict[str, Page], vault: Vault, renamed: dict[str, str]
) -> Iterator[Finding]:
    named = {name: p.record.id for p in read.values() for name in relations.names_of(p.record.id)}
    linked, guesses = set[str](), 0
    for path, page in read.items():
        dead: dict[str, Finding] = {}
        for link, kind in _links_of(page, vault, renamed).items():
            if found := vault.resolve(link, path):
                linked |= {path, found} if found in read else set()
            elif link.target not in dead and _wants_a_page(link, page, vault):
                guesses += bool(link.written)
                is_guessed = link.written and guesses <= MAX_GUESSES
                meant = _guess_page(relations.name(link.target), named) if is_guessed else ""
                detail = f"[[{link.target}]]" if link.written else f"the link to {link.target}"
                detail += " leads to no page" + (f"; did you mean [[{meant}]]?" if meant else "")
                fix = _relink(page.record, link, meant, vault.is_dendron)
                dead[link.target] = Finding(kind, path, detail, fix)
        yield from dead.values()
        if "[" in (text := page.linking_text)[links.reach(text) :]:
            yield Finding("too-long", path, "its last links are not followed; split it")
        for relation in relations.find(page.record.text):
            dates = [
                parse_timestamp(date) for date in (relation.valid_from, relation.valid_to) if date
            ]
            if 0 in dates or dates != sorted(dates):
                yield Finding("broken-relation", path, f"the dates of `{relation}` are impossible")
    for path, page in read.items():
        # Only a page written by hand can be an orphan. Ours are found by search, and Dendron's have
        # a place in its hierarchy.
        has_explicit_folder = not page.is_by_hand or (vault.is_dendron and "." in page.record.id)
        if path not in linked and not has_explicit_folder and page.record.status not in RETIRED:
            yield Finding("orphan", path, "no link leads to it or from it")


def _links_of(page: Page, vault: Vault, renamed: dict[str, str]) -> dict[Link, str]:
    """Each of a page's links, and the kind of finding that it is if it leads nowhere."""
    typed = {relation.target for relation in relations.find(page.record.text)}
    # Search follows a successor that was renamed by hand, so its old name is no fault.
    successor = page.record.superseded_by.strip("[]")
    successor = renamed.get(successor, successor)
    found = vault.links(page.linking_text)
    if successor and not successor.startswith("hot:"):
        found.append(vault.parse(f"[[{successor}]]"))
        typed.add(found[-1].target)
    return {link: "broken-relation" if link.target in typed else "dead-link" for link in found}


def _wants_a_page(link: Link, page: Page, vault: Vault) -> bool:
    """Whether the link must lead to a page.

    Attachments are often left out of a sync, and a Markdown link may lead to code or a site.
    """
    suffix = PurePosixPath(link.target.lower()).suffix
    is_attachment = re.fullmatch(MEDIA if vault.is_dendron else ATTACHMENT, suffix)
    if is_attachment or markup.PLACEHOLDER.search(link.target):
        return False
    return not vault.is_branch(link) if link.written else suffix == ".md" and page.is_by_hand


def _name_clashes(paths: list[str]) -> Iterator[Finding]:
    first: dict[str, str] = {}
    for path in paths:
        if (clashing := first.setdefault(wiki.folded(path), path)) != path:
            yield Finding(
                "name-clash", path, f"macOS or Windows takes it for {clashing}; rename one"
            )


def _guess_page(name: str, named: dict[str, str]) -> str:
    """The one page that a moved or mistyped name can mean, or ""."""
    last = name.rpartition("/")[2]
    close = [last] if last in named else difflib.get_close_matches(last, named, 2, LEAST_SIMILARITY)
    digits = {"".join(filter(str.isdigit, each)) for each in (last, *close)}
    found = {named[each] for each in close}
    return found.pop() if len(found) == 1 and len(digits) == 1 else ""


def _relink(record: Record, link: Link, meant: str, label_first: bool) -> Change | None:
    old = link.written.removeprefix("!")
    if not meant or old not in record.text:
        return None
    at = old.rfind(link.target) if label_first else old.find(link.target)
    mended = old[:at] + meant + old[at + len(link.target) :]
    return Change(
        "edit", Record(mended, method="derived", source=provenance.LINT), record.id, old=old
    )


def _duplicates(read: dict[str, Page]) -> Iterator[Finding]:
    first: dict[tuple[str, ...], Record] = {}
    # The person's copy is the one to keep.
    for path, page in sorted(read.items(), key=lambda entry: entry[1].record.method != "asserted"):
        if (record := page.record).status in RETIRED:
            continue
        # Pages made from one template have the same body, and differ in their properties.
        kept = first.setdefault((record.project, normalize(record.text), page.own_header), record)
        if kept is not record and _has_words(record.text):
            why = f"the same text as {kept.id}"
            retired = Record(
                record.label,
                status="superseded",
                method="derived",
                source=provenance.LINT,
                quote=why,
            )
            yield Finding(
                "duplicate",
                path,
                why,
                Change("retire", retired._replace(superseded_by=kept.id), record.id),
            )


def _has_words(text: str) -> bool:
    """Whether it has more than headings and embeds, which a daily note gets from its template."""
    return bool(re.search(r"\w", re.sub(rf"(?m)^#+ .*|{relations.LINK}", "", text)))


def _fix_header_quotes(memory: Memory, path: str) -> Change | None:
    """Fix the usual slip in a header: a value that needs quotes, such as a title with a colon."""
    text = decode((memory.settings.wiki / path).read_bytes())
    if not header.read(text)[2]:  # The YAML is valid, so the problem is a value, such as a date.
        return None
    source = split_header(text)[0] or ""
    for line in source.splitlines()[:100]:
        # Skip a repeated line, since the edit would change every copy, and a list, which quotes
        # would turn into one value.
        if text.count(line) > 1 or re.match(r"\w+: *\[(?!\[).*\]$", line):
            continue
        mended = header.dump(header.salvage(line)).rstrip("\n")
        try:
            if header.salvage(line) and header.load(source.replace(line, mended)):
                return Change(
                    "edit",
                    Record(mended, method="derived", source=provenance.LINT),
                    path[:-3],
                    old=line,
                )
        except header.BadHeader:
            continue
    return None
