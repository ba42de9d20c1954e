"""Print the distinct shell commands of some repositories, as JSON lines.

    python benchmarks/harmless.py REPOSITORY... > harmless.jsonl

The commands come from GitHub Actions steps, Makefile recipes, package.json scripts and Markdown
code blocks. They are text for measuring a guard's false alarms: nothing is run, and nothing is
left out for looking dangerous.
"""

import argparse
import json
import os
import re
import sys
import textwrap
from collections.abc import Callable, Iterator
from pathlib import Path

import yaml

SKIPPED_FOLDERS = {".git", ".venv", "node_modules"}
SHELLS = {"sh", "bash", "shell", "zsh"}
TRANSCRIPTS = {"console", "shell-session"}
EXPRESSION = re.compile(r"\$\{\{.*?\}\}", re.DOTALL)
ASSIGNMENT = re.compile(r"(?:(?:export|override) +)?(\w+)\s*(:{0,2}|[?+])=\s*(.*)")
VARIABLE = re.compile(r"\$\((\w+)\)|\$\{(\w+)\}")
FENCE = re.compile(r"\s*(`{3,}|~{3,})\s*([\w-]*)(.*)")
HEREDOC = re.compile(r"(?<!<)<<-?\s*['\"]?([A-Za-z_]\w*)")
QUOTING = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|(?<!\S)#[^\n]*""", re.DOTALL)


def run_steps(node: object) -> Iterator[str]:
    if isinstance(node, dict):
        steps = node.get("steps")
        for step in steps if isinstance(steps, list) else []:
            if isinstance(step, dict) and isinstance(step.get("run"), str):
                shell = str(step.get("shell", "bash"))
                if not shell.startswith(("pwsh", "powershell", "cmd", "python", "node")):
                    yield EXPRESSION.sub("value", step["run"])
        for child in node.values():
            yield from run_steps(child)


def actions(text: str) -> Iterator[str]:
    """Each `run:` step whole, unless the step names an interpreter that is no POSIX shell."""
    return run_steps(yaml.safe_load(text))


def makefile(text: str) -> Iterator[str]:
    lines = re.sub(r"[ \t]*\\\n[ \t]*", " ", text).replace("$$", "\0").splitlines()
    variables = {"MAKE": "make", "RM": "rm -f", "CC": "cc", "CURDIR": "."}
    for line in lines:
        if match := ASSIGNMENT.match(line):
            name, operator, value = match.groups()
            value = value.partition("#")[0].strip()
            if operator == "+":
                value = f"{variables.get(name, '')} {value}".strip()
            if operator != "?" or name not in variables:
                variables[name] = value
    for line in lines:
        if line.startswith("\t"):
            for _ in range(5):  # Variables may name variables, or themselves.
                line = VARIABLE.sub(lambda m: variables.get(m[1] or m[2], m[0]), line)
            line = line.lstrip("@-+ \t")
            if "$" not in line and not line.startswith("#"):
                yield line.replace("\0", "$")


def package(text: str) -> Iterator[str]:
    manifest = json.loads(text)
    scripts = manifest.get("scripts") if isinstance(manifest, dict) else None
    if isinstance(scripts, dict):
        yield from (script for script in scripts.values() if isinstance(script, str))


def unfinished(command: str) -> bool:
    """Whether the next line belongs to this command."""
    bare = QUOTING.sub("", command)
    if heredoc := HEREDOC.search(command):
        return heredoc[1] not in (line.strip() for line in command.splitlines()[1:])
    return bare.rstrip().endswith(("\\", "|", "&&")) or "'" in bare or '"' in bare


def block(body: list[str], transcript: bool) -> Iterator[str]:
    """A block's logical lines. Where there are prompts, a line without one is output."""
    lines = textwrap.dedent("\n".join(body)).splitlines()
    prompted = transcript or any(line.lstrip().startswith("$ ") for line in lines)
    rest = iter(lines)
    for line in rest:
        command = line.strip()
        if prompted and not command.startswith("$ "):
            continue
        command = command.removeprefix("$ ").lstrip()
        if command.startswith("#"):
            continue
        while unfinished(command) and (more := next(rest, None)) is not None:
            command += "\n" + (more.removeprefix("> ") if prompted else more)
        yield command


def markdown(text: str) -> Iterator[str]:
    fence = language = ""
    body: list[str] = []
    for line in text.splitlines():
        match = FENCE.match(line)
        if not fence:
            if match and "`" not in match[3]:
                fence, language, body = match[1], match[2].lower(), []
        elif match and match[1].startswith(fence) and not match[2]:
            if language in SHELLS | TRANSCRIPTS:
                yield from block(body, language in TRANSCRIPTS)
            fence = ""
        else:
            body.append(line)


def reader(path: Path) -> Callable[[str], Iterator[str]] | None:
    if path.suffix in {".yml", ".yaml"} and (".github" in path.parts or path.stem == "action"):
        return actions
    if path.name in {"Makefile", "makefile", "GNUmakefile"} or path.suffix == ".mk":
        return makefile
    if path.name == "package.json":
        return package
    return markdown if path.suffix.lower() in {".md", ".mdx", ".markdown"} else None


def commands(repository: Path) -> Iterator[tuple[str, str]]:
    """Each command with its source, in a stable order."""
    for folder, folders, names in os.walk(repository):
        folders[:] = sorted(set(folders) - SKIPPED_FOLDERS)
        for name in sorted(names):
            path = Path(folder, name)
            source = path.relative_to(repository.parent)
            if (read := reader(source)) is None or path.is_symlink():
                continue
            try:
                found = list(read(path.read_text(encoding="utf-8")))
            except (OSError, ValueError, yaml.YAMLError) as error:
                print(f"skipped {source}: {type(error).__name__}", file=sys.stderr)
                continue
            for command in found:
                yield source.as_posix(), command.strip()


def main() -> None:
    parser = argparse.ArgumentParser(description="Print repositories' distinct shell commands.")
    parser.add_argument("repositories", nargs="+", type=Path)
    seen = {""}
    for repository in parser.parse_args().repositories:
        if not repository.is_dir():
            parser.error(f"{repository} is not a folder")
        for source, command in commands(repository.resolve()):
            if command not in seen:
                seen.add(command)
                print(json.dumps({"source": source, "command": command}))


if __name__ == "__main__":
    main()
