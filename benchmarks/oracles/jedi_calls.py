"""Where jedi says each call leads. Takes a root, and a JSON list of its files on stdin."""

import ast
import json
import sys
from collections.abc import Iterator
from pathlib import Path

import jedi
from jedi.inference.gradual import typeshed

# Its bundled stubs for Django would stand in for the very source that is being measured.
typeshed.DJANGO_INIT_PATH = Path("/nonexistent")


def calls(root: Path, path: str, project: jedi.Project) -> Iterator[dict]:
    source = (root / path).read_text(encoding="utf-8", errors="replace")
    script, lines = jedi.Script(source, path=root / path, project=project), source.split("\n")
    for node in ast.walk(ast.parse(source)):
        if not isinstance(node, ast.Call) or not isinstance(node.func, ast.Name | ast.Attribute):
            continue
        line = node.func.end_lineno
        column = len(lines[line - 1].encode()[: node.func.end_col_offset].decode()) - 1
        try:
            named = script.goto(line, column, follow_imports=True)
            # A variable or a parameter is followed to what it holds, which is an answer too.
            declared = [each for each in named if each.type in ("function", "class")]
            held = script.infer(line, column) if named != declared else []
        except Exception:  # noqa: BLE001 - jedi fails on some code, and then has no answer.
            named, declared, held = [], [], []
        places = [(each.module_path, each.line) for each in named + held if each.module_path]
        ours = [(p.relative_to(root).as_posix(), n) for p, n in places if p.is_relative_to(root)]
        yield {
            "path": path,
            "line": line,
            "name": node.func.attr if isinstance(node.func, ast.Attribute) else node.func.id,
            "targets": ours or [("", 0)] * bool(declared or held),
            "counts": any(d.module_path and d.module_path.is_relative_to(root) for d in declared),
        }


def main() -> None:
    root, found = Path(sys.argv[1]), []
    project = jedi.Project(root, added_sys_path=[str(root / name) for name in ("src", "tests")])
    for path in json.load(sys.stdin):
        try:
            found += calls(root, path, project)
        except SyntaxError:
            continue
    json.dump(found, sys.stdout)


if __name__ == "__main__":
    main()
