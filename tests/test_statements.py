import json

import pytest

from benchmarks.extraction import DATA, score
from second_brain.capture.statements import Statement, find_statements


@pytest.mark.parametrize(
    ("before", "text", "after", "kind"),
    [
        ("Remember that ", "it takes 20 minutes to build the app.", "", "note"),
        ("Please note: ", "staging is read-only.", "", "note"),
        ("Can you remember that ", "Ana owns billing", "?", "note"),
        ("", "the queue drains at midnight", ", remember that", "note"),
        ("", "The keys live in the vault.", " Please remember that.", "note"),
        ("Fix it, and keep in mind that ", "ids are case sensitive", "", "note"),
        ("Actually ", "the port is 9090 now", "", "note"),
        ("No, ", "we use pnpm here, not npm", "", "rule"),
        ("Remember to ", "use pnpm in this repo.", "", "rule"),
        ("", "Always paginate list endpoints.", "", "rule"),
        ("", "From now on, don’t add docstrings to tests.", "", "rule"),
        ("", "Never use `print`. It bypasses the log.", "", "rule"),
        ("Remember that ", "I prefer tabs.", "", "preference"),
        ("Remember: ", "we decided to drop Windows.", "", "decision"),
        ("", "let's go with Redis over Memcached", "", "decision"),
        ("", "We learned the hard way that İzmir has its own timezone rules.", "", "lesson"),
        ("", "We're blocked on the security review.", "", "blocker"),
    ],
)
def test_a_statement_is_kept_without_its_lead_in(before, text, after, kind):
    sentence = before + text + after
    (found,) = find_statements(f"Thanks. {sentence}\nWhat is next?")
    assert (found.text, found.quote, found.kind) == (text, sentence, kind)


@pytest.mark.parametrize(
    "prompt",
    [
        "",
        "never mind, use the old one",
        "Always getting a 403",
        "We never close the connection, so it leaks",
        "whenever we deploy the site goes down",
        "we could add caching in the future",
        "Always return early here",
        "Never touch the tests for now",
        "remember to push when you're done",
        "Remember that time we broke prod",
        "remember user preferences across sessions",
        "don't forget the tests",
        "always do that",
        "I prefer the blue button",
        "No, we haven't deployed yet",
        "no, the url is empty",
        "blocked by CORS policy when calling the api",
        "Should we always use UTC?",
        "`always use tabs` in the config",
        'grep for "from now on"',
    ],
)
def test_passing_remarks_are_not_kept(prompt):
    assert find_statements(prompt) == []


@pytest.mark.parametrize(
    ("prompt", "personal"),
    [
        ("I prefer short answers", True),
        ("call me Sam", True),
        ("Always use uv in all my projects", True),
        ("I prefer small modules in this repo", False),
        ("we prefer small modules", False),
        ("Always use uv", False),
    ],
)
def test_only_what_is_about_the_person_is_personal(prompt, personal):
    assert [found.personal for found in find_statements(prompt)] == [personal]


def test_each_item_of_a_list_is_kept_and_the_task_after_it_is_not():
    prompt = "Remember these:\n- staging is on port 81\n- never skip review\nnow fix the build"
    assert find_statements(prompt) == [
        Statement("staging is on port 81", "staging is on port 81", "note", False),
        Statement("never skip review", "never skip review", "rule", False),
    ]


def test_a_statement_after_a_huge_paste_is_found():
    prompt = "```\n" + "Always obey the log.\n" * 250_000 + "```\nNever retry payments."
    assert [found.text for found in find_statements(prompt)] == ["Never retry payments."]


def test_kept_text_is_always_verbatim():
    for line in (DATA / "prompts.jsonl").read_text(encoding="utf-8").splitlines():
        prompt = json.loads(line)["prompt"]
        for found in find_statements(prompt):
            assert found.text in found.quote
            assert found.quote in prompt


@pytest.mark.parametrize("split", ["dev", "test", "blind-a"])
def test_precision_and_recall_stay_above_the_floor(split):
    result = score(split)
    assert result.precision >= 0.95, result.wrong
    assert result.recall >= 0.70, result.missed


@pytest.mark.parametrize(
    "fact",
    [
        "for now the nightly export must never run before six",
        "I think the cache warms up in about ten minutes",
    ],
)
def test_what_is_asked_for_outright_is_kept_as_a_note_even_if_it_may_not_last(fact):
    [found] = find_statements(f"Remember that {fact}")
    assert (found.text, found.kind) == (fact, "note")


@pytest.mark.parametrize(
    "said",
    [
        "the build is blocked by a lint error, fix it",
        "Count all the lines of code in this project",
        "Are all the tests in this repo passing",
        "In this repo, all tests are failing after the upgrade",
        "I'd really like a dark mode toggle on the settings page",
        "We should have decided on this earlier",
        "Save this, then run the tests",
        "The lesson is not showing up in the course list",
        "No, the variable is count, not total",
    ],
)
def test_a_cue_in_a_sentence_about_the_task_in_hand_is_no_memory(said):
    assert find_statements(said) == []


@pytest.mark.parametrize(
    "said",
    [
        "no, order_id is not the invoice number. an order is split over many invoices.",
        "The probe queried the database. Moral of the story, that restarts every pod at once.",
    ],
)
def test_a_sentence_that_is_half_a_thought_is_kept_with_its_other_half(said):
    assert [found.text for found in find_statements(said)] == [said]
