"""How many secrets redaction catches, and how much real text it damages.

    python -m benchmarks.secrets [FILE] [--clones FOLDER] [--code FOLDER ...] [--show]

FILE has a JSON object a line, with `text`, the `secret` in it, and optionally a `split`. A secret
is caught when no six of its characters in a row are left. Damage is counted as changed lines, which
overstates it: real prompts and code hold some real and sample passwords too.
"""

import argparse
import json
import re
import subprocess
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from benchmarks.real import published
from second_brain.redact import redact, scrub

DATA = Path(__file__).parent / "data" / "secrets.jsonl"
RUN = 6
SOURCES = (".py", ".ts", ".tsx", ".js", ".go", ".rs", ".sh", ".sql", ".yml", ".yaml", ".md")


def is_caught(text: str, secret: str) -> bool:
    # A mark names the vendor, as the secret's own prefix may.
    left, around = re.sub(r"\[redacted:[\w-]+]", "\0", scrub(text)), text.replace(secret, "\0")
    pieces = {secret[at : at + RUN] for at in range(max(len(secret) - RUN, 0) + 1)}
    return all(left.count(piece) <= around.count(piece) for piece in pieces)


def report_caught(file: Path, show: bool) -> None:
    splits = defaultdict(list)
    for line in file.read_text(encoding="utf-8").split("\n"):
        if line.strip():
            row = json.loads(line)
            splits[row.get("split", "all")].append(row)
    for split, rows in splits.items():
        missed = [row for row in rows if not is_caught(row["text"], row["secret"])]
        caught = len(rows) - len(missed)
        print(f"{split}: {caught} of {len(rows)} caught ({caught / len(rows):.1%})")
        for row in missed if show else ():
            print(f"  {row['text']!r}")


def report_damage(name: str, texts: Iterable[str], show: bool) -> None:
    total = touched = lines = changed = 0
    for text in texts:
        before, after = text.split("\n"), redact(text, keep_lines=True).split("\n")
        different = [new for old, new in zip(before, after, strict=True) if old != new]
        total, touched = total + 1, touched + bool(different)
        lines, changed = lines + len(before), changed + len(different)
        for line in different if show else ():
            at = max(line.find("[redacted:"), 0)
            print(f"  {line[max(at - 70, 0) : at + 50].strip()}")
    print(f"{name}: {touched:,} of {total:,} changed, in {changed:,} of {lines:,} lines")


def _sources() -> list[published.Source]:
    projects = json.loads((published.DATA / "development.json").read_text(encoding="utf-8"))
    return [published.Source(**project["source"]) for project in projects]


def _said(clones: Path) -> tuple[list[str], list[str]]:
    """What people typed, and what the agent answered."""
    prompts, answers = [], []
    for source in _sources():
        for session in published.sessions(source, clones, None):
            for record in session:
                content = record["message"]["content"]
                if published.is_typed(record):
                    prompts.append(content)
                elif record["type"] == "assistant" and isinstance(content, list):
                    answers += [block["text"] for block in content if block["type"] == "text"]
    return prompts, answers


def _committed(clones: Path) -> Iterator[str]:
    for source in _sources():
        git = ["git", "-C", str(source.clone(clones))]
        listing = subprocess.check_output([*git, "ls-tree", "-rz", "--name-only", "HEAD"])
        for name in listing.decode().split("\0"):
            if name.endswith(SOURCES) and not name.startswith("."):
                shown = subprocess.run(
                    [*git, "show", f"HEAD:{name}"], capture_output=True, check=False
                )
                yield shown.stdout.decode(errors="replace")


def _files(folder: Path) -> Iterator[str]:
    for path in sorted(folder.rglob("*")):
        if path.suffix in SOURCES and path.is_file():
            yield path.read_text(encoding="utf-8", errors="replace")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, default=DATA)
    parser.add_argument("--clones", type=Path, help="Clones of the development projects.")
    parser.add_argument("--code", type=Path, nargs="*", default=[], help="Folders of source.")
    parser.add_argument("--show", action="store_true", help="Print misses and changed lines.")
    given = parser.parse_args()
    report_caught(given.file, given.show)
    if given.clones:
        prompts, answers = _said(given.clones)
        report_damage("prompts", prompts, given.show)
        report_damage("the agent's messages", answers, given.show)
        report_damage("the projects' files", _committed(given.clones), given.show)
    for folder in given.code:
        report_damage(f"files in {folder.name}", _files(folder), given.show)


if __name__ == "__main__":
    main()
