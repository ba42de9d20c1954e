"""The docs, the manifests and the skills keep up with the code."""

import json
import re

import anyio
import click
from world import ROOT

from mcp_server.server import build
from scripts import reference
from second_brain import __version__
from second_brain.cli.main import sb
from second_brain.hooks.events import HANDLERS

PROSE = [
    *ROOT.glob("*.md"),
    *ROOT.glob("docs/*.md"),
    *ROOT.glob("skills/*/*.md"),
    *ROOT.glob("agents/*.md"),
]


def read(path):
    return (ROOT / path).read_text(encoding="utf-8")


def test_the_reference_is_current():
    assert read(reference.PATH) == reference.render(), "run: python -m scripts.reference"


def test_every_command_has_help_with_an_example():
    for context in reference.commands(sb, click.Context(sb, info_name="sb")):
        assert f"Example: {context.command_path}" in context.command.help


def test_docs_and_skills_name_only_commands_tools_and_files_that_exist():
    commands = set(sb.list_commands(None)) | {"mcp"}
    tools = {tool.name for tool in anyio.run(build().list_tools)} | {
        "knowledge_dir",
        "dream_banner",
    }
    for path in PROSE:
        text = read(path)
        assert set(re.findall(r"`sb ([a-z]+)", text)) <= commands, path
        assert (
            set(re.findall(r"(?:`|kb__)((?:knowledge|dream|pin_to|episodic)_[a-z]+)\b", text))
            <= tools
        ), path
        for link in re.findall(r"\]\(([\w./-]+\.md)", text):
            assert (path.parent / link).exists(), (path, link)


def test_every_promise_names_tests_that_exist():
    suite = "".join(map(read, ROOT.glob("tests/**/test_*.py")))
    promises = read("CONSTITUTION.md").split("\n## ")[1:]
    assert len(promises) == 7
    for promise in promises:
        named = re.findall(r"`(test_\w+)`", promise)
        assert named and [name for name in named if f"def {name}(" not in suite] == []


def test_the_plugin_has_the_packages_version_and_a_hook_for_every_handler():
    assert json.loads(read(".claude-plugin/plugin.json"))["version"] == __version__
    assert set(json.loads(read("hooks/hooks.json"))["hooks"]) == set(HANDLERS)
