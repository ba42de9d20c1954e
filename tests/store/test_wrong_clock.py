"""One run under a clock that is far ahead, or far behind, costs nothing afterwards."""

import time

import pytest

from second_brain.clock import DAY
from second_brain.guards import confirm
from second_brain.llm import spend
from second_brain.notes.attempts import attempt_table
from second_brain.notes.attempts.claiming import claim
from second_brain.records import Change, Record
from second_brain.store import dreams, failures, usage
from second_brain.worker import jobs


def at(days):
    return {"clock": lambda: time.time() + days * DAY}


def conclude(memory, text):
    record = Record(
        id="", kind="lesson", title=text, text=text, project=memory.project, method="observed"
    )
    memory.commit([Change("add", record)], "worker", text)
    usage.record_use(memory.db, "session", text, "page", memory.now())
    return memory.hold([Change("add", record._replace(text=f"Perhaps: {text}"))])


def test_no_wait_that_was_set_under_a_clock_far_ahead_outlasts_it(world, memory):
    db, now = memory.db, time.time()
    world.drain(**at(400))
    with world.memory(**at(400)) as ahead:
        lease = claim(ahead, "Fix the build", "Pin the compiler", "session", "agent")
        failures.record(db, failures.MODEL, "Down.", ahead.now(), lasting=False)
        usage.dismiss(db, "hint", ahead.now())
        confirm.expect(db, "call", "session", ahead.now())
        spend.grant(db, memory.settings, ahead.now(), "opus", 25)

    assert "Retention" in [each.name for each, _ in jobs.due(memory)]
    assert attempt_table.get(db, memory.project, lease.id, now).status == "expired"
    assert failures.is_due(db, failures.MODEL, now)
    assert usage.paused(db, now) == {}
    assert not confirm.redeem(db, "call", "session", now)
    assert spend.runs_today(db, now).dollars == spend.today(db, now).dollars == 0


@pytest.mark.parametrize("days", [800, -800])
def test_nothing_is_archived_or_dropped_early(world, memory, days):
    held = [conclude(memory, "Wombats dig.")]
    world.drain()
    with world.memory(**at(days)) as wrong:
        held.append(conclude(wrong, "Emus run."))
    pages = world.pages()
    for day in (days, days, 0, 1.1):
        world.drain(**at(day))

    assert len(pages) == 2
    assert world.pages() == pages
    assert [dreams.get(memory.db, each).status for each in held] == ["pending"] * 2
    times = [row[0] for row in memory.db.execute("SELECT time FROM usage")]
    assert times == [pytest.approx(time.time(), abs=DAY)] * 2


def test_a_long_absence_is_believed_a_day_later(world, memory):
    held, pages = conclude(memory, "Wombats dig."), world.pages()
    for day in (0, 800, 801.1):
        world.drain(**at(day))
    assert dreams.get(memory.db, held).status == "archived"
    assert world.pages() != pages
