"""The private environment, installed by the real launcher from a lock file of one small wheel."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import zipfile

import pytest
from world import ROOT, wait_for

from second_brain.search import model

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the launcher is a shell script")


@pytest.fixture
def plugin(world):
    """A copy of the plugin whose only command reports the version of its only dependency."""
    root = world.home / "plugin"
    for folder in ("second_brain", "mcp_server", "hooks", "bin"):
        shutil.copytree(ROOT / folder, root / folder)
    command = "import sample\ndef run(arguments): print(sample.VERSION)"
    (root / "second_brain" / "cli" / "main.py").write_text(command, encoding="utf-8")
    for folder in (root / "requirements", root / "wheels", root / "python"):
        folder.mkdir()
    (root / "python" / "python3.14").symlink_to(os.path.realpath(sys._base_executable))
    # As on a system that has no onnxruntime.
    (root / "requirements" / "vectors.txt").write_text(
        f"absent==1 --hash=sha256:{'0' * 64}", "utf-8"
    )
    wheels = (root / "wheels").as_uri()
    world.environ |= {
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": wheels,
        "UV_OFFLINE": "1",
        "UV_FIND_LINKS": wheels,
    }
    world.environ["PATH"] = f"{root / 'python'}:/usr/bin:/bin"
    return root


def release(plugin, version):
    wheel = plugin / "wheels" / f"sample-{version}-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        info = f"sample-{version}.dist-info"
        archive.writestr("sample.py", f"VERSION = {version}")
        archive.writestr("unused.py", "")
        archive.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: sample\nVersion: {version}\n"
        )
        archive.writestr(
            f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        archive.writestr(f"{info}/RECORD", "")
    pin = f"sample=={version} --hash=sha256:{hashlib.sha256(wheel.read_bytes()).hexdigest()}"
    (plugin / "requirements" / "core.txt").write_text(pin, encoding="utf-8")
    return wheel


def start(world, plugin, count=1):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    children = [
        subprocess.Popen([plugin / "bin" / "sb", "status"], env=world.environ, **options)
        for _ in range(count)
    ]
    return [child.communicate(timeout=300) for child in children]


def offer_uv(plugin):
    (plugin / "python" / "uv").symlink_to(os.path.join(os.path.dirname(sys.executable), "uv"))
    # Or pip would be installed too, to have a try at the absent package.
    (plugin / "requirements" / "vectors.txt").write_bytes(b"")


def assert_pip_reads_our_lock_files(world, python):
    """Offline, against the test run's own packages, which came from the same files."""
    names = ["core.txt", "vectors.txt"][: 1 + model.has_runtime()]
    command = [python, "-m", "pip", "--python", sys.executable, "install", "--dry-run"]
    command += ["--require-hashes", "--no-deps", *(f"-r{name}" for name in names)]
    subprocess.run(command, cwd=ROOT / "requirements", env=world.environ, check=True)


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_concurrent_starts_install_once_and_an_update_installs_again(world, plugin, installer):
    if installer == "uv":
        offer_uv(plugin)
    wheel = release(plugin, 1)
    assert [out for out, _ in start(world, plugin, 4)] == ["1\n"] * 4
    [record] = world.home.glob(".cache/second-brain/**/sample-1.dist-info/INSTALLER")
    assert record.read_text(encoding="utf-8").strip() == installer
    assert list(record.parents[1].glob("__pycache__/unused.*.pyc"))
    if installer == "pip":
        assert_pip_reads_our_lock_files(world, record.parents[4] / "bin" / "python")

    wheel.unlink()
    assert start(world, plugin) == [("1\n", "")]
    if installer == "pip":
        offer_uv(plugin)  # An update is a first install in a new folder, and pip has shown that.
    release(plugin, 2)
    assert start(world, plugin)[0][0] == "2\n"


def test_a_package_that_does_not_match_the_lock_is_refused(world, plugin):
    with zipfile.ZipFile(release(plugin, 1), "a") as wheel:
        wheel.writestr("extra.py", "")
    [(out, error)] = start(world, plugin)
    assert out == ""
    assert "could not be installed" in error


def test_a_tool_that_is_called_before_the_packages_arrive_says_that_nothing_was_done(world, plugin):
    offer_uv(plugin)
    release(plugin, 1)
    calls = [{"name": "knowledge_remember", "arguments": {"text": "A fact."}}, {"name": "hook"}]
    sent = [{"id": n, "method": "tools/call", "params": call} for n, call in enumerate(calls)]
    done = subprocess.run(
        [plugin / "hooks" / "launch", "mcp"],
        input="".join(json.dumps(message) + "\n" for message in sent),
        env=world.environ,
        capture_output=True,
        encoding="utf-8",
    )
    remembered, hook = (json.loads(line)["result"] for line in done.stdout.splitlines())
    assert remembered["isError"]
    assert "Nothing was done" in remembered["content"][0]["text"]
    assert hook == {"content": []}
    wait_for(lambda: list(world.home.glob(".cache/second-brain/environments/*/ready")))
