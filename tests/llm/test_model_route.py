"""Which account is used, and what becomes of a call that is cut, declined or refused."""

import json
import re
import shutil
import sys
import time

import pytest
from scripted_api import Error, Stop, candidates, nothing
from world import answer, prompt, put, run_stage_two_forked

from second_brain.clock import DAY
from second_brain.errors import UserError
from second_brain.learning import pipeline
from second_brain.llm import calls, models, route
from second_brain.search import model
from second_brain.settings import Settings
from second_brain.store.conversations import sessions

KEY = "dummy-key-that-is-longer-than-twenty"
BEDROCK = {"CLAUDE_CODE_USE_BEDROCK": "1"}
QUOTE = "the gateway drops connections that idle for ten seconds"


@pytest.fixture(autouse=True)
def quick_stage_two(monkeypatch):
    run_stage_two_forked(monkeypatch)


@pytest.fixture
def person(world):
    """Has a key in the environment, and a client that says nothing."""
    if sys.platform == "win32":
        pytest.skip("the stand-in is a shell script")
    put(world.home / "bin" / "claude", "#!/bin/sh\n").chmod(0o755)
    path = f"{world.home / 'bin'}:{world.environ['PATH']}"
    world.environ |= {"SB_LLM": "auto", "ANTHROPIC_API_KEY": KEY, "PATH": path}
    return world


def drain(world, seconds):
    return world.drain(background=True, clock=lambda: time.time() + seconds)


@pytest.mark.parametrize(
    ("answered", "environ", "in_settings", "via", "account"),
    [
        ("approved", {}, {}, "api", "API key"),
        ("approved", {"SB_LLM": "claude"}, {}, "claude", "API key"),
        ("approved", BEDROCK, {}, "claude", "Amazon Bedrock"),
        ("approved", {}, {"CLAUDE_CODE_USE_VERTEX": True}, "claude", "Google Vertex AI"),
        ("approved", BEDROCK, {"CLAUDE_CODE_USE_BEDROCK": "0"}, "api", "API key"),
        ("approved", {"ANTHROPIC_AUTH_TOKEN": "dummy"}, {}, "claude", "auth token"),
        ("rejected", {}, {}, "claude", "subscription"),
        ("never asked", {}, {}, "claude", "subscription"),
        ("rejected", {"SB_LLM": "api"}, {}, "api", "API key"),
    ],
)
def test_the_account_is_the_clients(person, answered, environ, in_settings, via, account):
    answers = {"customApiKeyResponses": {answered: [KEY[-20:]]}}
    put(person.home / ".claude.json", json.dumps(answers))
    put(person.home / ".claude" / "settings.json", json.dumps({"env": in_settings}))
    settings = Settings(person.environ | environ)
    assert route.choose(settings)[:2] == (via, account)
    assert (KEY in route.child_environment(settings).values()) == (account == "API key")


def test_a_stray_key_is_not_used_even_when_there_is_no_client(world, api):
    world.environ |= {"SB_LLM": "auto", "PATH": str(world.home)}
    assert "you have not approved ANTHROPIC_API_KEY" in world.sb("auth", "status")
    assert "not tried" in world.sb("auth", "doctor")
    assert api.headers == []


def test_a_project_with_a_provider_of_its_own_shares_no_worker_with_another(person):
    work, other = person.project, person.home / "other"
    put(work / ".claude" / "settings.local.json", json.dumps({"env": BEDROCK}))
    from_work = Settings(person.environ | BEDROCK | {"CLAUDE_PROJECT_DIR": str(work)})
    from_other = Settings(person.environ | {"CLAUDE_PROJECT_DIR": str(other)})
    assert not calls.why_not(from_work, work)
    assert not calls.why_not(from_other, other)
    assert calls.why_not(from_work, other)
    assert calls.why_not(from_other, work)
    person.say(answer("Something."))
    assert person.drain().failed == {}
    assert person.json("status")["awaiting_model"] == 1


@pytest.mark.parametrize(
    "of_client",
    [
        BEDROCK,
        {"ANTHROPIC_AUTH_TOKEN": "dummy"},
        {"ANTHROPIC_API_KEY": "a-key-that-was-never-approved"},
        {"ANTHROPIC_BASE_URL": "http://gateway.invalid"},
    ],
)
def test_a_conversation_goes_only_by_the_account_that_it_was_held_on(person, api, of_client):
    person.environ["ANTHROPIC_API_KEY"] = KEY
    approved = {"customApiKeyResponses": {"approved": [KEY[-20:]]}}
    put(person.home / ".claude.json", json.dumps(approved))
    usual, person.environ = person.environ, person.environ | of_client
    person.say(answer("It is the heron."), session="apart")
    with person.memory() as memory:
        assert pipeline.may_send(memory, sessions.get(memory.db, "apart"))
    person.environ = usual
    person.say(answer("It is the wombat."))
    person.drain()
    sent = json.dumps(api.extraction_requests)
    assert "wombat" in sent
    assert "heron" not in sent
    assert KEY[-20:].encode() not in person.stored()


def test_an_imported_conversation_keeps_to_the_settings_where_it_began(person):
    folder = person.project / "service"
    put(folder / ".claude" / "settings.local.json", json.dumps({"env": BEDROCK}))
    file = put(person.home / "old.jsonl", json.dumps(prompt("Hello.", cwd=str(folder))) + "\n")
    with person.memory() as memory:
        session = sessions.adopt(memory.db, "old", memory.project, str(file), str(memory.root), 0)
        assert not pipeline.may_send(memory, session)


@pytest.mark.parametrize(
    ("name", "rates"),
    [
        ("haiku", (0.1, 0.5)),
        ("claude-haiku-4-5-20251001", (1, 5)),
        ("us.anthropic.claude-sonnet-4-6", (3, 15)),
        ("claude-sonnet-5-6", (2, 10)),
        ("claude-opus-5", (5, 25)),
        ("claude-opus-4-20250514", (15, 75)),
        ("claude-opus-5-6", (4, 20)),
        ("claude-fable-5-2", (10, 50)),
    ],
)
def test_a_price_follows_the_version(name, rates):
    assert models.rates(name) == rates


def test_an_unknown_model_is_called_with_room_to_think_and_then_without_effort(world, api):
    world.environ["SB_MODEL_FAST"] = "wombat-9"
    api.extractions.append(Error(400, "This model does not support the effort parameter."))
    world.say(answer("Something."))
    assert world.drain().failed == {}
    first, second = api.extraction_requests
    assert first["output_config"]["effort"] == "low"
    assert first["max_tokens"] > 4000
    assert "effort" not in second["output_config"]


@pytest.mark.parametrize(
    "failure",
    [
        Stop("max_tokens"),
        Stop("refusal"),
        Error(400, "Output blocked by content filtering policy"),
        Error(400, "messages: text content blocks contain invalid characters"),
        Error(413, "Request exceeds the maximum size"),
    ],
)
@pytest.mark.logs_errors
def test_only_the_turn_that_gets_no_answer_waits_and_it_is_learned_later(world, api, failure):
    answered = []

    def reply(request):
        if "Step-2" in (sent := json.dumps(request)):
            return failure
        answered.extend(re.findall(r"Step-\d", sent))
        return nothing(request)

    api.extractions += [reply] * 20
    said = [(prompt(f"Step-{n}?"), answer(f"I found that {QUOTE}.")) for n in range(4)]
    world.say(*(turn for exchange in said for turn in exchange), event="SessionEnd")
    for hour in range(3):
        drain(world, hour * 3600)
    assert answered == ["Step-0", "Step-1", "Step-3"]

    api.extractions[:] = [candidates({"kind": "lesson", "text": QUOTE, "quote": QUOTE})]
    drain(world, 2 * DAY)
    assert re.findall(r"Step-\d", json.dumps(api.extraction_requests[-1])) == ["Step-2"]
    assert len(world.pages()) == 1
    assert world.json("status")["awaiting_model"] == 0


@pytest.mark.parametrize(
    "said",
    [
        "This organization has been disabled.",
        "The provided model identifier is invalid.",
        "Invalid model name passed in model=wombat",
    ],
)
@pytest.mark.logs_errors
def test_an_error_about_the_account_or_the_model_postpones_no_turn(world, api, said):
    api.extractions.append(Error(400, said))
    world.say(answer("Something."), event="SessionEnd")
    assert "account or the model" in str(drain(world, 0).failed)
    assert not drain(world, 120).failed
    assert world.json("status")["awaiting_model"] == 0


@pytest.mark.logs_errors
def test_a_session_that_always_fails_holds_up_no_other(world, api):
    api.extractions += [lambda asked: 500 if "heron" in json.dumps(asked) else nothing(asked)] * 9
    for word in ("wombat", "heron-1", "heron-2"):
        world.say(answer(f"It is the {word}."), session=word, event="SessionEnd")
    for hour in range(3):
        drain(world, hour * 3600)
    assert "wombat" in json.dumps(api.extraction_requests)


@pytest.mark.logs_errors
def test_an_error_keeps_its_message_and_its_wait(world, api):
    api.extractions.append(Error(429, "Too many tokens a minute.", retry_after="7200"))
    world.say(answer("Something."), event="SessionEnd")
    assert "Too many tokens a minute" in str(drain(world, 0).failed)
    drain(world, 7000)
    assert len(api.extraction_requests) == 1
    drain(world, 7300)
    assert len(api.extraction_requests) == 2


@pytest.mark.logs_errors
def test_an_empty_balance_is_told_once_and_left_alone_until_it_is_mended(world, api):
    api.extractions += [Error(400, "Your credit balance is too low.")] * 20
    world.say(answer("Something."), event="SessionEnd")
    told = []
    for day in range(9):
        drain(world, day * (DAY + 60))
        told += world.hook("Stop").values()
    assert len(api.extraction_requests) == 7
    assert len(told) == 1
    assert "add credit" in told[0]
    api.extractions.clear()
    world.sb("auth", "doctor")
    drain(world, 10 * DAY)
    assert world.json("status")["awaiting_model"] == 0


def test_the_embedding_model_is_used_only_with_its_pinned_content(model_cache, tmp_path):
    pinned = model.locate(Settings({"HOME": str(tmp_path), "HF_HOME": str(model_cache)}))
    settings = Settings({"HOME": str(tmp_path), "HF_HOME": str(tmp_path)})
    repository = tmp_path / "hub" / pinned.tokenizer.parents[2].name
    earlier = shutil.copytree(pinned.tokenizer.parent, repository / "snapshots" / "earlier")
    put(repository / "refs" / "main", "earlier")
    assert "@earlier:" in model.locate(settings).key

    put(earlier / "tokenizer.json", "{}")
    assert model.locate(settings) is None
    earlier.rename(earlier.with_name(pinned.tokenizer.parent.name))
    with pytest.raises(UserError, match="SHA-256"):
        model.verify(model.locate(settings))
