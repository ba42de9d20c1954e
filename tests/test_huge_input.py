"""Input that is too large is refused without being held."""

import io
import json
import os
import tracemalloc

import pytest
from world import put

from mcp_server import lines
from second_brain import files, inputs


@pytest.mark.parametrize("command", ["remember -", "capture -", "think -", "code-review submit"])
def test_a_command_refuses_by_size(world, command):
    assert "over 2 MB" in world.fails(*command.split(), stdin=b"x" * (inputs.MAX_TEXT_BYTES + 1))


@pytest.mark.parametrize("command", ["eval retrieval --fixture", "distill"])
def test_a_named_file_is_refused_by_size(world, command):
    world.sb("pin", "Use uv.")
    os.truncate(big := put(world.home / "big.md", ""), 200_000_000)
    assert "larger than" in world.fails(*command.split(), big)


def test_a_file_past_its_limit_is_not_read(tmp_path):
    os.truncate(big := put(tmp_path / "big", ""), 200_000_000)
    tracemalloc.start()
    try:
        with pytest.raises(files.FileRefused):
            files.read(big, 100_000_000)
        assert tracemalloc.get_traced_memory()[1] < 1_000_000
    finally:
        tracemalloc.stop()


def test_output_that_is_too_large_to_shorten_passes_whole(world):
    output = b"x" * (inputs.MAX_MESSAGE_BYTES + 100)
    assert len(world.sb("compress", "--command", "pytest", stdin=output)) == len(output)


@pytest.mark.logs_errors
def test_a_hook_skips_a_huge_payload(world):
    done = world.run("hook", "Stop", stdin=b"x" * (inputs.MAX_MESSAGE_BYTES + 1))
    assert (done.returncode, done.stdout) == (0, "")
    assert "over 32 MB" in world.errors()


@pytest.mark.parametrize("order", [("id", "method", "params"), ("method", "params", "id")])
def test_a_huge_request_keeps_its_id_and_the_next_is_read(monkeypatch, order):
    monkeypatch.setattr(lines, "MAX_MESSAGE_BYTES", 1000)
    fields = {"id": 7, "method": "tools/call", "params": {"id": 1, "text": "x" * 200_000}}
    source = io.BytesIO(json.dumps({name: fields[name] for name in order}).encode() + b"\n{}\n")
    request = json.loads(lines.read(source))
    assert (request["id"], request["params"]["name"]) == (7, lines.TOO_LARGE)
    assert [lines.read(source), lines.read(source)] == [b"{}\n", b""]
