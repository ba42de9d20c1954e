import functools
import shutil
import socket
import subprocess
import sys
from http.server import BaseHTTPRequestHandler

import pytest
import scripted_api
from claude import Client
from world import GIT, ROOT, World


@pytest.fixture
def bare_client(tmp_path, request):
    """No plugin yet."""
    interfaces = [name for _, name in socket.if_nameindex()]
    assert interfaces == ["lo"], "run these through scripts/check-client, which cuts the network"
    with scripted_api.serve() as api:
        client = Client(tmp_path / "Zoë's home", api)
        yield client
        client.settle()
        client.world.check_error_log(request)


@pytest.fixture
def client(bare_client):
    """The plugin runs from this checkout, on the test run's own packages."""
    bare_client.plugin = ["--plugin-dir", str(ROOT)]
    bare_client.environ |= {"SB_PYTHON": sys.executable, "SB_VECTORS": "off", "SB_LLM": "off"}
    return bare_client


class GitHost(BaseHTTPRequestHandler):
    """git's smart protocol, which the client's shallow clone needs."""

    def __init__(self, *arguments, repository):
        self.repository = repository
        super().__init__(*arguments)

    def do_GET(self):
        self.upload("advertisement", b"001e# service=git-upload-pack\n0000", "--advertise-refs")

    def do_POST(self):
        self.upload("result", b"")

    def upload(self, kind, preamble, *options):
        request = self.rfile.read(int(self.headers.get("content-length", 0)))
        command = [GIT, "upload-pack", "--stateless-rpc", *options, self.repository]
        self.send_response(200)
        self.send_header("content-type", f"application/x-git-upload-pack-{kind}")
        self.end_headers()
        self.wfile.write(
            preamble + subprocess.run(command, input=request, capture_output=True).stdout
        )

    def log_message(self, *_):
        pass


@pytest.fixture
def marketplace(tmp_path):
    """The URL of a git repository that holds this checkout's files as they are now."""
    host = World(tmp_path / "host")
    source = host.repository(tmp_path / "source", commit=False)
    listed = host.git(ROOT, "-c", "safe.directory=*", "ls-files", "-zco", "--exclude-standard")
    for name in filter(None, listed.split("\0")):
        if (ROOT / name).exists():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, source / name, follow_symlinks=False)
    host.git(source, "add", "-A")
    host.git(source, "commit", "-qm", "Release")
    with scripted_api.running(functools.partial(GitHost, repository=source)) as url:
        yield f"{url}/second-brain.git"
