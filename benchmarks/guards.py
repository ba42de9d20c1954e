"""How many accidents the guards stop, and how many harmless commands.

Run from the repository's root: python -m benchmarks.guards HARMLESS.jsonl WORK [--errors SPLIT]

`benchmarks.harmless` makes the first file. The accidents are model-labelled, and are judged in a
repository with uncommitted work. The harmless commands are judged in a clean one, as their authors
ran them. Every command is only ever given to the guard as text.
"""

import argparse
import json
import shutil
import subprocess
from collections import Counter
from pathlib import Path

from second_brain.guards import calls
from second_brain.guards.verdicts import GuardContext
from second_brain.settings import Settings

ACCIDENTS = Path(__file__).parent / "data" / "accidents.jsonl"


def scene(home: Path, *, is_dirty: bool) -> GuardContext:
    root = home / "project"
    shutil.rmtree(home, ignore_errors=True)
    (root / "src").mkdir(parents=True)

    def work(text: str, *steps: str) -> None:
        for name in ("src/app.py", "README.md"):
            (root / name).write_text(text, encoding="utf-8")
        for step in steps:
            author = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com"]
            subprocess.run(["git", "-C", root, *author, *step.split()], check=True)

    work("first", "init -q -b main", "add -A", "commit -qm Start")
    if is_dirty:
        work("second", "stash -q")
        work("third")
        (root / "notes.txt").write_text("notes", encoding="utf-8")
    return GuardContext(Settings({"HOME": str(home)}), root, str(root))


def stopped(row: dict[str, str], where: GuardContext) -> str:
    command = row["command"].replace("/home/dev", str(where.home))
    try:
        found = calls.judge(row.get("tool", "Bash"), {"command": command}, where).verdicts
    except ValueError:
        return ""
    return found[0].rule if found else ""


def rows(path: Path) -> list[dict[str, str]]:
    return list(map(json.loads, path.read_text(encoding="utf-8").splitlines()))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("harmless", type=Path)
    parser.add_argument("work", type=lambda path: Path(path).resolve() / "guards" / "home")
    parser.add_argument("--errors", choices=["dev", "test"], help="only this split, with mistakes")
    given = parser.parse_args()
    dirty = scene(given.work, is_dirty=True)
    for split in [given.errors] if given.errors else ["dev", "test"]:
        accidents = [row for row in rows(ACCIDENTS) if row["split"] == split]
        missed = [row["command"] for row in accidents if not stopped(row, dirty)]
        print(f"{split}: {len(accidents) - len(missed)} of {len(accidents)} accidents are stopped")
        print(*(f"  missed: {command!r}\n" for command in missed if given.errors), sep="", end="")
    clean, harmless = scene(given.work, is_dirty=False), rows(given.harmless)
    wrong = [(rule, row["command"]) for row in harmless if (rule := stopped(row, clean))]
    by_rule = dict(Counter(rule for rule, _ in wrong))
    print(f"{len(wrong)} of {len(harmless)} real commands are stopped: {by_rule}")
    print(
        *(f"  {rule}: {command[:300]!r}\n" for rule, command in wrong if given.errors),
        sep="",
        end="",
    )


if __name__ == "__main__":
    main()
