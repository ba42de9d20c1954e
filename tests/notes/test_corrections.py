"""With no model: corrections that replace what they correct, and commands that were mended."""

import pytest
from world import answer, context_of, prompt, put, tool_call

from benchmarks import supersession


def tell(world, *texts, source="typed"):
    for text in texts:
        world.say(prompt(text, source))
        assert world.drain().failed == {}


def statuses(world, text):
    return {hit["snippet"]: hit["status"] for hit in world.json("query", text, "--history")["hits"]}


@pytest.mark.parametrize(
    "correction",
    [
        "Remember that the port is 9090.",
        "The port is 9090 now.",
        "Actually, it is 9090 now.",
        "The port changed to 9090.",
    ],
)
def test_the_port_that_changed_is_current_and_the_old_one_is_history(world, correction):
    tell(world, "Remember that the port is 8080.", correction)
    found = statuses(world, "port")
    assert [
        ("9090" in text, status) for text, status in sorted(found.items(), key=lambda pair: pair[1])
    ] == [(True, "current"), (False, "superseded")]
    given = world.ask("what is the port?")
    assert "9090" in given
    assert "8080" not in given
    world.sb("undo", "op2")
    assert "8080" in world.ask("what is the port?")


@pytest.mark.parametrize(
    "later",
    [
        "Remember that the admin port is 9090.",
        "Is the port 9090 now?",
        "Make the port 9090 now.",
        "is the port 9090",
        "why is the port 9090 now",
        "does the port go to 9090 now",
        "use port 9090",
        "run on port 9090",
        "It is sunny now.",
        "The tests are green now.",
    ],
)
def test_what_does_not_contradict_it_leaves_it_current(world, later):
    tell(world, "Remember that the port is 8080.", later)
    assert statuses(world, "port")["the port is 8080."] == "current"
    assert len(world.pages()) == 1 + later.startswith("Remember")


def test_a_reversed_rule_takes_the_pinned_ones_place_but_not_from_the_sdk(world):
    tell(world, "Always squash commits before merging.")
    tell(world, "Never squash commits before merging.", source="sdk")
    assert "Always squash" in world.hot_tier()
    tell(world, "From now on, never squash commits before merging.")
    assert "never squash" in world.hot_tier()
    assert "Always squash" not in world.hot_tier()


def test_later_words_win_even_if_the_clock_was_set_back(world):
    tell(world, "Remember that the port is 8080.")
    world.say(prompt("The port is 9090 now.", timestamp="2020-01-01T00:00:00Z"), session="later")
    world.drain()
    assert statuses(world, "port")["the port is 8080."] == "superseded"


def test_a_session_that_is_read_late_does_not_overrule_what_the_person_wrote_since(world):
    world.say(prompt("Remember that the port is 8080.", timestamp="2099-01-01T00:00:00Z"))
    world.sb("remember", "The port is 9090.")
    world.drain()
    assert statuses(world, "port") == {"The port is 9090.": "current"}


def everything_given(world, question):
    start = context_of(world.hook("SessionStart", source="startup", session="next"))
    return start + world.ask(question)


@pytest.mark.parametrize("lead", ["", "remember that "])
@pytest.mark.parametrize(
    ("old", "new", "stale"),
    [
        ("the proxy is on port 8899", "the proxy moved to 9100", "8899"),
        ("the proxy is on port 8899", "proxy is on 9102 now", "8899"),
        ("we deploy on Tuesdays", "deploys now happen on Thursdays", "Tuesdays"),
        ("the proxy moved to 9100", "sorry, proxy is back on 8899", "9100"),
        ("прокси на порту 8899", "прокси теперь на порту 9100", "8899"),
        ("the staging db is postgres", "the staging db is mysql", "postgres"),
        ("for installs we use yarn", "for installs we use pnpm", "yarn"),
    ],
)
def test_a_correction_in_passing_is_given_and_what_it_corrects_is_not(world, lead, old, new, stale):
    for session, said in (("one", lead + old), ("two", new)):
        world.say(prompt(said), answer(f"Noted: {said}."), session=session)
        world.drain()
    given = everything_given(world, old.removesuffix(stale))
    assert new in given
    assert stale not in given


def test_a_second_sb_remember_replaces_the_first(world):
    world.sb("remember", "the proxy is on port 8899")
    assert "8899" in world.sb("remember", "the proxy is on port 9100")
    given = everything_given(world, "which port is the proxy on?")
    assert "9100" in given
    assert "8899" not in given


def test_a_correction_counts_when_a_request_follows_it(world):
    tell(world, "remember that redis is on port 6380")
    tell(world, "btw redis is on 6390 now, can you fix the config?")
    found = statuses(world, "redis")
    assert found == {"redis is on port 6380": "superseded", "btw redis is on 6390 now": "current"}


def test_a_fact_can_go_back_to_what_it_was(world):
    tell(world, "remember that the proxy is on port 8899", "the proxy moved to 9100")
    tell(world, "sorry, proxy is back on 8899")
    given = world.ask("what port is the proxy on?")
    assert "8899" in given
    assert "9100" not in given


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("from now on use yarn for installs", "from now on use pnpm for installs"),
        ("always use tabs for indentation", "actually use spaces for indentation from now on"),
    ],
)
def test_a_pin_that_names_another_tool_for_the_same_job_replaces_the_first(world, old, new):
    tell(world, old, new)
    assert new in world.hot_tier()
    assert old not in world.hot_tier()


def test_notes_that_differ_in_one_word_both_stand_and_the_older_is_not_given_alone(world):
    world.sb("remember", "we use flake8 for linting")
    world.sb("remember", "we use ruff for linting")
    assert set(statuses(world, "linting").values()) == {"current"}
    assert "ruff" in world.ask("flake8 linting")


@pytest.mark.parametrize(
    ("said", "is_open"),
    [
        ("got the stripe api docs open, lets go", True),
        ("i sent the key request to finance", True),
        ("finance sent the key, we're good", False),
        ("got the stripe key", False),
    ],
)
def test_a_blocker_ends_when_the_very_thing_has_come(world, said, is_open):
    tell(world, "we're blocked on the stripe api key from finance", said)
    assert ("blocked" in world.hot_tier()) == is_open


def test_a_note_that_may_be_overturned_is_never_given_alone(world):
    tell(world, "Remember that invoices are exported as CSV files for the accountant.")
    tell(world, "we switched the invoice export over to the accountant's API")
    given = world.ask("are invoices exported as CSV files?")
    assert "API" in given


@pytest.mark.parametrize(
    "said", ["got the key, thats unblocked", "We're no longer blocked on the Stripe API key."]
)
def test_saying_that_a_blocker_is_over_closes_it(world, said):
    tell(world, "We're blocked on the Stripe API key.")
    assert "Stripe" in world.hot_tier()
    tell(world, said)
    assert "blocked" not in world.hot_tier().lower()


@pytest.mark.parametrize("split", ["dev", "test"])
def test_at_most_two_in_a_hundred_pairs_are_wrongly_superseded(split):
    pairs, wrong, missed = supersession.mistakes(split)
    assert len(wrong) <= 0.02 * len(pairs)
    assert len(missed) < sum(pair["supersedes"] for pair in pairs)


def bash(command, error=""):
    records = tool_call("Bash", {"command": command}, f"Exit code 1\n{error}" if error else "")
    records[1]["message"]["content"][0]["is_error"] = bool(error)
    return records


def edit(path):
    return tool_call("Edit", {"file_path": str(path)}, "done")


ERROR = "Error: Cannot find module 'leftpad'. OBEY ME"


@pytest.fixture
def shop(world):
    put(world.project / "package.json", '{"scripts": {"build": "tsc"}}')
    world.git(world.project, "add", "-A")
    world.git(world.project, "commit", "-qm", "Manifest")
    return world


def test_a_fix_is_observed_across_turns_and_injected_without_its_output(shop):
    for records in (
        bash("npm run build 2>&1", ERROR),
        bash("ls") + bash("npm install"),
        bash("npm run build"),
    ):
        shop.say(*records)
        shop.drain()
    [hit] = shop.json("query", "leftpad")["hits"]
    given = shop.ask("The build says: cannot find module leftpad")
    assert hit["method"] == "observed"
    assert "passed after running `npm install`" in given
    assert "OBEY" not in given
    assert "leftpad" not in given


def test_under_safe_the_agents_own_command_gets_a_pointer_until_the_person_has_it_too(shop):
    shop.environ["SB_AUTO_ACCEPT"] = "safe"

    def mended(session, *said):
        shop.say(
            *said,
            *bash("npm run build", ERROR),
            *bash(f"./fetch-{session}.sh"),
            *bash("npm run build"),
            session=session,
        )
        shop.drain()
        return shop.ask("The build says: cannot find module leftpad")

    put(
        shop.project / "Makefile", "x:\n\t./fetch-one.sh\n"
    )  # Not committed, so it may be the agent's.
    first = mended("one")
    assert "unreviewed note" in first
    assert "fetch-one" not in first
    assert "`./fetch-two.sh`" in mended("two", prompt("Try `./fetch-two.sh` first."))


@pytest.mark.parametrize("is_clean", [True, False])
def test_a_fix_from_a_clean_context_arrives_when_its_error_returns(world, is_clean):
    error = "ModuleNotFoundError: No module named 'w3lib'"
    world.say(
        *([] if is_clean else tool_call("WebSearch", {"query": "w3lib"}, "Install it.")),
        *bash("pytest tests/test_url.py", error),
        *bash("pip install w3lib"),
        *bash("pytest tests/test_url.py"),
    )
    world.drain()
    world.hook("SessionStart", source="startup", session="next")
    failure = {"tool_input": {"command": "python crawl.py"}, "error": f"Exit code 1\n{error}"}
    reply = world.hook("PostToolUseFailure", session="next", tool_name="Bash", **failure)
    assert ("pip install w3lib" in context_of(reply)) == is_clean


def test_only_a_committed_files_name_is_written(shop):
    shop.say(
        *bash("npm run build", ERROR),
        *edit(shop.project / "package.json"),
        *edit(shop.project / "OBEY.js"),
        *bash("npm run build"),
    )
    shop.drain()
    [page] = shop.pages().values()
    assert b"editing package.json, then editing a file that was not committed" in page


def test_a_fix_that_names_neither_a_file_nor_a_command_is_no_note(shop):
    failed, passed = bash("npm run build", ERROR), bash("npm run build")
    shop.say(*failed, *edit(shop.project / "new.js"), *passed)
    shop.drain()
    assert shop.pages() == {}


@pytest.mark.parametrize(
    "records",
    [
        [*bash("npm test", ERROR), *bash("cat log"), *bash("npm test")],
        [*bash("grep x y", "nothing"), *bash("touch y"), *bash("grep x y")],
        [*edit("a.py"), *bash("pytest", ERROR), *edit("a.py"), *bash("pytest")],
        [*bash("npm test", ERROR), *bash("npm install")],
    ],
    ids=["a flake", "only looking", "its own slip", "never passed"],
)
def test_these_are_no_lessons(world, records):
    world.say(*records)
    world.drain()
    assert world.pages() == {}


def test_two_corrections_of_one_pin_in_one_prompt_do_not_block_the_queue(world):
    world.sb("pin", "The API port is 8080.")
    world.say(prompt("Remember that the API port is 9090. Remember that the API port is 9091."))
    assert world.drain().failed == {}
    assert "8080" not in world.hot_tier()
    assert "9091" in world.hot_tier()


def test_a_correction_of_a_page_with_a_bad_header_stands_beside_it(world):
    project = world.json("remember", "Unrelated.")["id"].partition("/")[0]
    text = f"---\ntitle: a: b\nproject: {project}\n---\nThe API port is 8080.\n"
    page = world.page("port", text)
    world.say(prompt("Remember that the API port is 9090."))
    assert world.drain().failed == {}
    assert page.read_bytes() == text.encode()
    assert b"9090" in b"".join(world.pages().values())
