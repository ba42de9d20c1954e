"""The worker's peak memory on a transcript of 100 MB, with a scripted model. Linux and macOS.

Run from the repository's root: python -m benchmarks.large_transcript
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from second_brain import processes
from tests import scripted_api

SIZE = 100_000_000


def write(path: Path) -> None:
    """Prompts, answers and tool output, with a result of 3 MB now and then."""
    pick = random.Random(0)
    words = ["".join(pick.choices("etaoinshrdlu", k=pick.randint(3, 9))) for _ in range(20_000)]
    with path.open("w", encoding="utf-8") as file:
        while (at := file.tell()) < SIZE:
            lengths = (30, 300, 400_000 if pick.random() < 0.005 else 3000)
            asked, answered, output = (" ".join(pick.choices(words, k=n)) for n in lengths)
            call = {
                "type": "tool_use",
                "id": f"t{at}",
                "name": "Bash",
                "input": {"command": "make"},
            }
            result = {"type": "tool_result", "tool_use_id": f"t{at}", "content": output}
            turns = [
                ("user", asked),
                ("assistant", [call]),
                ("user", [result]),
                ("assistant", answered),
            ]
            for number, (kind, content) in enumerate(turns):
                record = {"type": kind, "uuid": f"{at}-{number}", "message": {"content": content}}
                print(json.dumps(record), file=file)


def main() -> None:
    with tempfile.TemporaryDirectory() as home, scripted_api.serve() as api:
        write(transcript := Path(home, "session.jsonl"))
        environ = {"HOME": home, "PATH": os.defpath, "SB_WORKER": "off", "SB_VECTORS": "off"}
        environ |= {"SB_LLM": "api", "ANTHROPIC_API_KEY": "dummy", "ANTHROPIC_BASE_URL": api.url}
        payload = {"session_id": "session-1", "cwd": home, "transcript_path": str(transcript)}
        hook = processes.command("second_brain", "hook", "SessionEnd")
        subprocess.run(hook, env=environ, input=json.dumps(payload).encode(), check=True)
        started = time.monotonic()
        worker = subprocess.Popen(processes.command("second_brain", "drain"), env=environ)
        peak = os.wait4(worker.pid, 0)[2].ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        seconds, calls = time.monotonic() - started, len(api.extraction_requests)
        print(f"{SIZE // 10**6} MB: peak {peak:.0f} MB, {seconds:.0f} s, {calls} calls")


if __name__ == "__main__":
    main()
