"""`sb connect` changes only our own entries in a person's files, and only with their yes."""

import io
import json
import os
import subprocess
import sys
import tomllib

import pytest
from world import SB, put

from mcp_server import standby
from second_brain import clients, install, processes
from second_brain.errors import UserError
from second_brain.guards import confirm
from second_brain.health import config_edits, connect
from second_brain.settings import Settings

POSIX = pytest.mark.skipif(sys.platform == "win32", reason="it needs a POSIX shell or terminal")
THEIRS = '{"hooks": [{"type": "command", "command": "lint // all"}]}'
JSON_FILES = [
    '{\n  // Mine\n  "theme": "dark" // Last\n}\n',
    '\ufeff{\r\n\t"hooks": {\r\n\t\t"BeforeTool": [' + THEIRS + "],\r\n\t}, /* é */\r\n}",
    '{"mcpServers": {"other": {"command": "x", "env": {"KEY": "hunter2"}}}}',
    "{ /* Nothing yet */ }",
    "{\n  // Nothing yet\n}\n",
    "",
    "\ufeff{}\n",
    '{\n  "hooks": {"BeforeTool": []},\n  "key": "hunter2",\n  "mcpServers": {\n  }\n}',
]
TOML_FILES = [
    "",
    'model = "x"',
    '# Mine\nmodel = "x" # Last\n',
    '\ufeff[mcp_servers.other]\r\ncommand = "x"\r\n\r\n# The end\r\n',
]


def change(world, name, **options):
    edits = connect.plan(Settings(world.environ), clients.load(name), **options)
    connect.apply(edits)
    return edits


def check(world, name):
    return next(each for each in world.json("doctor")["checks"] if each["name"] == name)


@pytest.mark.parametrize(
    ("name", "file", "text"),
    [("gemini", ".gemini/settings.json", text) for text in JSON_FILES]
    + [("codex", ".codex/config.toml", text) for text in TOML_FILES]
    + [("cursor", ".cursor/mcp.json", '{"mcpServers": {}}')],
)
def test_connecting_can_be_repeated_and_removing_restores_the_bytes(world, name, file, text):
    path = put(world.home / file, text)

    edits = change(world, name)

    connected = path.read_bytes().decode()
    parse = tomllib.loads if name == "codex" else lambda t: config_edits.parse_json(t).value
    assert "sb-mcp" in str(parse(connected.removeprefix("\ufeff")))
    assert ("\r\n" in text) == ("\n" not in connected.replace("\r\n", ""))
    assert change(world, name) == []
    assert edits
    assert not any(b"hunter2" in each.read_bytes() for each in world.state.glob("connected/*"))
    change(world, name, remove=True)
    assert path.read_bytes().decode() == text
    assert list(world.state.glob("connected/*")) == []


def test_a_file_that_was_empty_keeps_what_is_added_to_it_later(world):
    path = put(world.home / ".codex" / "config.toml", "")
    change(world, "codex")
    put(path, 'model = "x"\n' + path.read_text(encoding="utf-8"))

    change(world, "codex", remove=True)

    assert path.read_text(encoding="utf-8") == 'model = "x"\n'


@POSIX
@pytest.mark.parametrize("locked", ["dotfiles", "dotfiles/codex.toml"])
def test_no_file_is_changed_if_one_is_read_only(world, locked):
    real = put(world.home / "dotfiles" / "codex.toml", 'model = "x"\n')
    (link := world.home / ".codex" / "config.toml").parent.mkdir()
    link.symlink_to(real)
    (world.home / locked).chmod(0o555)

    with pytest.raises(UserError, match=f"{locked} is read-only"):
        change(world, "codex")

    (world.home / locked).chmod(0o755)
    assert (list(link.parent.iterdir()), real.read_bytes()) == ([link], b'model = "x"\n')


@pytest.mark.parametrize("name", clients.NAMES)
def test_files_that_held_nothing_else_are_removed_again(world, name):
    files = [edit.file for edit in change(world, name)]

    assert [each.name for each in connect.connected(Settings(world.environ))] == [name]
    assert change(world, name) == []
    change(world, name, remove=True)
    assert not any(map(os.path.exists, files))


def test_what_the_person_or_the_client_adds_afterwards_is_kept(world):
    change(world, "codex")
    hooks, config = (world.home / ".codex" / name for name in ("hooks.json", "config.toml"))
    data, mine = json.loads(hooks.read_bytes()), {"type": "command", "command": "lint"}
    data["hooks"]["Stop"][0]["hooks"].append(mine)
    data["hooks"]["PreToolUse"][0]["matcher"] = "Bash"
    put(hooks, json.dumps(data))
    later = "\n[mcp_servers.second-brain.tools.x]\nok = true\n\n# Mine\n[tui]\nx = [\n[1]\n]\n"
    put(config, config.read_text(encoding="utf-8") + later)

    change(world, "codex", remove=True)

    assert json.loads(hooks.read_bytes()) == {"hooks": {"Stop": [{"hooks": [mine]}]}}
    assert config.read_text(encoding="utf-8").strip() == "# Mine\n[tui]\nx = [\n[1]\n]"


def test_a_server_that_the_person_set_up_is_left_alone(world):
    text = '[mcp_servers.second-brain]\ncommand = "/mine/sb-mcp"\n'
    path = put(world.home / ".codex" / "config.toml", text)

    for remove in (False, True):
        change(world, "codex", remove=remove)
        assert path.read_text(encoding="utf-8") == text


def test_a_moved_home_replaces_the_old_entries(world):
    change(world, "gemini")
    world.environ["SB_HOME"] = str(world.home / "moved")

    (edit,) = change(world, "gemini")

    assert ".second-brain" not in edit.after
    assert edit.after.count("hook BeforeTool") == 1


@POSIX
def test_a_linked_file_stays_a_link_and_a_hook_runs_from_any_path(world):
    world.environ["SB_PYTHON"] = sys.executable
    real = put(world.home / "dotfiles" / "gemini.json", "{}")
    (link := world.home / ".gemini" / "settings.json").parent.mkdir()
    link.symlink_to(real)
    world.sb("pin", "Always use tabs.")
    world.sb("connect", "gemini", "--yes")
    command = json.loads(real.read_bytes())["hooks"]["SessionStart"][0]["hooks"][0]["command"]

    def run():
        sent = json.dumps(world.payload()).encode()
        return subprocess.run(
            command, shell=True, env=world.environ, input=sent, capture_output=True
        )

    assert b"Always use tabs." in run().stdout
    (world.state / "bin" / "sb").unlink()
    assert run().returncode == 0
    assert "is missing; run `sb connect gemini` again" in check(world, "gemini")["detail"]
    world.sb("connect", "gemini", "--remove", "--yes")
    assert (link.is_symlink(), real.read_bytes()) == (True, b"{}")


@pytest.mark.parametrize(
    ("file", "data", "cause"),
    [
        ("hooks.json", b'{\n"hooks": {', "line 2 is not valid JSON"),
        ("hooks.json", b'{"hooks": []}', "`hooks` is not of the usual kind"),
        ("hooks.json", "{}".encode("utf-16"), "not saved as UTF-8"),
        ("config.toml", b"model = ", "Invalid value"),
        ("config.toml", b"mcp_servers = {}", "[mcp_servers.NAME]"),
    ],
)
def test_a_file_that_cannot_be_changed_is_named_and_none_is_changed(world, file, data, cause):
    path = put(world.home / ".codex" / file, "")
    path.write_bytes(data)

    error = world.fails("connect", "codex", "--yes")

    assert f"{path} was left as it is" in error
    assert cause in error
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], data)


def test_nothing_changes_without_a_yes_and_yes_allows_no_model(world):
    shown = world.sb("connect", "codex", "--dry-run")
    assert "+[mcp_servers.second-brain]" in shown
    assert "your own Anthropic access" in shown
    assert "add --yes" in world.run("connect", "codex", "--model").stderr
    assert "confirmation" in world.fails("connect", "codex", "--yes", "--model", CLAUDECODE="1")
    assert confirm.requests("Bash", {"command": "sb connect codex --yes"}, "call")
    assert not (world.home / ".codex").exists()

    assert world.json("connect", "codex", "--yes")["model"] is False
    assert world.json("connect", "codex", "--model")["model"] is True
    assert world.json("connect", "codex", "--yes")["model"] is True
    assert world.json("connect", "gemini", "--yes")["model"] is False
    world.sb("connect", "codex", "--remove", "--yes")
    assert Settings(world.environ).model_reads == ""


@POSIX
def test_in_a_terminal_the_model_is_a_question_of_its_own(world):
    ours, theirs = os.openpty()
    os.write(ours, b"y\ny\n")
    command = [*SB, "connect", "codex"]
    done = subprocess.run(
        command, stdin=theirs, env=world.environ, capture_output=True, timeout=120
    )
    os.close(ours)
    os.close(theirs)

    assert b"Make this change?" in done.stdout
    assert b"Send your Codex conversations to Anthropic?" in done.stdout
    assert Settings(world.environ).model_reads == "codex"


def test_doctor_reports_each_client_and_uninstall_disconnects_those_of_its_own_home(world):
    for name in ("codex", "opencode"):
        world.sb("connect", name, "--yes")
    assert "not trusted yet" in check(world, "codex")["detail"]
    assert check(world, "opencode")["detail"] == "connected; no model reads its conversations"

    assert world.json("uninstall", SB_HOME=str(world.home / "other"))["disconnected"] == []
    assert len(world.json("uninstall")["disconnected"]) == 4
    assert connect.connected(Settings(world.environ)) == []


def test_uninstall_goes_past_settings_that_it_cannot_change_and_takes_back_the_yes(world):
    for name in ("codex", "gemini", "cursor"):
        world.sb("connect", name, "--yes", "--model")
    broken, locked = world.home / ".codex/hooks.json", world.home / ".gemini/settings.json"
    broken.write_bytes(broken.read_bytes()[:-9])
    locked.chmod(0o444)
    before = [path.read_bytes() for path in (broken, locked)]
    planned = world.json("uninstall", "--dry-run")
    assert list(planned["left"]) == [broken.as_posix(), locked.as_posix()]

    done = world.run("uninstall")

    assert done.returncode == 1
    assert f"{broken}: line " in done.stderr
    assert f"{locked}: it is read-only" in done.stderr
    assert [path.read_bytes() for path in (broken, locked)] == before
    for gone in (".codex/config.toml", ".cursor/hooks.json", ".second-brain/bin"):
        assert not (world.home / gone).exists()
    assert Settings(world.environ).model_reads == ""
    locked.chmod(0o644)


@pytest.mark.parametrize("has_failed", [False, True])
def test_another_client_waits_for_an_installation_unless_the_last_failed(monkeypatch, has_failed):
    request, delays = b'{"id": 1, "method": "initialize"}\n', []
    monkeypatch.delenv("CLAUDE_PLUGIN_ROOT", raising=False)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(request), encoding="utf-8"))
    monkeypatch.setattr(install, "has", lambda stage: bool(delays))
    monkeypatch.setattr(install, "has_failed", lambda: has_failed)
    monkeypatch.setattr(install, "REMOVED", "no such file")
    monkeypatch.setattr(processes, "detach", lambda *words: None)
    monkeypatch.setattr(standby.Standby, "_start", lambda self, delay: delays.append(delay))
    waiting = standby.Standby()

    waiting.await_packages()

    assert delays == [0 if has_failed else standby.OTHERS_GRACE_SECONDS]
    assert waiting.hand_over()().strip() == request.strip()
