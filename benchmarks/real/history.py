"""Imports all of each held-out project's published sessions, with no model, and lists the notes.

    python -m benchmarks.real.history CLONES

Twelve sessions give too few pins and notes to say how many are worth keeping. The list is for a
reader to judge.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.real import published

ROOT = Path(__file__).parent.parent.parent


def imported(source: published.Source, clones: Path) -> list[dict[str, str]]:
    with tempfile.TemporaryDirectory() as scratch:
        home, folder = Path(scratch), Path(scratch, "project")
        subprocess.run(["git", "init", "-q", str(folder)], check=True)
        for number, records in enumerate(published.sessions(source, clones, prompts=None)):
            file = home / f"{number}.jsonl"
            file.write_text("".join(published.moved(records, folder)), encoding="utf-8")
            os.utime(file, (number, number))
        environ = {"HOME": scratch, "PATH": "/usr/bin:/bin", "SB_PYTHON": sys.executable}
        environ |= {"SB_LLM": "off", "SB_WORKER": "off"}
        environ["HF_HOME"] = os.environ.get("HF_HOME", str(ROOT / ".cache" / "huggingface"))
        command = [ROOT / "bin" / "sb", "import", "transcripts", scratch, "--json"]
        done = subprocess.run(command, env=environ, cwd=folder, stdout=subprocess.PIPE, check=True)
    return list(json.loads(done.stdout)["learned"]["notes"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path, help="a folder with a clone of each project")
    clones = parser.parse_args().clones
    for project in json.loads((published.DATA / "held-out.json").read_bytes()):
        source, started = (
            published.Source(**project["source"] | {"files": project["history"]}),
            time.monotonic(),
        )
        notes = imported(source, clones)
        print(
            f"{source.repository}: {len(source.files)} sessions, {time.monotonic() - started:.0f} s"
        )
        for note in notes:
            print(f"  {note['in']}, {note['method']}: {note['text']}")


if __name__ == "__main__":
    main()
