"""Fuzzes our own parsers, by hand and outside CI. Linux and macOS only.

From the repository's root, with the Python of `.venv`:

    uv pip install --target .cache/atheris atheris    # Once. Or the same with pip.
    python -m scripts.fuzz TARGET [--seconds 180]     # Inputs that break a property.
    python -m scripts.fuzz TARGET --flood             # Inputs that take too long. No atheris.
    python -m scripts.fuzz TARGET --replay FILE       # One finding again, with its traceback.

The properties are in fuzz_targets.py. The corpus and the findings go to .cache/fuzz/TARGET.
A finding does not end the run: one is kept for each place that fails, and the exit status is 1.
"""

import argparse
import os
import random
import re
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from contextlib import nullcontext
from importlib import import_module
from pathlib import Path

CACHE = Path(__file__).parent.parent / ".cache"
MAX_BYTES = 1500
TOKEN = rb'"[^"\n]{0,40}"|[\w-]+|\W'
ODD = [*b'null true 1 [] {} [[]] [{}] "" "\\ud800" "\\u0000" \0 \xff \xef\xbb\xbf'.split(), b"\r"]
# At this size linear work takes a fraction of the limit, and quadratic work many times it.
FLOOD_BYTES, MAX_CPU_SECONDS = 150_000, 3


class TooSlow(BaseException):
    """No `Exception`, which the product may catch."""


class Trial:
    """Gives inputs to one check, and keeps what fails."""

    def __init__(self, check: Callable[[bytes], None], folder: Path) -> None:
        self.check, self.folder, self.seen, self.runs = check, folder, set[str](), 0
        signal.signal(signal.SIGVTALRM, self._interrupt)

    def __call__(self, data: bytes) -> None:
        self.runs += 1
        if (failure := self._failure(data)) and failure not in self.seen:
            self.seen.add(failure)
            data = data if failure.startswith("TooSlow") else self._shrunk(data, failure)
            (self.folder / failure).write_bytes(data)
            print(f"Found {self.folder / failure}: {data[:300]!r}", flush=True)

    def _interrupt(self, *_: object) -> None:
        raise TooSlow

    def _failure(self, data: bytes) -> str:
        signal.setitimer(signal.ITIMER_VIRTUAL, MAX_CPU_SECONDS)
        try:
            self.check(data)
        except (Exception, TooSlow) as error:  # noqa: BLE001 - any of them is a finding.
            frames = traceback.extract_tb(error.__traceback__)
            ours = [f for f in frames if re.search(r"second_brain|fuzz_targets", f.filename)][-1]
            return f"{type(error).__name__}-{Path(ours.filename).stem}-{ours.lineno}"
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        return ""

    def _shrunk(self, data: bytes, failure: str) -> bytes:
        size, deadline = len(data), time.monotonic() + 10
        while size := size // 2:
            for at in reversed(range(0, len(data), size)):
                less = data[:at] + data[at + size :]
                if time.monotonic() < deadline and self._failure(less) == failure:
                    data = less
        return data


def flooded(seed: bytes) -> bytes:
    """With a short piece of it repeated. Small inputs never show that time grows too quickly."""
    tokens = re.findall(rb"\w+|\W", seed) or [b" "]
    start = random.randrange(len(tokens))
    end = start + random.choice([1, 1, 1, 2, 2, 3, 5, 8])
    before, piece, after = (b"".join(t) for t in (tokens[:start], tokens[start:end], tokens[end:]))
    return before + piece * (FLOOD_BYTES // len(piece)) + random.choice([after, after, b"", b"!"])


def guided(step: Callable[[bytes], None], seeds: list[bytes], folder: Path) -> None:
    """Coverage cannot see into a pattern or into JSON, so whole tokens are changed too."""
    atheris, corpus = import_module("atheris"), folder / "corpus"
    corpus.mkdir(exist_ok=True)
    for number, seed in enumerate(seeds):
        (corpus / f"seed-{number}").write_bytes(seed)
    known = sorted({token for seed in seeds for token in re.findall(TOKEN, seed)})

    def mutated(data: bytes, most: int, _: int) -> bytes:
        if random.random() < 0.4:
            return bytes(atheris.Mutate(data, most))
        # A corpus fills with noise, in which a change seldom reaches anything deep.
        tokens = re.findall(TOKEN, random.choice([data, random.choice(seeds)]))
        for _ in range(random.randint(1, 3)):
            at, source = random.randint(0, len(tokens)), random.choice([known, known, ODD])
            run = re.findall(TOKEN, random.choice(seeds))[random.randrange(40) :][:6]
            tokens[at : at + random.randint(0, 1)] = random.choice([[random.choice(source)], run])
        return b"".join(tokens)[:most]

    options = ["-verbosity=0", f"-max_len={MAX_BYTES}", f"-artifact_prefix={folder}/"]
    atheris.Setup([sys.argv[0], str(corpus), *options], step, custom_mutator=mutated)
    atheris.Fuzz()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("target")
    parser.add_argument("--seconds", type=int, default=180)
    parser.add_argument("--flood", action="store_true")
    parser.add_argument("--replay", type=Path, metavar="FILE")
    given = parser.parse_args()
    sys.path.append(str(CACHE / "atheris"))
    is_guided = not (given.flood or given.replay)
    watch = import_module("atheris").instrument_imports if is_guided else nullcontext
    with watch(["second_brain"]):
        from scripts.fuzz_seeds import SEEDS
        from scripts.fuzz_targets import TARGETS

        for rules in ("deletes", "history", "network", "powershell", "writes"):  # Imported late.
            import_module(f"second_brain.guards.{rules}")
    if given.target not in TARGETS:
        parser.error(f"the targets are {', '.join(TARGETS)}")
    # The guards would ask git about whatever folder an input names.
    os.environ["PATH"] = ""
    scratch = tempfile.TemporaryDirectory(dir="/dev/shm" if sys.platform == "linux" else None)
    folder, seeds = CACHE / "fuzz" / given.target, SEEDS[given.target]
    folder.mkdir(parents=True, exist_ok=True)
    trial = Trial(lambda data: TARGETS[given.target](data, Path(scratch.name)), folder)
    deadline = time.monotonic() + given.seconds

    def step(data: bytes) -> None:
        trial(data)
        if time.monotonic() > deadline:
            print(f"{given.target}: {trial.runs:,} inputs, {len(trial.seen)} findings", flush=True)
            scratch.cleanup()
            os._exit(bool(trial.seen))  # libFuzzer would take an exception for a crash.

    if given.replay:
        trial.check(given.replay.read_bytes())
    elif is_guided:
        guided(step, seeds, folder)
    while given.flood:
        # A timer cannot stop compiled code, so what hangs there has to be on disk already.
        (folder / "latest").write_bytes(data := flooded(random.choice(seeds)))
        step(data)


if __name__ == "__main__":
    main()
