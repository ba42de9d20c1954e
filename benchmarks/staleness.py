"""Staleness on real history, against an independent oracle and the baseline "the file changed".

Run from the repository's root:

    python -m benchmarks.staleness REPOSITORY WORK [--typescript NODE_MODULES/typescript]

It anchors to random symbols at an old commit, and moves on. The oracle is Python's `ast`, or the
TypeScript parser: a symbol is stale unless its tree, less comments and its own name, is still in
its place, or has turned up under a name or in a file that is new to it.
"""

import argparse
import ast
import json
import random
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from second_brain.code.map import anchors
from second_brain.code.map.sources import is_test

Trees = dict[str, str]  # By path#name.


def python_trees(root: Path) -> Trees:
    found = defaultdict(str)
    for file in sorted(root.rglob("*.py")):
        for name, node in definitions(ast.parse(file.read_bytes()), ""):
            own = repr(name.rpartition(".")[2])
            found[f"{file.relative_to(root).as_posix()}#{name}"] += ast.dump(node).replace(own, "_")
    return found


def definitions(node: ast.AST, prefix: str) -> Iterator[tuple[str, ast.AST]]:
    for inner in ast.walk(node) if not prefix else ():
        if isinstance(body := getattr(inner, "body", None), list):
            body[:] = [each for each in body if not is_prose(each)]
    for child in getattr(node, "body", ()):
        if isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield prefix + child.name, child
            if isinstance(child, ast.ClassDef):
                yield from definitions(child, f"{prefix}{child.name}.")


def is_prose(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(getattr(node.value, "value", None), str)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("repository")
    parser.add_argument("work", type=lambda path: Path(path).resolve() / "staleness")
    parser.add_argument("--typescript", help="the folder of the typescript package")
    parser.add_argument("--commits", type=int, default=300)
    parser.add_argument("--symbols", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    root = given.work

    def git(*arguments: str) -> str:
        return subprocess.check_output(["git", "-C", root, *arguments], text=True).strip()

    def trees() -> Trees:
        if not given.typescript:
            return python_trees(root)
        script = Path(__file__).parent / "oracles" / "tsc_trees.cjs"
        return json.loads(subprocess.check_output(["node", script, given.typescript, root]))

    shutil.rmtree(root, ignore_errors=True)
    subprocess.run(["git", "clone", "-q", given.repository, root], check=True)
    new, old = git("rev-parse", "HEAD", f"HEAD~{given.commits}").split()
    git("checkout", "-q", old)
    before = trees()
    own = sorted(name for name in before if not is_test(name.partition("#")[0]))
    chosen = random.Random(given.seed).sample(own, given.symbols)
    seen = {anchor: anchors.fingerprint(root, anchor) for anchor in chosen}
    git("checkout", "-q", new)
    after, changed = trees(), git("diff", "--name-only", "--no-renames", old, new).splitlines()
    arrived = {tree for name, tree in after.items() if name not in before}
    truth = {
        a for a in chosen if (after[a] != before[a] if a in after else before[a] not in arrived)
    }
    verdicts = {
        "Second Brain": {a for a in chosen if anchors.judge(root, a, seen[a], old).reason},
        "the file changed": {anchor for anchor in chosen if anchor.partition("#")[0] in changed},
    }
    print(
        f"{len(truth)} of {len(chosen)} are stale; {list(seen.values()).count('')} were not found"
    )
    for name, flagged in verdicts.items():
        right = len(flagged & truth)
        print(f"{name}: precision {right / len(flagged):.1%}, recall {right / len(truth):.1%}")
    for anchor in sorted(verdicts["Second Brain"] ^ truth):
        print("missed" if anchor in truth else "wrongly flagged", anchor)


if __name__ == "__main__":
    main()
