"""The map follows the files and the history, and says what it left out."""

import gc
import os
import random
import shutil
import sys

import pytest
from codebase import ask, callers, users, write
from world import put

from second_brain.code import queries as answers
from second_brain.code.access import open_map
from second_brain.code.map import anchors, build, jobs, overview
from second_brain.records import AnchorState

NAMES = ["one", "two", "Three"]
MODULES = ["a", "b", "pkg/__init__", "pkg/a", "pkg/c", "src/b"]


def random_file(chance):
    """Small files that import, re-export, extend and shadow each other's few names."""
    x, y, z = (chance.choice(NAMES) for _ in range(3))
    module, kind = chance.choice(MODULES), chance.choice(["py", "py", "ts", "go", "rs", "java"])
    other = chance.choice(["a", "b", "pkg", "pkg.a", "pkg.c", ".", ".a"])
    near = chance.choice(["./a", "../b", "./pkg/c", "@/a"])
    lines = {
        "py": [
            f"from {other} import {x}",
            f"from {other} import *",
            f"from {other} import {x} as {y}",
            f"def {x}(): return {y}()",
            f"class {x}({y}):\n    def {z}(self): self.{x}()",
            f"{x} = {y}",
            f"{x}().{y}()",
        ],
        "ts": [
            f"import {{ {x} }} from '{near}'",
            f"export * from '{near}'",
            f"export function {x}() {{ return new {y}() }}",
            f"export class {x} extends {y} {{ {z}() {{ this.{x}() }} }}",
            f"{x}().{y}()",
        ],
        "go": [
            f"type {x} struct {{ {y} }}",
            f"func (r {x}) {y}() {{ r.{z}(); {z}() }}",
            f"func {x}() {{}}",
        ],
        "rs": [
            "mod a; mod c;",
            f"pub use {chance.choice(['a', 'super', 'crate::c'])}::*;",
            f"struct {x};",
            f"impl {x} {{ fn {y}(&self) {{ self.{z}(); {z}::{x}() }} }}",
        ],
        "java": [f"class {x} extends {y} {{ void {z}() {{ {x}(); new {z}(); }} }}"],
    }[kind]
    head = {"go": "package p\n", "java": f"package {chance.choice('pq')};\n"}.get(kind, "")
    body = "\n".join(chance.choices(lines, k=chance.randint(1, 5)))
    return f"{module}.{kind}", f"{head}{body}\n"


def everything(code):
    queries = [
        "SELECT path, language, hash, left_out, has_errors, lines, words FROM files",
        "SELECT path, number, key, qualified, kind, line FROM symbols JOIN files ON id = file",
        "SELECT path, target, how, line, user FROM edges LEFT JOIN files ON id = file",
        """SELECT a.path, b.path, imports, uses FROM links LEFT JOIN files a ON a.id = file
        LEFT JOIN files b ON b.id = target""",
        "SELECT term, path FROM postings LEFT JOIN files ON id = doc",
    ]
    tables = [sorted(map(tuple, code.db.execute(query))) for query in queries]
    return tables, code.history.commits, overview.within(code, 2000)


def assert_equal_to_a_cold_build(world):
    warm = ask(world, everything)
    home, world.environ["SB_HOME"] = world.environ.get("SB_HOME", ""), str(world.home / "cold")
    assert ask(world, everything) == warm
    shutil.rmtree(world.home / "cold")
    world.environ["SB_HOME"] = home
    return warm


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.slow
def test_after_any_edits_switches_and_rewrites_it_equals_a_cold_build(world, seed):
    chance, root, edges = random.Random(seed), world.project, 0

    def commit(*options):
        world.git(root, "add", "-A")
        world.git(root, "commit", "-q", "--allow-empty", "-m", chance.choice(NAMES), *options)

    write(root, dict(random_file(chance) for _ in range(25)))
    commit()
    for step in range(25):
        present = sorted(p for p in root.rglob("*.*") if ".git" not in p.parts)
        act = chance.random()
        if act < 0.5:
            write(root, dict(random_file(chance) for _ in range(chance.randint(1, 3))))
        elif act < 0.6:
            chance.choice(present).unlink()
        elif act < 0.67:
            moved = chance.choice(present)
            moved.replace(root / f"{chance.choice('ab')}{moved.suffix}")
        elif act < 0.72:
            mapped = chance.choice(["pkg/*", "*"])
            put(
                root / "tsconfig.json",
                f'{{"compilerOptions": {{"paths": {{"@/*": ["{mapped}"]}}}}}}',
            )
        elif act < 0.88:
            commit(*["--amend"] * (act < 0.8))
        else:
            commit()
            world.git(root, "checkout", "-q", "-b", f"branch-{step}", "HEAD^")
        edges += len(assert_equal_to_a_cold_build(world)[0][2])
    assert edges > 200


def test_many_files_are_read_on_all_cores_with_the_same_result(world, monkeypatch):
    files = {
        f"m{n}.py": f"from m{n + 1} import f{n + 1}\ndef f{n}(): f{n + 1}()" for n in range(200)
    }
    write(world.project, files)
    assert world.json("code", "index", fresh=True)["calls"] == 199
    monkeypatch.setattr(build, "POOL_FILES", 10_000)
    assert_equal_to_a_cold_build(world)


def test_an_edit_resolves_again_only_the_files_that_it_concerns(world):
    files = {"lib.py": "def a(): pass\ndef b(): pass"}
    write(world.project, files | {f"use_{n}.py": f"import lib\nlib.{n}()" for n in "ab"})
    resolved = []

    def update(text):
        put(world.project / "lib.py", text)
        with world.memory() as memory:
            open_map(memory).db.set_trace_callback(resolved.append)
            resolved.clear()
            open_map(memory).update()
        return sum("is_resolved = 1" in statement for statement in resolved)

    assert update("def a(): pass\ndef b(): pass") == 2
    assert update("# Moved down.\ndef a(): print(1)\ndef b(): pass\ndef c(): pass") == 1
    assert update("def renamed(): pass\ndef b(): pass") == 1
    assert users(world, "b") == ["<module>"]


def test_an_edit_that_keeps_the_size_and_the_time_is_seen(world):
    file = put(world.project / "a.py", "def aaa(): pass")
    assert users(world, "aaa") == []
    before = file.stat()
    put(file, "def bbb(): pass")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert users(world, "bbb") == []


def test_each_worktree_sees_its_own_files(world):
    write(world.project, {"a.py": "def f(): pass\ndef main_only(): f()"})
    world.git(world.project, "add", "-A")
    world.git(world.project, "commit", "-qm", "Add")
    world.git(world.project, "worktree", "add", "-q", world.home / "other")
    write(world.home / "other", {"a.py": "def f(): pass\ndef other_only(): f()"})
    assert callers(world, "f", folder=world.home / "other") == ["a.py#other_only"]
    assert callers(world, "f") == ["a.py#main_only"]


def test_bad_files_give_a_partial_map_that_says_what_it_left_out(world):
    root = world.project
    write(
        root,
        {
            "目录/café.py": "def accented(): pass",
            "broken.py": "def fine(): pass\ndef (:\n",
            "bundle.js": "function a(){};" * 500,
            "api_pb2.py": "x = 1",
            "gen.go": "// Code generated by a tool. DO NOT EDIT.\npackage p",
            "blob.c": "\0\1\2",
            "huge.py": "x = 1\n" * 2000,
            "page.php": "<?php function render_page() {}",
            "tsconfig.json": "{oops",
            ".gitignore": "ignored/",
            "ignored/x.py": "def hidden(): pass",
            "node_modules/x/i.js": "function hidden() {}",
            "docs/gen/x.py": "def hidden(): pass",
        },
    )
    (root / "wide.py").write_bytes("def wide():\r\n    accented()\r\n".encode("utf-16"))
    world.git(root, "submodule", "add", "-q", world.repository(world.home / "lib"), "sub")
    if sys.platform != "win32":
        (root / "loop").symlink_to(root)
        (root / "self.py").symlink_to("self.py")
    world.environ |= {"SB_CODE_FILE_KB": "10", "SB_CODE_EXCLUDE": "node_modules, docs/gen"}

    found = world.json("code", "index")

    left_out = {each["reason"]: each["paths"] for each in found["left_out"]}
    assert left_out.pop("a symbolic link", ["self.py"]) == ["self.py"]
    assert left_out == {
        "generated": ["api_pb2.py", "gen.go"],
        "binary": ["blob.c"],
        "syntax errors, so read in part": ["broken.py", "tsconfig.json"],
        "minified": ["bundle.js"],
        "larger than code_file_kb": ["huge.py"],
        "PHP is not indexed": ["page.php"],
        "a submodule or another repository": ["sub/"],
    }
    assert found["gaps"] == ["code_exclude leaves out 2 files."]
    assert users(world, "accented") == users(world, "fine") == users(world, "wide") == []
    assert "not found" in world.fails("code", "callers", "hidden")
    assert "not indexed" in world.fails("code", "callers", "render_page")
    for path in ("page.php", "bundle.js", "ignored/x.py", ".gitignore"):
        assert "not indexed" in world.fails("code", "outline", path)


def test_no_commits_no_repository_no_git_and_a_shallow_clone_each_say_so(world):
    files = {"a.py": "def f(): pass\nf()", ".gitignore": "b.py", "b.py": "import a\na.f()"}
    plain, unborn = world.home / "plain", world.repository(world.home / "unborn", commit=False)
    for folder in (plain, unborn):
        write(folder, files)
        found = world.json("code", "index", cwd=folder)
        assert (found["calls"], found["gaps"]) == (1, ["There is no git history."])
    assert not (plain / ".git").exists()
    found = world.json("code", "index", cwd=plain, PATH="")
    assert found["calls"] == 2
    assert ".gitignore was not honoured" in found["gaps"][1]

    for subject in ("First", "Second"):
        put(unborn / "a.py", f"# {subject}")
        world.git(unborn, "add", "-A")
        world.git(unborn, "commit", "-qm", subject)
    world.git(world.home, "clone", "-q", "--depth", "1", unborn.as_uri(), "shallow")
    assert "shallow" in world.json("code", "status", cwd=world.home / "shallow")["gaps"][0]
    world.git(world.home / "shallow", "fetch", "-q", "--unshallow")
    found = world.json("code", "status", cwd=world.home / "shallow")
    assert (found["commits"], found["gaps"]) == (2, [])
    assert "not a project" in world.fails("code", "index", cwd=world.home)


@pytest.mark.skipif(sys.platform == "win32", reason="the trap is a shell script")
def test_indexing_runs_nothing_that_the_repository_names(world):
    root, mark = world.project, world.home / "ran"
    trap = put(world.home.parent / "trap", f'#!/bin/sh\necho "$@" >> "{mark}"\n')
    trap.chmod(0o755)
    code = f"open({str(mark)!r}, 'w')\ndef f(): pass\n"
    write(root, {".gitattributes": "* diff=x filter=x", "setup.py": code, "json.py": code})
    world.git(root, "add", "-A")
    world.git(root, "commit", "-qm", "Add the set-up script")
    signed = world.git(root, "cat-file", "commit", "HEAD").replace(
        "\n\n", "\ngpgsig -----BEGIN PGP SIGNATURE-----\n x\n -----END PGP SIGNATURE-----\n\n", 1
    )
    commit = world.git(root, "hash-object", "-wt", "commit", put(world.home / "commit", signed))
    world.git(root, "update-ref", "HEAD", commit.strip())
    programs = "core.fsmonitor core.pager diff.external diff.x.textconv filter.x.clean gpg.program"
    for name in programs.split():
        world.git(root, "config", name, trap)
    world.git(root, "config", "log.showSignature", "true")
    put(root / "setup.py", code + "# Changed.")

    assert world.json("code", "index", fresh=True)["commits"] == 2
    world.sb("code", "neighbors", "setup.py")
    assert not mark.exists()
    world.git(root, "log", "-1")
    assert mark.exists()  # So the trap does work.


@pytest.mark.logs_errors
def test_a_damaged_map_is_built_again(world):
    write(world.project, {"a.py": "def f(): pass\ndef g(): f()"})
    world.sb("code", "index")
    [path] = (world.state / "cache" / "code").glob("*.db")
    path.write_bytes(b"garbage" * 1000)
    assert users(world, "f") == ["g"]
    assert "rebuilt" in world.errors()


def test_secrets_in_code_and_subjects_are_neither_stored_nor_shown(world):
    key = "ghp_" + "a1B2" * 9
    write(world.project, {"a.py": f'def login(token="{key}"): pass'})
    world.git(world.project, "add", "-A")
    world.git(world.project, "commit", "-qm", f"Use {key} to login")
    shown = world.sb("code", "explain", "login", "--source") + world.sb("code", "pack", "login")
    assert "def login" in shown
    assert "a1B2" not in shown
    assert b"a1b2a1b2" not in world.stored().lower()
    assert "a1B2" not in str(ask(world, everything))
    assert ask(world, answers.status)["commits"] == 2


def test_a_symbol_is_followed_from_javascript_into_typescript(world):
    body = "function total(a, b) { return a + b }"
    write(world.project, {"cart.js": body})
    was = anchors.fingerprint(world.project, "cart.js#total")
    write(world.project, {"cart.js": "", "sums.ts": body})
    assert anchors.judge(world.project, "cart.js#total", was, "") == AnchorState(
        now_at="sums.ts#total"
    )


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.py", "class A:\n    def f(self, x=[n for n in g()]):\n        return self.f()"),
        ("a.ts", "function f<T extends A>(x: T) { for (const y of x) { y.g(() => 1) } }"),
        ("a.go", "package a\nfunc (a A) F() { if b := a.G(); b != nil { b.H() } }"),
        ("a.rs", "impl<T: B> A<T> { fn f(&self) { assert!(self.g(|x| x)); } }"),
        ("A.java", "record A<T>(T x) { T f() { return x(); } }"),
    ],
)
def test_reading_a_file_leaves_nothing_for_the_garbage_collector(path, text):
    """The pool seldom collects, and one object in a cycle would keep a whole syntax tree."""
    jobs.parse(path, text.encode())  # This loads the language.
    gc.freeze()  # So that only what follows is looked at.
    try:
        assert jobs.parse(path, text.encode()).uses
        assert gc.collect() == 0
    finally:
        gc.unfreeze()
