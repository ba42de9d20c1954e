"""Locks that time out, and errors that must not cost an index."""

import sqlite3

import pytest

from second_brain import locks
from second_brain.errors import UserError


def test_nothing_runs_without_the_lock_that_it_asked_for(tmp_path):
    with locks.hold(tmp_path / "lock"):
        with pytest.raises(UserError, match="still holds"), locks.hold(tmp_path / "lock"):
            pytest.fail("it ran")
        with locks.try_hold(tmp_path / "lock") as taken:
            assert not taken


@pytest.mark.parametrize("query", ["SELECT wombat FROM meta", "SELECT * FROM wombats", "SELEC"])
def test_a_mistake_in_a_query_keeps_the_index(memory, query):
    memory.pages.use(lambda index: index.set("mark", "kept"))
    with pytest.raises(sqlite3.OperationalError):
        memory.pages.use(lambda index: index.db.execute(query))
    assert memory.pages.use(lambda index: index.get("mark")) == "kept"


@pytest.mark.logs_errors
def test_an_index_that_lacks_a_table_is_built_again(memory):
    memory.pages.use(lambda index: index.db.execute("DROP TABLE meta"))
    assert memory.pages.use(lambda index: index.get("mark")) == ""
