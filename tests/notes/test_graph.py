"""Links, typed relations and the two kinds of time."""

from datetime import datetime

import pytest

from second_brain.notes import find, graph


@pytest.fixture
def wiki(world):
    world.page("services/api", "# API\n\nSee [[Auth#Tokens|login]], `[[redis]]` and [[nowhere]].\n")
    world.page("auth", "Tokens last an hour. See [[redis]].\n")
    world.page("redis", "Sessions are cached in Redis.\n")
    world.page("valkey", "We moved to a fork.\n")
    world.page("theirs", "---\nproject: another-0a1b2c3d\n---\nSee [[auth]].\n")
    return world


def edges(world, page, *options):
    return [
        (e["source"], e["type"], e["target"])
        for e in world.json("neighbors", page, *options)["edges"]
    ]


def test_a_walk_follows_links_both_ways_within_the_project(wiki):
    assert edges(wiki, "auth") == [("auth", "link", "redis"), ("services/api", "link", "auth")]
    assert edges(wiki, "api") == [("services/api", "link", "auth")]
    assert edges(wiki, "api", "--depth", 2)[1:] == [("auth", "link", "redis")]
    assert "no page" in wiki.fails("neighbors", "theirs")


def test_a_relation_is_written_in_the_markdown_ended_in_place_and_undone(wiki):
    page = wiki.wiki / "valkey.md"
    wiki.sb("relate", "valkey", "Forked from", "redis", "--from", "2026-01-10")
    opened = page.read_bytes()
    assert opened == b"We moved to a fork.\n\n- forked_from:: [[redis]] (from 2026-01-10)\n"
    assert (
        wiki.json("relate", "valkey", "forked_from", "redis", "--from", "2026-01-10")["status"]
        == "unchanged"
    )
    wiki.sb("relate", "valkey", "forked_from", "redis", "--until", "2026-03-01")
    assert page.read_bytes() == opened.replace(b"-10)", b"-10, until 2026-03-01)")
    wiki.sb("undo")
    assert page.read_bytes() == opened


def test_valid_time_and_recorded_time_answer_different_questions(wiki):
    def on(month):
        return wiki.memory(clock=datetime(2026, month, 15).timestamp)

    # It held from January to the end of March. We wrote that down in February and in June.
    with on(2) as memory:
        graph.relate(memory, "services/api", "uses", "redis", "person", "test", start="2026-01-01")
    with on(6) as memory:
        graph.relate(memory, "services/api", "uses", "redis", "person", "test", end="2026-04-01")
    with on(8) as memory:
        held = {
            recorded: [
                bool(graph.neighbors(memory, "redis", as_of=day, recorded=recorded, kind="uses"))
                for day in ("2025-12-20", "2026-01-20", "2026-03-20", "2026-05-20", "2026-07-20")
            ]
            for recorded in (False, True)
        }
    assert held[False] == [False, True, True, False, False]
    assert held[True] == [False, False, True, True, False]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["auth", "a]]\n# b", "redis"], "cannot name a relation"),
        (["auth", "uses", "auth"], "two different"),
        (["auth", "uses", "gone"], "no record"),
        (["auth", "uses", "redis", "--from", "2026-02-31"], "not a date"),
        (["auth", "uses", "redis", "--from", "2026-02-02", "--until", "2026-01-01"], "end before"),
    ],
)
def test_a_bad_relation_is_refused_and_changes_nothing(wiki, arguments, said):
    before = wiki.pages()
    assert said in wiki.fails("relate", *arguments)
    assert wiki.pages() == before


def test_a_superseded_page_gives_way_along_its_chain(world):
    old = world.json("remember", "Sessions are cached in Redis on the staging cluster.")["id"]
    middle = world.json("remember", "That is Valkey now.", "--supersedes", old)["id"]
    world.page("latest", "It all lives in Postgres.")
    world.sb("relate", "latest", "supersedes", middle)
    [hit] = world.json("query", "redis")["hits"]
    given = world.ask("Where are sessions cached on the staging cluster?")
    assert (hit["id"], hit["replaces"]) == ("latest", old)
    assert "Postgres" in given
    assert "Redis" not in given
    assert "Valkey" not in given
    assert (old, "superseded_by", middle) in edges(world, old)


def test_the_agents_relation_is_unreviewed_displaces_nothing_and_is_told(wiki):
    wiki.sb("relate", "valkey", "supersedes", "redis", CLAUDECODE="1")
    assert "(unreviewed)" in wiki.sb("neighbors", "valkey")
    assert "cached in Redis" in wiki.ask("Where are sessions cached? In redis?", "s")
    assert wiki.json("log")["operations"][0]["actor"] == "agent"


def test_pages_that_supersede_each_other_are_both_still_found(world, memory):
    world.page("a", "Wombat one.\n\n- supersedes:: [[b]]\n")
    world.page("b", "Wombat two.\n\n- supersedes:: [[a]]\n")
    assert len(find.search(memory, "wombat", 5)) == 2


def test_succession_resolves_a_name_to_one_page_as_links_do(world, memory):
    world.page("auth", "Passwords.")
    world.page("billing/auth", "Webhooks are signed.")
    world.page("sso", "Okta.\n\n- supersedes:: [[auth]]\n")
    world.page("notes/memcached", '---\nsuperseded_by: "[[valkey]]"\n---\nMemcached.')
    world.page("notes/Valkey", "The new cache.")
    found = [
        find.search(memory, text, 1)[0].passage.id
        for text in ("passwords", "webhooks", "memcached")
    ]
    assert found == ["sso", "billing/auth", "notes/Valkey"]


@pytest.mark.parametrize("zone", ["PST8", "JST-9"])
def test_a_day_is_the_persons_own_and_an_end_is_written_once(wiki, zone):
    wiki.environ["TZ"] = zone
    wiki.sb("relate", "valkey", "uses", "redis", "--from", "10 January 2026")
    assert "end before" in wiki.fails("relate", "valkey", "uses", "redis", "--until", "2026-01-01")
    for _ in range(2):
        wiki.sb("relate", "valkey", "uses", "redis", "--until", "2026-04-01")
    days = ("2026-01-09", "2026-01-10", "2026-03-31", "2026-04-01")
    assert [bool(edges(wiki, "valkey", "--as-of", day)) for day in days] == [
        False,
        True,
        True,
        False,
    ]
