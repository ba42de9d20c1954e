"""Commands that a project has named: scripts in `package.json`, Make targets and just recipes."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from functools import partial
from typing import Any, NamedTuple

from second_brain.claims import Repository
from second_brain.code.claims import formats
from second_brain.code.claims.formats import manifests, table
from second_brain.code.claims.runbook.candidates import (
    CONVENTION,
    SCRIPT,
    TARGET,
    Candidate,
    named_task,
    nearest,
)

JAVASCRIPT = (".js", ".jsx", ".mjs", ".ts", ".tsx", ".vue", ".svelte")
LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "pnpm-workspace.yaml": "pnpm",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "yarn.lock": "yarn",
    "package-lock.json": "npm",
}
CALLS = re.compile(
    r"\b(?:npm|pnpm|yarn|bun|run-[sp]|npm-run-all|concurrently|turbo|lerna|nx|make|just|MAKE)\b"
    r"([^\n;&|]*)"
)
RUNS_SCRIPTS = re.compile(r"\b(?:npm|pnpm|yarn|bun|turbo|lerna|nx)\b")
ELSEWHERE = re.compile(
    r"(?<![\w-])(?:cd|turbo|lerna|nx|workspaces?|-[rwCF]|-?-ws"
    r"|--(?:filter|workspaces?|recursive|prefix|cwd|dir))(?![\w-])"
)
VARIABLE = re.compile(r"(?m)^(?:export +|override +)?([\w.-]+)[ \t]*(?::{1,2}|[?+!])?=[ \t]*(.*)")
USE = re.compile(r"\$[({](?:call +)?([\w.-]+)(?:[)}]|,)|\{\{ *([\w-]+) *\}\}")
RULE = re.compile(r"@?([^\s:=#][^:=#]*)::?(?!:?=)(.*)")
RECIPE = re.compile(r"@?([\w-]+)((?: +[^\s:=]+(?:=(?:'[^']*'|\"[^\"]*\"|[^\s:]+))?)*) *:(?!=)(.*)")
# Variables may name each other in a circle, or grow without end.
MAX_EXPANSIONS, MAX_VALUE_CHARS, MAX_BODY_CHARS = 4, 2000, 100_000


class Rule(NamedTuple):
    line: int
    needs: list[str]
    steps: list[str]
    takes_arguments: bool = False


def commands(repository: Repository) -> Iterator[Candidate]:
    paths = set(repository.paths)
    packages = {
        path: formats.json(repository, path) for path in manifests(repository, "package.json")
    }
    found = [
        each._replace(suffixes=JAVASCRIPT)
        for path, manifest in packages.items()
        for each in _package(repository, paths, path, manifest)
    ]
    for path in manifests(repository, "Makefile", "makefile", "GNUmakefile"):
        found += _targets(repository, path, "make")
    for path in manifests(repository, "justfile", "Justfile", ".justfile"):
        found += _targets(repository, path, "just")
    for each in found:
        yield each._replace(body="\n".join([each.body, *_called_elsewhere(each, packages)]))


def _called_elsewhere(task: Candidate, packages: dict[str, dict[str, Any]]) -> Iterator[str]:
    """Yield the other manifests' scripts that a task calls. One may be a server, or deploy."""
    for line in filter(RUNS_SCRIPTS.search, task.body.splitlines()):
        others = {path: each for path, each in packages.items() if path != task.path}
        words = {posixpath.basename(word.rstrip("/")) for word in re.findall(r"[\w./-]+", line)}
        meant = [
            path
            for path, manifest in others.items()
            if {posixpath.basename(posixpath.dirname(path)), _short_name(manifest)} & words - {""}
        ]
        if not ELSEWHERE.search(line):
            meant = [path for path in others if posixpath.dirname(path) == task.where]
        elif not meant or "..." in line:
            meant = [path for path in others if path.startswith(posixpath.join(task.where, ""))]
        for scripts in (_scripts(others[path]) for path in meant):
            yield from (_body(scripts, name) for name in _called(line, scripts))


def _short_name(manifest: dict[str, Any]) -> str:
    return str(manifest.get("name", "")).rpartition("/")[2]


def _scripts(manifest: dict[str, Any]) -> dict[str, str]:
    return {k: v for k, v in table(manifest, "scripts").items() if isinstance(v, str)}


def _body(scripts: dict[str, str], name: str) -> str:
    def after(each: str) -> list[str]:
        around = [n for n in (f"pre{each}", f"post{each}") if n in scripts]
        return around + _called(scripts.get(each, ""), scripts)

    return "\n".join(scripts[each] for each in _reached(name, after) if each in scripts)


def _package(
    repository: Repository, paths: set[str], path: str, manifest: dict[str, Any]
) -> Iterator[Candidate]:
    if not manifest:
        return
    text, folder = repository.read(path), posixpath.dirname(path)
    lock = nearest(paths, folder, *LOCKS)
    tool = str(manifest.get("packageManager")).partition("@")[0]
    tool = tool if tool in LOCKS.values() else LOCKS.get(posixpath.basename(lock), "npm")
    has_needs = any(key in manifest for key in ("dependencies", "devDependencies", "workspaces"))
    scripts = _scripts(manifest)
    body = partial(_body, scripts)
    # A workspace is installed once, where its lock file is.
    if (posixpath.dirname(lock) == folder) if lock else has_needs:
        on_install = "\n".join(filter(None, map(body, ("install", "prepare"))))
        yield Candidate(f"{tool} install", "install", path, 1, CONVENTION, on_install)
    for name, script in scripts.items():
        if name != "install" and script.strip() and "no test specified" not in script:
            runner = "npm" if tool == "npm" and name in ("test", "start") else f"{tool} run"
            line = formats.line_of(text, '"scripts"', f'"{name}"')
            yield from named_task(runner, name, body(name), path, line, SCRIPT)


def _called(body: str, names: Iterable[str]) -> list[str]:
    words = {
        w for rest in CALLS.findall(body) for w in re.findall(r"\w[\w:.*-]*", rest.lstrip(":"))
    }
    words |= {word.partition(":")[2] for word in words if word.startswith("npm:")}
    globs = [word for word in words if "*" in word]
    return [name for name in names if name in words or any(fnmatchcase(name, g) for g in globs)]


def _reached(start: str, after: Callable[[str], list[str]]) -> list[str]:
    found = [start]
    for name in found:
        found += [each for each in dict.fromkeys(after(name)) if each not in found]
    return found


def _targets(repository: Repository, path: str, tool: str) -> Iterator[Candidate]:
    text = repository.read(path)
    variables: dict[str, str] = {}
    for name, value in VARIABLE.findall(text.replace("\\\n", " ")):
        variables[name] = f"{variables.get(name, '')} {value}".strip()
    variables |= dict(re.findall(r"(?ms)^define +([\w.-]+)[^\n]*\n(.*?)^endef", text))
    rules = _rules(repository, path, text, tool)

    def steps(name: str) -> str:
        return _expanded("\n".join(rules[name].steps), variables)

    def after(name: str) -> list[str]:
        needs = re.findall(r"[^\s()]+", _expanded(" ".join(rules[name].needs), variables))
        return [each for each in needs if each in rules] + _called(steps(name), rules)

    for name, rule in rules.items():
        if not rule.takes_arguments and named_task(tool, name, "", path, rule.line, TARGET):
            body = "\n".join(filter(None, map(steps, _reached(name, after))))
            yield from named_task(tool, name, body or " ".join(rule.needs), path, rule.line, TARGET)


def _rules(repository: Repository, path: str, text: str, tool: str) -> dict[str, Rule]:
    rules: dict[str, Rule] = {}
    current: list[Rule] = []
    needs_tabs = tool == "make" and ".RECIPEPREFIX" not in text
    for number, line in _lines(text):
        is_spaced = line[0] == " " and not (needs_tabs and re.match(r"[^\"']*[:=]|\s*\$", line))
        if line[0] != "\t" and not is_spaced:
            heads = _heads(line.strip(), number, tool, rules)
            current = [rules.setdefault(name, rule) for name, rule in heads]
            continue
        if is_spaced and needs_tabs and current and not current[0].steps:
            repository.problem(path, number, "a recipe's line must start with a tab")
        for rule in current:
            rule.steps.append(line.strip().lstrip("@+-"))
    return rules


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield numbered lines, with continued ones joined, and without comments and conditionals."""
    number = 1
    for line in re.split(r"(?<!\\)\n", text):
        if line.strip() and not re.match(r" *(?:#|(?:ifn?eq|ifn?def|else|endif)\b)", line):
            yield number, re.sub(r"\\\n\s*", "", line) or " "
        number += line.count("\n") + 1


def _heads(line: str, number: int, tool: str, rules: dict[str, Rule]) -> Iterator[tuple[str, Rule]]:
    """Yield the rules that a line starts. In Make, several lines may add to one rule."""
    if tool == "just":
        if head := RECIPE.fullmatch(line.partition(" #")[0]):
            is_required = re.search(r" [^*\s=]+(?!\S)", re.sub(r"=(['\"]).*?\1", "=x", head[2]))
            yield head[1], Rule(number, head[3].split(), [], bool(is_required))
    elif head := RULE.fullmatch(line.partition("#")[0]):
        needs, _, step = head[2].partition(";")
        for name in head[1].split():
            rule = rules.get(name) or Rule(number, [], [])
            rule.needs.extend(needs.split())
            rule.steps.extend(filter(None, [step.strip()]))
            yield name, rule


def _expanded(text: str, variables: dict[str, str]) -> str:
    for _ in range(MAX_EXPANSIONS):
        if len(text) < MAX_BODY_CHARS:
            text = USE.sub(
                lambda use: variables.get(use[1] or use[2], use[0])[:MAX_VALUE_CHARS], text
            )
    return text
