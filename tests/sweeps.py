"""The operations that are swept with faults, and what must hold after each fault.

    python tests/sweeps.py FOLDER pin,accept,undo,purge,migration kill,fail,full kill,fail,full

The first faults are for the operation, and the second for the recovery from a kill: from the kill
that leaves it most to do, or with `--every-crash` from each. It prints the counts as JSON, and
fails at the first store that is neither wholly old nor wholly new. FOLDER must be empty, and for
the fault `fill` a small file system of its own.
"""

import json
import os
import signal
import sqlite3
import sys
import time
from collections import Counter
from contextlib import closing
from itertools import pairwise, product
from pathlib import Path

time.time = lambda: 1_800_000_000.0  # So that every run writes the same bytes.
sys.path.insert(0, str(Path(__file__).parent.parent))

import faults  # noqa: E402
from world import World, prompt, put  # noqa: E402

from second_brain.hooks.events import WAIT_SECONDS  # noqa: E402
from second_brain.learning.dreams import review  # noqa: E402
from second_brain.notes import write  # noqa: E402
from second_brain.records import Change, Record  # noqa: E402
from second_brain.store import backups, connection, state  # noqa: E402

SECRET = "heron-4471"
RELEASED = state.MIGRATIONS


def furnish(world):
    """Returns a dream with a change of each kind. The hot tier is nearly full."""
    os.environ["SB_HOT_TIER_CHARS"] = world.environ["SB_HOT_TIER_CHARS"] = "60"
    world.page("port", f"The port is 8080. See [[{SECRET}]].\n")
    world.page(SECRET, "A page that is named for it.\n")
    with world.memory() as memory:
        write.pin(memory, f"Never print {SECRET}, in any log at all.", "person", "test")
        changes = [
            Change("add", Record("The port is 9090."), "port"),
            Change("pin", Record("Be brief.", kind="preference")),
            Change("add", Record(f"Left for later, with {SECRET}.")),
        ]
        memory.scan()
        return memory.hold(memory.apply_trust_policy(changes, "agent")[1])


def pin(world):
    furnish(world)
    return ["pin", "This one pushes the other out to the wiki."]


def accept(world):
    return ["dream", "accept", furnish(world), "--only", "1,2"]


def undo(world):
    dream = furnish(world)
    with world.memory() as memory:
        return ["undo", review.accept(memory, dream, [1, 2]).operation]


def purge(world):
    furnish(world)
    world.say(prompt(f"What is {SECRET} for?"))
    world.drain()
    backups.make(world.state, len(RELEASED))
    put(world.state / "logs" / "errors.log", f"oops {SECRET}\n")
    return ["purge", SECRET, "--yes"]


def migration(world):
    furnish(world)
    backups.make(world.state, len(RELEASED))  # From an earlier try, and to be replaced.
    put(world.state / "backups" / "draft" / "stray", "From a try that was killed.")
    write_later = "CREATE TABLE later (text); INSERT INTO later SELECT summary FROM operations"
    state.MIGRATIONS = (*RELEASED, write_later, "UPDATE dreams SET time = time + 1")
    return ["log"]


def rows(path):
    """All but the counters of ids, which an operation that was rolled back has used up."""
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("PRAGMA quick_check").fetchall() == [("ok",)]
        tables = dict(db.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'"))
        del tables["sqlite_sequence"]
        found = {name: db.execute(f"SELECT * FROM {name}").fetchall() for name in tables}
        return found | {"schema": (connection.version(db), tables)}


def contents(world):
    """Every lasting file, so a stray one counts too."""
    found = {}
    for top in (world.state, world.wiki):
        for folder, inner, names in os.walk(top):
            inner[:] = [name for name in inner if name not in ("cache", "logs", "run")]
            for path in (
                Path(folder, name) for name in names if not name.endswith(state.SIDE_FILES)
            ):
                found[str(path)] = rows(path) if path.suffix == ".db" else path.read_bytes()
    return found


def as_opened(world, operation):
    """What the next one to open the store finds. Even a hook finds it whole, but for a purge."""
    if operation is migration:  # Opening would migrate it, and hide a state in between.
        left = rows(world.state / "state.db")
        is_migrated = "later" in left
        with world.memory():
            return left, is_migrated, contents(world)
    with world.memory(wait=30 if operation is purge else WAIT_SECONDS) as memory:
        found = contents(world)
        memory.scan()
        query = "SELECT id, status, text FROM documents JOIN chunks USING (document)"
        indexed = sorted(map(tuple, memory.pages.use(lambda i: i.db.execute(query).fetchall())))
    return found, indexed, operation is purge and b"heron" in world.stored()


class Sweep:
    def __init__(self, world, operation):
        self.world, self.operation, self.arguments = world, operation, operation(world)
        self.start, self.crashes = faults.Saved(world), []
        self.ends = {"old": as_opened(world, operation)}
        self.start.restore()
        faults.warm_up(self.arguments)
        self.start.restore()
        clean = faults.command(world, self.arguments)
        assert clean.status == 0, clean.stderr
        self.steps, self.ends["new"] = clean.steps, as_opened(world, operation)
        assert self.ends["old"] != self.ends["new"]
        if operation is not migration:  # It also renames a folder.
            # A kill cannot show this: after a power cut, a file that was not synced may be empty.
            order = [step for step in self.steps if step in ("open", "fsync", "os.rename")]
            assert ("open", "os.rename") not in pairwise(order), self.steps
        assert operation is not purge or (self.ends["old"][2], self.ends["new"][2]) == (True, False)

    def end(self, where):
        found = as_opened(self.world, self.operation)
        names = [name for name, end in self.ends.items() if end == found]
        assert names, f"{where}: neither old nor new\n{differences(found, self.ends)}"
        return names[0]

    def run(self, start, arguments, fault, at):
        start.restore()
        done = faults.command(self.world, arguments, fault, at)
        where = f"sb {arguments[0]}, {fault.__name__} at step {at} ({done.steps[at]})"
        if fault is faults.kill:
            assert done.status == -signal.SIGKILL, where
        elif done.status:
            # With no room for the log, its line goes to stderr too.
            lines = done.stderr.splitlines()
            assert done.status == 1, f"{where}: {done.stderr}"
            assert len(lines) <= 2, f"{where}: {done.stderr}"
            assert lines[-1].startswith("sb: "), f"{where}: {lines}"
            assert "free space" in lines[-1], f"{where}: {lines}"
        return done, where

    def each_step(self, fault):
        ends = Counter()
        for at in range(len(self.steps)):
            done, where = self.run(self.start, self.arguments, fault, at)
            left = faults.Saved(self.world)
            ends[end := self.end(where)] += 1
            if fault is faults.kill:
                self.crashes.append((at, left, end))
            elif self.operation is not migration:
                is_promised = done.status == 0 or "finishes it" in done.stderr
                assert is_promised == (end == "new"), f"{where}: {end}, after {done.stderr!r}"
        return ends

    def each_step_of_recovery(self, chosen, every_crash):
        """A crash ends the same way, wherever its recovery is cut short in turn."""
        ends = Counter()
        for first, left, end in self.crashes if every_crash else [self.worst_crash()]:
            left.restore()
            recovery = faults.command(self.world, ["log"])
            assert recovery.status == 0, recovery.stderr
            for fault, at in product(chosen, range(len(recovery.steps))):
                where = f"after a kill at step {first}, {self.run(left, ['log'], fault, at)[1]}"
                ends[found := self.end(where)] += 1
                assert found == end or self.operation is migration, where
        return ends

    def worst_crash(self):
        """The last that is rolled back, or for a purge the first that is carried on."""
        old = sum(end == "old" for _, _, end in self.crashes)
        return self.crashes[old if self.operation is purge else old - 1]


def differences(found, ends):
    def flat(value, name=""):
        if isinstance(value, dict | tuple):
            pairs = value.items() if isinstance(value, dict) else enumerate(value)
            return {line for key, each in pairs for line in flat(each, f"{name} {key}")}
        return {f"{name}: {value!r}"}

    return "\n".join(
        f"unlike the {name}:{line[:300]}"
        for name, end in ends.items()
        for line in sorted(flat(found) ^ flat(end))
    )


def main(folder, operations, during, in_recovery, *flags):
    def named(names):
        return [getattr(faults, name) for name in names.split(",") if name]

    counts = {}
    for name in operations.split(","):
        state.MIGRATIONS = RELEASED
        world = World(Path(folder, name))
        os.environ.clear()
        os.environ.update(world.environ)
        os.chdir(world.project)
        sweep = Sweep(world, globals()[name])
        counts[name] = {fault.__name__: sweep.each_step(fault) for fault in named(during)}
        if in_recovery:
            ends = sweep.each_step_of_recovery(named(in_recovery), "--every-crash" in flags)
            counts[name]["recovery"] = ends
    print(json.dumps(counts))


if __name__ == "__main__":
    main(os.path.abspath(sys.argv[1]), *sys.argv[2:])
