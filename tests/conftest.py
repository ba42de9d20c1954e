"""Every test gets a home of its own, and an environment built from nothing."""

import gc
import os
import random
import sys
from contextlib import suppress
from pathlib import Path

import pytest
import scripted_api
from world import World

from second_brain.errors import UserError
from second_brain.search import model
from second_brain.settings import Settings

gc.set_threshold(50_000)  # As `sb` does: the SDKs import a third quicker.


def pytest_configure():
    """Homes go on a file system in memory where there is a roomy one: fsync is free there."""
    if sys.platform == "linux" and os.path.ismount("/dev/shm") and os.access("/dev/shm", os.W_OK):
        found = os.statvfs("/dev/shm")
        if found.f_bavail * found.f_frsize > 4 << 30 and not found.f_flag & os.ST_NOEXEC:
            os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", "/dev/shm")


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="leave out the tests marked slow")


@pytest.fixture(scope="session", autouse=True)
def started_openssl():
    """Under Wine, OpenSSL cannot start once a test has emptied the environment."""
    if sys.platform == "win32":
        import ssl

        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


if sys.platform == "win32":

    @pytest.fixture(autouse=True)
    def skip_what_windows_lacks(monkeypatch):
        """A test that makes a named pipe, a terminal or a link is skipped if it cannot have one."""
        make_link = Path.symlink_to

        def link(path, *arguments, **options):
            if Path(__file__).parent not in Path(sys._getframe(1).f_code.co_filename).parents:
                return make_link(path, *arguments, **options)
            with suppress(OSError):
                make_link(path, *arguments, **options)
            # Wine reports success, and makes none.
            return None if path.is_symlink() else pytest.skip("it needs a symbolic link")

        monkeypatch.setattr(Path, "symlink_to", link)
        for name in ("mkfifo", "openpty"):
            monkeypatch.setattr(os, name, lambda *_: pytest.skip("it needs POSIX"), raising=False)


def pytest_collection_modifyitems(config, items):
    if config.option.quick:
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("slow")])
        items[:] = [item for item in items if not item.get_closest_marker("slow")]
    # `SHUFFLE=7` runs the tests in an order of that seed's, to show any that depend on another.
    if seed := os.environ.get("SHUFFLE"):
        random.Random(seed).shuffle(items)


def pytest_ignore_collect(collection_path, config):
    """Each worker would import every module, and the SDKs with them, to find no client test."""
    if collection_path.name == "windows" and sys.platform != "win32":
        return True
    if config.option.markexpr == "client" and collection_path.match("test_*.py"):
        return b"mark.client" not in collection_path.read_bytes() or None
    return None


@pytest.fixture
def world(tmp_path, monkeypatch, request):
    """A person with one repository, whose paths have spaces and accents. Search is by keyword."""
    made = World(tmp_path / "José's home")
    for name in list(os.environ):
        monkeypatch.delenv(name)
    for name, value in made.environ.items():
        monkeypatch.setenv(name, value)
    yield made
    made.check_error_log(request)


@pytest.fixture
def memory(world):
    with world.memory() as opened:
        yield opened


@pytest.fixture(scope="session")
def model_cache():
    """The real embedding model, fetched once into the checkout's cache."""
    cache = Path(__file__).parent.parent / ".cache" / "huggingface"
    if not model.has_runtime():
        pytest.skip("onnxruntime has no wheel for this system")
    try:
        model.fetch(Settings({"HOME": str(cache), "HF_HOME": str(cache)}))
    except UserError as problem:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(problem))
    return cache


@pytest.fixture
def vector_world(model_cache, world):
    world.environ |= {"SB_VECTORS": "on", "HF_HOME": str(model_cache)}
    return world


@pytest.fixture
def api(world, monkeypatch):
    # It speaks plain HTTP, and each call would otherwise load all the system's certificates.
    world.environ["SSL_CERT_DIR"] = str(world.home)
    monkeypatch.setenv("SSL_CERT_DIR", str(world.home))
    with scripted_api.serve() as served:
        world.environ |= {"ANTHROPIC_API_KEY": "dummy", "ANTHROPIC_BASE_URL": served.url}
        yield served
