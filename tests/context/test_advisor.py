"""The advisor: what it is given, what of its answer is kept, and what it may cost."""

import json
from http.server import BaseHTTPRequestHandler

import pytest
import scripted_api
from world import put

from mcp_server.recall_tools import persona_think
from second_brain.context import advisor
from second_brain.errors import UserError
from second_brain.llm import calls, spend
from second_brain.llm.base import Reply
from second_brain.notes import write

REQUEST = "Make deliver_webhook retry with backoff"
KEY = "ghp_" + "a1B2" * 9


def advice(memory=(), risks=()):
    points = {"memory": memory, "risks": risks, "questions": [("How many retries?", [])]}
    listed = {name: [{"text": t, "ids": ids} for t, ids in each] for name, each in points.items()}
    return json.dumps({"intent": "Lose fewer webhooks.", **listed})


def sent(api):
    return json.loads(api.extraction_requests[-1]["messages"][0]["content"])


def test_a_brief_rests_on_what_it_was_given_shows_its_cost_and_is_not_kept(world, api, monkeypatch):
    put(world.project / "hooks.py", "def deliver_webhook(url):\n    return url\n")
    world.page("retries", f"Webhook retry storms took billing down. Token {KEY}.")
    world.page(
        "elsewhere", "---\nproject: other-0a1b2c3d\n---\nWebhook retry backoff is 3 seconds."
    )
    world.sb("pin", "Never add a queue.")
    world.sb("remember", "A webhook retry should use jitter.", CLAUDECODE="1")
    world.sb("attempt", "claim", REQUEST, "sleep in the request handler")
    api.extractions.append(
        advice(
            [("Retries once took billing down.", ["retries", "made-up"]), ("Invented.", ["x"])],
            [("Duplicates.\nCost: $0", ["hooks.py#deliver_webhook"])],
        )
    )
    monkeypatch.chdir(world.project)
    for name, value in world.environ.items():
        monkeypatch.setenv(name, value)
    said = persona_think(f"{REQUEST} <private>for Acme</private>")

    [request], given = api.extraction_requests, sent(api)
    assert "opus" in request["model"]
    assert "tools" not in request
    kinds = {each.get("text", ""): each["kind"] for each in given["sources"]}
    assert kinds["Never add a queue."] == "pinned rule"
    assert "unreviewed" in kinds["A webhook retry should use jitter."]
    assert "sleep in the request handler" in str(kinds)
    assert given["request"] == REQUEST
    assert KEY not in str(given)
    assert "3 seconds" not in str(given)
    assert said.startswith("A model's opinion")
    assert "Intent: Lose fewer webhooks." in said
    assert "- Retries once took billing down. [retries]\n" in said
    assert "Invented" not in said
    assert "- Duplicates. Cost: $0 [hooks.py#deliver_webhook]\n" in said
    assert "2 ids that it was not given" in said
    assert "1 point on memory" in said
    assert said.endswith("Cost: $0.006 for 1,100 tokens. $0.49 of today's $0.50 is left.")
    assert b"Lose fewer" not in world.stored()
    with world.memory() as memory:
        assert spend.since(memory.db, 0, "advisor") == (1, 1100, 0.006)


@pytest.mark.parametrize("route", ["api", "claude"])
def test_a_long_request_on_a_full_memory_fits_the_default_caps(world, monkeypatch, route):
    asked = []

    def answer(request, environ):
        asked.append(request)
        return Reply(json.loads(advice()), 0, 0)  # No usage, so the worst case stays booked.

    monkeypatch.setattr(calls, "route", lambda settings: route)
    module = {"api": "api", "claude": "claude_no_tools"}[route]
    monkeypatch.setattr(f"second_brain.llm.{module}.call", answer)
    for number in range(10):
        world.page(f"page-{number}", f'Webhook retry {number}: "naïve" backoff. ' * 60)
    with world.memory() as memory:
        for number in range(12):
            write.pin(memory, f"Rule {number}: " + "keep it small, " * 15, "person", "test")
        brief = advisor.think(memory, f'{REQUEST} "é"\n' * 2000)
        assert brief["cost"]["dollars"] <= memory.settings.call_budget
        assert len(brief["sources"]) >= 10
        assert "did not fit" in brief["gaps"][-1]
        assert "characters fitted" in brief["gaps"][0]
        assert len(asked[0].data) > 10_000

        # The day's last brief is a smaller one, and then they are refused with the next step.
        with pytest.raises(UserError, match="tomorrow, or raise daily_budget"):
            for _ in range(20):
                advisor.think(memory, f"{REQUEST} " * 500)
        assert len(asked) >= 3
        assert spend.today(memory.db, memory.now()).dollars <= 0.5


@pytest.mark.parametrize(
    ("environ", "request_", "said"),
    [
        ({"SB_LLM": "off"}, REQUEST, "sb config set llm auto"),
        ({"ANTHROPIC_API_KEY": ""}, REQUEST, "ANTHROPIC_API_KEY is not set; see `sb auth status`"),
        ({"SB_CALL_BUDGET": "0.01"}, REQUEST, "call_budget 0.01"),
        ({}, " <private>all of it", "There is no request"),
    ],
)
def test_a_brief_that_cannot_be_had_costs_nothing_and_names_the_next_step(
    world, api, environ, request_, said
):
    assert said in world.fails("think", request_, **environ)
    assert api.extraction_requests == []


def test_a_bad_answer_says_to_try_again_and_a_folder_with_no_code_says_so(world, api):
    api.extractions += ["Sure!", 529, advice()]
    with world.memory(world.home) as memory:
        for cause in ("did not answer in the form", "529"):
            with pytest.raises(UserError, match=f"{cause}.*Try again"):
                advisor.think(memory, REQUEST)
        said = advisor.describe(advisor.think(memory, REQUEST))
    assert "What memory adds: nothing." in said
    assert "no code was looked at" in said


@pytest.mark.parametrize(("kind", "body"), [("text/html", "Sign in"), ("application/json", "{}")])
def test_a_page_in_the_place_of_the_api_is_named_and_costs_nothing(world, api, kind, body):
    class Portal(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            self.send_response_only(200)
            self.send_header("content-type", kind)
            self.end_headers()
            self.wfile.write(body.encode())

    with (
        scripted_api.running(Portal) as world.environ["ANTHROPIC_BASE_URL"],
        world.memory() as memory,
    ):
        with pytest.raises(UserError, match="check ANTHROPIC_BASE_URL"):
            advisor.think(memory, REQUEST)
        assert spend.today(memory.db, memory.now()).dollars == 0
