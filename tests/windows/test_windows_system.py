"""The batch files, and what Windows does differently with programs, links and processes."""

import _winapi
import json
import os
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import pytest
from world import ROOT, SB, context_of, put, wait_for

from second_brain import files, git, locks, running, windows
from second_brain.health import shims
from second_brain.llm import route
from second_brain.store.markdown import wiki
from second_brain.team.worktrees import Repo

LAUNCH = ROOT / "hooks" / "launch.cmd"
RULE = "Use pnpm, never npm."
WHEELS, POWERSHELL = os.environ.get("SB_TEST_WHEELS"), shutil.which("pwsh")


def batch(world, path, *arguments, given=b"", flags=0, **environ):
    line = f'"{os.environ["COMSPEC"]}" /d /s /c ""{path}" {subprocess.list2cmdline(arguments)}"'
    options = {"cwd": world.project, "env": world.environ | environ, "timeout": 120}
    return subprocess.run(line, input=given, capture_output=True, creationflags=flags, **options)


def start_session(world, **environ):
    payload = json.dumps(world.payload(os.urandom(4).hex(), source="startup")).encode()
    done = batch(world, LAUNCH, "hook", "SessionStart", given=payload, **environ)
    assert (done.returncode, done.stderr) == (0, b"")
    return json.loads(done.stdout)


def own_python(folder):
    """This Python once more, in `folder`. It has only the standard library."""
    base, skipped = Path(sys.base_prefix), shutil.ignore_patterns("site-packages", "test", "*.pdb")
    for part in ("Lib", "DLLs"):
        shutil.copytree(base / part, folder / part, ignore=skipped)
    for path in [base / "python.exe", *base.glob("*.dll")]:
        shutil.copy(path, folder)
    for path in base.glob("Library/bin/*.dll"):  # conda keeps SQLite there.
        shutil.copy(path, folder)
    return folder


def test_a_python_under_any_name_is_found_and_is_remembered(world):
    world.sb("pin", RULE)
    for name in ("python.cmd", "py.cmd", "python3.cmd"):
        put(world.project / name, "@echo planted>planted\r\n")
    profile = world.home / "Иван 山田 & co"
    python = own_python(profile / "Python312")
    own = {"USERPROFILE": str(profile), "SB_HOME": str(world.state)}
    assert RULE in context_of(start_session(world, PATH=f"{python};{os.environ['PATH']}", **own))
    assert RULE in context_of(start_session(world, **own))
    # Outside the profile, such a path cannot be remembered.
    assert RULE in context_of(start_session(world, PATH=f"{python};{os.environ['PATH']}"))
    assert not (world.project / "planted").exists()


@pytest.mark.parametrize(
    ("environ", "advice"), [({}, "winget install"), ({"SB_PYTHON": "nowhere"}, "SB_PYTHON")]
)
def test_without_a_python_a_session_is_told_and_a_command_fails(world, environ, advice):
    assert advice in start_session(world, **environ)["systemMessage"]
    done = batch(world, LAUNCH, "hook", "PreToolUse", **environ)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    done = batch(world, LAUNCH, "status", **environ)
    assert done.returncode == 1
    assert advice.encode() in done.stderr


def test_without_a_python_the_server_answers_and_has_no_tools(world):
    calls = [{"name": "hook"}, {"name": "knowledge_search", "arguments": {"query": "山田"}}]
    sent = [{"method": "initialize", "id": 0}, {"method": "notifications/initialized"}]
    sent += [{"method": "tools/list", "id": "a"}, {"method": "other", "id": 1}]
    sent += [{"method": "tools/call", "id": 2, "params": call} for call in calls]
    given = "\n".join(["not JSON", *(json.dumps(each, ensure_ascii=False) for each in sent), ""])
    path = f"{world.environ['PATH']};{os.path.dirname(POWERSHELL or '')}"
    quiet = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
    console = subprocess.CREATE_NO_WINDOW  # Under Wine, PowerShell prints nothing without one.

    done = batch(world, LAUNCH, "mcp", given=given.encode(), flags=console, PATH=path, **quiet)

    assert done.returncode == 0, done.stderr
    started, listed, other, hook, tool = map(json.loads, done.stdout.splitlines())
    assert (started["id"], started["result"]["serverInfo"]["name"]) == (0, "second-brain")
    assert listed == {"jsonrpc": "2.0", "id": "a", "result": {"tools": []}}
    assert other["error"]["code"] == -32601
    assert hook["result"] == {"content": []}
    assert tool["result"]["isError"]
    assert "winget install" in tool["result"]["content"][0]["text"]


@pytest.mark.skipif(not WHEELS, reason="scripts/check-windows fetches the wheels")
def test_a_first_session_installs_all_that_search_by_meaning_needs(vector_world):
    world = vector_world
    plugin = world.home / "my plugin"
    for part in ("hooks", "second_brain", "requirements"):
        shutil.copytree(ROOT / part, plugin / part)
    del world.environ["SB_WORKER"]
    world.environ["PATH"] += f";{sys.base_prefix}"
    world.environ |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": WHEELS}
    # Windows allows a path 260 characters, and a test's home is deeper than a person's.
    with tempfile.TemporaryDirectory() as cache:
        world.environ["XDG_CACHE_HOME"] = cache
        sb = partial(batch, world, plugin / "hooks" / "launch.cmd")

        started = sb("hook", "SessionStart", given=json.dumps(world.payload()).encode())

        assert b"installing its dependencies" in started.stdout
        wait_for(lambda: list(Path(cache).glob("second-brain/environments/*/vectors")), 900)
        wait_for(lambda: not locks.is_held(world.state / "run" / "worker.lock"))
        world.environ["SB_WORKER"] = "off"
        assert sb("remember", "The automobile needs new tyres.").returncode == 0
        assert b"automobile" in sb("query", "car wheels").stdout
        assert sb("uninstall", "--yes").returncode == 0
        assert not os.listdir(cache)


@pytest.mark.parametrize("data", [b"new", None])
def test_a_write_waits_for_a_reader_to_let_go(tmp_path, monkeypatch, data):
    path = put(tmp_path / "USER.md", "old")
    with path.open("rb") as reader:
        monkeypatch.setattr(files.time, "sleep", lambda seconds: reader.close())
        files.replace(path, data)
        assert reader.closed
    assert files.read(path) == data


def test_a_date_that_stands_for_never_is_read(world):
    world.page("redis", "---\nvalid_from: 9999-12-31\n---\nThe shop uses Redis.")
    world.page("shop", "The shop.")
    world.sb("relate", "shop", "uses", "redis", "--from", "2020-01-01", "--until", "9999-12-31")
    assert "redis" in world.sb("neighbors", "shop")
    assert "Redis" in world.sb("query", "redis", "--history")


def test_a_read_only_file_is_left_with_no_draft_beside_it(tmp_path):
    path = put(tmp_path / "note.md", "old")
    path.chmod(0o444)
    with pytest.raises(PermissionError) as refused:
        files.replace(path, b"new")
    assert (refused.value.filename, os.listdir(tmp_path)) == (str(path), ["note.md"])
    path.chmod(0o644)


def test_the_shims_run_commands_and_the_server_and_are_uninstalled(world):
    plugin = world.home / ".claude" / "my plugin"
    for part in ("hooks", "mcp_server", "second_brain"):
        shutil.copytree(ROOT / part, plugin / part)
    world.environ["SB_PYTHON"] = sys.executable
    said = batch(world, plugin / "hooks" / "launch.cmd", "setup")
    assert b"SetEnvironmentVariable" in said.stdout, said.stderr
    sb, server = (world.state / "bin" / name for name in ("sb.cmd", "sb-mcp.cmd"))
    assert sb.read_bytes().isascii()
    text = "Tom & Jerry's café uses <b> tags (really!)."
    assert batch(world, sb, "remember", text).returncode == 0
    assert text.encode() in b"".join(world.pages().values())
    assert batch(world, sb, "undo").returncode == 0
    assert not world.json("query", "Jerry")["hits"]
    assert batch(world, sb, "no-such-command").returncode == 2
    assert b"Usage: sb-mcp" in batch(world, server, "--help").stdout
    done = batch(world, sb, "uninstall", "--yes")
    assert (done.returncode, done.stderr) == (0, b"")
    assert not any((world.state / "bin" / name).exists() for name in shims.NAMES)


def test_a_guard_reads_a_path_as_git_bash_writes_it(world):
    def decision(path):
        drive, rest = path.as_posix().split(":")
        given = {"command": f'rm -rf "/{drive.lower()}{rest}"'}
        reply = world.hook("PreToolUse", tool_name="Bash", tool_input=given)
        return reply.get("hookSpecificOutput", {}).get("permissionDecision")

    assert decision(world.project) == decision(world.home) == "deny"
    assert decision(world.project / "old") is None


def test_no_program_is_taken_from_the_projects_folder(world, monkeypatch):
    for name in ("git.exe", "claude.exe"):
        shutil.copy(os.environ["COMSPEC"], world.project / name)
    monkeypatch.chdir(world.project)
    monkeypatch.setenv("PATH", f".;;{world.environ['PATH']}")
    assert git.ask(world.project, "--version").startswith("git version")
    assert route.program(os.environ) is None


def test_the_program_behind_npms_batch_file_is_run_directly(world):
    shim = put(world.home / "npm" / "claude.cmd", "")
    put(shim.with_suffix(""), "#!/bin/sh\n")
    assert route.program({"PATH": str(shim.parent)}) == str(shim)
    real = put(shim.parent / "node_modules/@anthropic-ai/claude-code/bin/claude.exe", "")
    assert route.program({"PATH": str(shim.parent)}) == str(real)


def test_a_worktree_has_its_packages_without_developer_mode_and_leaves_them_whole(
    world, monkeypatch
):
    def refuse(*_, **__):
        raise OSError(22, "A required privilege is not held by the client", None, 1314)

    monkeypatch.setattr(Path, "symlink_to", refuse)
    names = ("node_modules/a/i.js", "node_modules/@b/c/i.js", "node_modules/.lock", "vendor/d.go")
    for name in names:
        put(world.project / name, name)
    put(world.project / ".gitignore", "node_modules\nvendor\n")
    repo, tree = Repo.at(world.project, world.environ), world.home / "tree"
    repo.check_out(repo.snapshot(), tree)
    for _ in range(2):
        repo.link_dependencies(tree)
        assert all((tree / name).read_bytes() == name.encode() for name in names)
    repo.remove(tree)
    assert not tree.exists()
    assert all((world.project / name).is_file() for name in names)


def test_a_junction_is_followed_once_and_is_removed_without_what_it_leads_to(world):
    kept, junction = put(world.home / "packages" / "a", ""), world.project / "deep" / "link"
    junction.parent.mkdir()
    try:
        _winapi.CreateJunction(str(kept.parent), str(junction))
    except OSError:
        pytest.skip("this drive has no junctions, as under Wine")
    _winapi.CreateJunction(str(kept.parent), str(kept.parent / "loop"))
    assert list(wiki.scan(kept.parent, ("a",))) == ["a"]
    windows.remove_junctions(world.project)
    assert kept.exists()
    assert not os.path.lexists(junction)


def test_what_a_command_leaves_running_ends_with_it(world):
    lock = world.home / "held.lock"
    hold = f"import sys; sys.path.insert(0, {str(ROOT)!a}); from second_brain import locks"
    hold += f"\nwith locks.hold(locks.Path({str(lock)!a}), 60): open('up', 'w'); time.sleep(600)"
    put(world.project / "hold.py", f"import time\n{hold}")
    start = "import os, subprocess, sys, time\nsubprocess.Popen([sys.executable, 'hold.py'])"
    put(world.project / "start.py", f"{start}\nwhile not os.path.exists('up'): time.sleep(0.1)")
    assert running.run(f'"{SB[0]}" start.py', world.project, world.environ, 120).exit_code == 0
    wait_for(lambda: not locks.is_held(lock), 30)


def test_a_query_may_name_a_time_before_1970(world):
    assert world.json("query", "what did we decide 99 years ago")["hits"] == []
