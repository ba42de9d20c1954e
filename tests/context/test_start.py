"""What a session is told of what is known: at its start, and then with its prompts."""

import re
import time

import pytest
from codebase import commit, write
from world import answer, context_of, prompt, put, tool_call

from second_brain.records import Change, Record

PNPM = "We use pnpm here."
BIRDS = "auk crane dove egret finch grebe heron ibis jay kite lark macaw owl petrel quail".split()
CENTS = "we keep all money amounts in cents, as integers"
RETRIES = "Stripe retries a webhook when the handler takes over ten seconds."
TWICE = "the stripe webhook keeps firing twice for one order, why?"
AGAIN = "the stripe webhook is firing twice again"


def add(world, texts, **fields):
    with world.memory() as memory:
        records = (Record(text, project=memory.project, **fields) for text in texts)
        memory.submit([Change("add", record) for record in records], "person", "add")


def start(world, session="new", source="startup"):
    return context_of(world.hook("SessionStart", session=session, source=source))


def part(name, text):
    found = re.search(rf"(?s)<second-brain-{name}>\n.*?\n(.*?)\n</second-brain-{name}>", text)
    return found[1].split("\n") if found else []


def on(day, *records):
    """At noon by the local clock, in which dates are given."""
    noon = time.mktime(time.strptime(f"{day} 12", "%Y-%m-%d %H"))
    stamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(noon))
    return [each | {"timestamp": stamp} for each in records]


def days_ago(days):
    return time.strftime("%Y-%m-%d", time.localtime(time.time() - days * 86400))


def units(text):
    """Characters, as the client counts them."""
    return len(text.encode("utf-16-le")) // 2


@pytest.fixture
def mapped(world):
    source = "def round_total(amount):\n    return round(amount, 2)\n"
    write(world.project, dict.fromkeys(["invoices.py", "refunds.py", "quotes.py"], source))
    commit(world, "Start")
    start(world, "first")
    world.drain()
    return world


@pytest.mark.parametrize("is_prepared", [False, True])
def test_with_sixteen_notes_every_one_is_given_at_the_start(world, is_prepared):
    notes = [PNPM, *(f"The {bird} service has a queue of its own." for bird in BIRDS)]
    add(world, notes)
    if is_prepared:
        world.say(prompt("hi"))
        world.drain()
    given = [line.partition(") ")[2] for line in part("notes", start(world))]
    assert sorted(given) == sorted(notes)


@pytest.mark.parametrize(
    "filler", ["nightly and on demand", "🦆🦉🦜🦩" * 10], ids=["plain", "emoji"]
)
def test_with_too_many_notes_the_start_keeps_its_budget_and_counts_the_rest(mapped, filler):
    add(mapped, [PNPM], kind="decision")
    add(mapped, (f"The {bird}{n} job runs {filler}." for bird in BIRDS for n in range(9)))
    mapped.sb("pin", "Never push to main.")
    mapped.say(prompt(f"{CENTS}. fix the invoice totals."), answer("The totals are fixed."))
    mapped.drain()
    given = start(mapped)
    *listed, rest = part("notes", given)
    assert units(given) <= 8000
    assert len(listed) > 30
    assert rest == f"{136 - len(listed)} more notes: knowledge_search finds them."
    assert PNPM in given
    assert "Never push to main." in given
    assert part("handover", given)


def test_memory_comes_before_the_code_overview(mapped):
    add(mapped, [PNPM])
    mapped.say(*on(days_ago(9), prompt(CENTS)), session="old")
    edit = tool_call("Edit", {"file_path": str(mapped.project / "quotes.py")}, "Edited.")
    mapped.say(prompt("fix the totals of quotes"), *edit)
    mapped.drain()
    parts = re.findall(r"<second-brain-(\w+)>", start(mapped))
    assert parts == ["handover", "notes", "said", "code"]


def test_a_note_from_the_start_is_not_sent_again_until_it_changes(world):
    add(world, ["The staging database listens on port 5433."])
    question = "which port does the staging database listen on?"
    assert "5433" in world.ask(question)
    assert "5433" in start(world)
    assert world.ask(question, "new") == ""
    assert ": given; a session has it from its start\n" in world.sb("why", question)
    [page] = world.wiki.rglob("*staging*.md")
    put(page, page.read_text(encoding="utf-8").replace("5433", "15544"))
    assert "15544" in world.ask(question, "new")


def test_past_sentences_are_given_with_their_dates(world):
    mobile = "our customers are mostly on mobile, so pages should stay small"
    world.say(*on(days_ago(9), prompt(CENTS), prompt("run the tests")), session="one")
    world.say(*on(days_ago(6), prompt(mobile), prompt("ok commit it")), session="two")
    world.drain()
    # A start after compaction has no handover, which would have these sentences already.
    assert part("said", start(world, source="compact")) == [
        f"{days_ago(9)}:",
        f"- {CENTS}",
        f"{days_ago(6)}:",
        f"- {mobile}",
    ]


def test_a_past_sentence_that_was_corrected_is_no_longer_given(world):
    world.say(*on(days_ago(9), prompt("we deploy on Tuesdays")), session="one")
    world.drain()
    assert "Tuesdays" in start(world, source="compact")
    world.say(*on(days_ago(6), prompt("deploys now happen on Thursdays")), session="two")
    world.drain()
    for given in (start(world), start(world, source="compact")):
        assert "Thursdays" in given
        assert "Tuesdays" not in given
    assert "Tuesdays" not in world.ask("do we deploy on Tuesdays?")


@pytest.fixture
def webhook(world):
    output = tool_call("Bash", {"command": "cat log"}, "stripe webhook firing twice: LOGLINE")
    world.say(*on(days_ago(9), prompt(TWICE), *output, answer(RETRIES)), session="one")
    world.say(prompt("add an export of orders to csv"), answer("It is there."), session="two")
    world.drain()
    return world


def test_a_prompt_gets_the_earlier_turn_that_fits_it_once_and_without_tool_output(webhook):
    assert part("earlier", webhook.ask(AGAIN, "new")) == [
        f'- {days_ago(9)}, the person: "{TWICE}"; Claude: "{RETRIES}"'
    ]
    assert webhook.ask(AGAIN, "new") == "" == webhook.ask(AGAIN, "one")
    assert webhook.ask("make the stripe logo on the checkout page larger") == ""


def test_why_shows_the_earlier_turn_that_a_prompt_would_get(webhook):
    start(webhook)
    given = webhook.ask(AGAIN, "new")
    assert RETRIES in given
    assert webhook.json("why", AGAIN)["earlier"] == given


@pytest.mark.parametrize(
    "said",
    ["thanks, the refunds look good now", "commit and push the invoices", "how are you today?"],
)
def test_a_conversational_prompt_gets_no_file_pack(mapped, said):
    assert part("code", mapped.ask(said, "new")) == []
    assert "refunds.py: round_total:1" in part("code", mapped.ask("fix round_total", "new"))


@pytest.mark.parametrize("edited", ["quotes.py", "refunds.py"])
def test_a_recently_edited_file_comes_first_in_a_pack(mapped, edited):
    edit = tool_call("Edit", {"file_path": str(mapped.project / edited)}, "Edited.")
    mapped.say(prompt("tidy the comments a little"), *edit)
    mapped.drain()
    assert part("code", mapped.ask("fix round_total"))[1] == f"{edited}: round_total:1"


def test_a_pointer_to_a_held_note_needs_a_closer_match_than_a_note_does(world):
    note = "Checkout timeouts come from the payment gateway, which drops idle connections."
    held = world.json("remember", note, CLAUDECODE="1")
    loose = "add a refund button to the payment gateway page"
    close = world.ask("why does the payment gateway cause checkout timeouts?")
    assert f"1 unreviewed note matches: fetch ids {held['id']}\n" in close
    assert "idle" not in close
    assert world.ask(loose) == ""
    world.sb("dream", "accept", held["dream"])
    assert note in world.ask(loose)


def test_only_a_short_list_of_notes_has_their_ids(world):
    add(world, [PNPM])
    assert part("notes", start(world))[0].startswith("- [")
    add(
        world,
        [
            f"The {bird} {job} runs nightly, on a queue of its own."
            for bird in BIRDS
            for job in ("import", "export")
        ],
    )
    lines = part("notes", start(world, "second"))
    assert len(lines) == 2 * len(BIRDS) + 1
    assert [line for line in lines if line.startswith("- [")] == []
