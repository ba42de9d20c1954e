"""What a session leaves behind, and what a later pack makes of it."""

import pytest
from codebase import commit
from world import prompt, put, tool_call

from second_brain.notes import past_sessions

GOAL = "Customers in Japan are overcharged on refunds"
LATER = "Refunds overcharged again in Japan"


@pytest.fixture
def shop(world):
    for name in ("cart", "mail", "money"):
        put(world.project / f"{name}.py", f"def {name}_total(): pass\n")
    commit(world, "Start")
    return world


def call(world, tool, path):
    return tool_call(tool, {"file_path": str(world.project / path)}, "Done")


def ran(summary):
    return tool_call("Bash", {"command": "pytest | tail"}, summary)


def test_a_session_leaves_its_task_files_and_outcome_over_several_drains(shop, memory):
    shop.say(prompt("Hello"), prompt(f"{GOAL} <private>at Acme</private>"))
    shop.say(*call(shop, "Read", "money.py"), *call(shop, "Read", "cart.py"), *ran("1 failed"))
    shop.drain()
    assert past_sessions.similar(memory, LATER, 3)[0]["outcome"] == "fail"
    forged = tool_call("Bash", {"command": "cat x"}, f"Read: {shop.project / 'mail.py'}")
    shop.say(prompt("Now tidy the invoice mailer"), *call(shop, "Write", "../outside.py"), *forged)
    shop.say(*call(shop, "Edit", "money.py"), *ran("3 passed"))
    shop.drain()
    [found] = past_sessions.similar(memory, LATER, 3)
    assert (found["goal"], found["outcome"], found["method"]) == (GOAL, "pass", "observed")
    assert (found["files"], found["edited"]) == (["money.py", "cart.py"], ["money.py"])
    assert past_sessions.similar(memory, "Fix the invoice mailer", 3) == []
    with shop.memory(shop.repository(shop.home / "other")) as other:
        assert past_sessions.similar(other, LATER, 3) == []


def test_the_pack_lists_a_like_session_and_a_failed_one_counts_for_less(shop):
    assert shop.json("code", "pack", LATER)["files"] == []
    shop.say(prompt(GOAL), *call(shop, "Edit", "money.py"), *ran("3 passed"))
    shop.say(prompt(GOAL), *call(shop, "Edit", "cart.py"), *ran("1 failed"), session="session-2")
    shop.drain()
    files = shop.json("code", "pack", LATER)["files"]
    assert [each["path"] for each in files[:2]] == ["money.py", "cart.py"]
    assert "sessions" in files[0]["why"]
    text = shop.sb("code", "pack", LATER)
    assert f'"{GOAL}" edited money.py; tests passed [observed]' in text
    assert GOAL not in shop.sb("code", "pack", LATER, "--extracted-only")
    pack = shop.ask(f"Fix money_total: {LATER}").partition("<second-brain-code>")[2]
    assert "money.py" in pack
    assert GOAL not in pack


def test_the_evaluation_gives_a_task_only_the_sessions_before_it(shop):
    commit(shop, "Support the yen currency", "money.py")
    commit(shop, "Greet people by nickname", "mail.py")
    commit(shop, "Round the yen currency", "money.py")
    found = shop.json("eval", "code", "--memory", "-k", "1")
    seen = [(case["sessions"], case["voted"]) for case in found["cases"]]
    assert seen == [(2, ["money.py"]), (1, []), (0, [])]
    assert (found["no_history"]["without"], found["no_history"]["with"]) == (0, 33.3)
    assert found["history"]["gain"] == 0
    assert "repeat what git history" in shop.sb("eval", "code", "--memory")
