"""Our routes, against the framework's own route table.

Write the table with a script of `benchmarks/oracles`, then run from the repository's root:

    python -m benchmarks.routes REPOSITORY TABLE WORK [--show 20]

A route is a method and a whole path, and for Django, whose table has no methods, a path. A row of
the table that we miss is counted apart if its handler is a library's: admin, static files, docs.
"""

import argparse
import json
import os
import re
import time
from pathlib import Path

from second_brain.code.claims.routes import provider
from second_brain.code.claims.view import Inputs, View
from second_brain.code.map.codemap import CodeMap
from second_brain.settings import Settings

FRAMEWORKS = ("Flask", "FastAPI", "Django")


def score(claims: list, table: list[dict], root: Path, show: int) -> None:
    has_methods = any(row["method"] != "ANY" for row in table)

    def key(row: dict) -> tuple[str, str]:
        # Django REST framework writes a viewset's key as a pattern, which no source line spells.
        route = re.sub(r"\(\?P(<\w+>)\[\^/\.\]\+\)", r"\1", row["route"])
        return row["method"] if has_methods else "ANY", route

    served = (claim.data for claim in claims if claim.kind == "route")
    ours = {key(d): d for d in served if not d["in_tests"] and d["framework"] in FRAMEWORKS}
    theirs = {key(row): row for row in table}
    own = {k for k, row in theirs.items() if Path(row["file"]).resolve().is_relative_to(root)}
    right, library = ours.keys() & theirs.keys(), theirs.keys() - own
    named = [k for k in right & own if theirs[k]["name"] in re.split("[#.]", ours[k]["handler"])]
    for label, part, whole in (
        ("precision", right, ours),
        ("recall", right & own, own),
        ("handler named", named, right & own),
        ("a library's, found", right & library, library),
    ):
        print(f"{label:20} {len(part)}/{len(whole)}  {len(part) / max(1, len(whole)):.1%}")
    for label, keys in (("wrong", ours.keys() - right), ("missed", own - right)):
        for each in sorted(keys)[:show]:
            print(label, *each)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("repository", type=lambda path: Path(path).resolve())
    parser.add_argument("table", type=Path, help="an oracle's output")
    parser.add_argument("work", type=Path, help="a folder for the map")
    parser.add_argument("--show", type=int, default=0, help="list this many errors of each kind")
    given = parser.parse_args()

    code = CodeMap(Settings({**os.environ, "SB_HOME": str(given.work)}), given.repository, 30)
    code.discard()
    code.update()
    for label in ("cold", "again"):
        start = time.process_time()
        claims = provider.extract(View(Inputs(code), "routes"))
        print(f"{label:20} {time.process_time() - start:.2f} s of CPU")
    score(claims, json.loads(given.table.read_bytes()), given.repository, given.show)


if __name__ == "__main__":
    main()
