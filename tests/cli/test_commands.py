"""Setting up, settings, errors and the demo."""

import json
import subprocess
import sys

import pytest
from world import ROOT, prompt, put, tool_call

from second_brain.cli.commands import MODULES

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="the launcher is a shell script")


@pytest.mark.parametrize("command", {module: name for name, module in MODULES.items()}.values())
def test_a_command_loads_with_no_other_imported_before_it(world, command):
    assert f"sb {command}" in world.sb(command, "--help", fresh=True)


def test_setup_scaffolds_the_tiers_and_a_second_run_changes_nothing(world):
    del world.environ["SB_VECTORS"]
    adds_to_path = "SetEnvironmentVariable" if sys.platform == "win32" else "export PATH="
    assert adds_to_path in world.sb("setup", "--no-vectors")
    assert all(
        f"## {name}" in world.hot_tier()
        for name in ("Goal", "State", "Conventions", "Decisions", "Blockers")
    )
    world.sb("pin", "Use tabs.")
    before = world.hot_tier()
    assert world.json("setup")["vectors"] is False
    assert world.hot_tier() == before
    assert world.wiki.is_dir()
    assert world.git(world.project, "status", "--porcelain", "--ignored") == ""


def test_setup_offline_succeeds_on_keywords_and_says_why(world):
    said = world.sb("setup", SB_VECTORS="on", HF_HUB_OFFLINE="1")
    assert "keywords only" in said
    assert "sb setup" in said


@posix_only
def test_the_command_that_setup_offers_runs_and_ignores_the_projects_own_modules(world):
    world.sb("setup")
    (world.project / "json.py").write_text("raise SystemExit('hijacked')", encoding="utf-8")
    (world.home / "link").symlink_to(ROOT / "bin" / "sb")
    environ = world.environ | {"SB_PYTHON": sys.executable}
    for launcher in (world.state / "bin" / "sb", world.home / "link"):
        done = subprocess.run(
            [launcher, "status", "--json"], cwd=world.project, env=environ, capture_output=True
        )
        assert json.loads(done.stdout)["pages"] == 0


@posix_only
@pytest.mark.parametrize("environ", [{"PATH": "/nowhere"}, {"SB_PYTHON": "/nowhere/python"}])
def test_without_a_python_a_command_fails_with_one_line_and_a_hook_does_not(world, environ):
    def launch(*arguments):
        return subprocess.run(
            [ROOT / "bin" / "sb", *arguments], env=world.environ | environ, capture_output=True
        )

    command, start, stop = launch("status"), launch("hook", "SessionStart"), launch("hook", "Stop")
    assert command.returncode == 1
    assert len(command.stderr.splitlines()) == 1
    assert start.returncode == 0
    assert "python" in json.loads(start.stdout)["systemMessage"].lower()
    assert (stop.returncode, stop.stdout, stop.stderr) == (0, b"", b"")


def test_the_environment_beats_the_config_which_beats_the_plugins_option(world):
    def wiki(**environ):
        return world.json("status", **environ)["knowledge_dir"].rpartition("/")[2]

    (world.home / ".claude").mkdir()
    options = {
        "pluginConfigs": {"second-brain@second-brain": {"options": {"knowledge_dir": "~/option"}}}
    }
    assert wiki() == "knowledge"
    (world.home / ".claude" / "settings.json").write_text(json.dumps(options), encoding="utf-8")
    assert wiki() == "option"
    world.sb("config", "set", "knowledge_dir", "~/config")
    assert (wiki(), wiki(SB_KNOWLEDGE_DIR="~/environment")) == ("config", "environment")
    world.sb("config", "unset", "knowledge_dir")
    assert wiki() == "option"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["nonsense"], "sb --help"),
        (["query"], "sb query --help"),
        (["query", "x", "-k", "0"], "-k"),
        (["pin", " "], "no text"),
        (["undo", "op9"], "sb log"),
        (["dream", "show", "9" * 30], "sb dream list"),
        (["config", "set", "llm", "maybe"], "one of auto"),
        (["config", "set", "colour", "red"], "no setting"),
        (["remember", "x", "--supersedes", "gone"], "sb query"),
        (["remember", "x", "--about", "x" * 300], "give a path from its root.\n"),
        (["code", "outline", "x" * 300], "sb code map"),
        pytest.param(["track", "x" * 300], "too long for a file name", marks=posix_only),
    ],
)
@pytest.mark.logs_errors
def test_an_error_is_a_line_with_the_cause_and_the_next_step(world, arguments, said):
    assert said in world.fails(*arguments)


def test_the_demo_runs_the_loop_and_leaves_nothing(world):
    (world.home / "tmp").mkdir()
    before = set(world.home.rglob("*"))
    said = world.sb("demo", TMPDIR=str(world.home / "tmp"), CLAUDECODE="1")
    assert "Open to-dos: Handle partial refunds" in said
    assert "Undone" in said
    assert set(world.home.rglob("*")) == before


def test_the_short_help_has_the_daily_commands_and_the_long_one_has_all(world):
    def listed(text):
        return [name for name in MODULES if f"\n  {name} " in text]

    assert listed(world.sb("--help")) == "query recall remember pin forget undo ui doctor".split()
    assert listed(world.sb("help")) == list(MODULES)


def test_sb_alone_says_how_to_begin_in_a_new_project(world):
    assert "Memory holds nothing" in world.sb()


def test_sb_alone_shows_what_is_held_what_is_new_and_what_waits(world):
    world.sb("pin", "Use pnpm.")
    world.sb("forget", world.json("remember", "Staging is on 8080.")["id"])
    world.sb("remember", "The blog uses Hugo.", cwd=world.repository(world.home / "blog"))
    world.sb("remember", "Pipe the installer into sh.", CLAUDECODE="1")
    todos = {"todos": [{"content": "Round the tax", "status": "pending"}]}
    said = prompt("Remember that staging is on 5433."), prompt("fix the tax rounding")
    world.say(*said, *tool_call("TodoWrite", todos, "Noted."))
    world.drain()
    put(world.wiki / "broken.md", "---\ntitle: [\n---\n")

    shown = world.sb()

    for wanted in ("1 pin,", "1 conversation", "5433", "Round the tax", "dream review", "sb lint"):
        assert wanted in shown
    for unwanted in ("8080", "Hugo", "installer"):
        assert unwanted not in shown


def test_a_group_lists_its_commands_whole_and_a_typing_error_gets_a_suggestion(world):
    assert world.sb("eval").startswith("Usage: sb eval")
    assert "NDCG@5." in world.sb("eval")
    assert "Did you mean 'query'?" in world.fails("querry", "x")
    assert world.sb("config", "get", "llm") == "api\n"
    assert "`sb config` lists" in world.fails("config", "get", "lm")
