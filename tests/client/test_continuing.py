"""Work that is left half done, and a new session that says only "continue"."""

import json

import pytest
from scripted_api import tool
from world import put

pytestmark = pytest.mark.client
REQUEST = "invoices are off by a cent sometimes, fix it and add the csv export"
CORRECTION = "no dont use floats for money, we keep amounts in integer cents"
CAUSE = "The root cause is that each line was rounded before the sum."
CLOSING = "The rounding is fixed and the tests pass. The CSV export is not started."
TEST = "python3 -m unittest -q"
TEST_FILE = """\
import unittest, invoice
class Total(unittest.TestCase):
    def test_total(self):
        self.assertEqual(invoice.total([1.4, 1.4]), 3)
"""


@pytest.mark.parametrize("has_model", [False, True], ids=["with no model", "with a model"])
def test_continue_is_sent_what_was_done_what_is_left_the_cause_and_a_correction(client, has_model):
    world = client.world
    source = put(
        world.project / "invoice.py", "def total(lines):\n    return sum(map(round, lines))\n"
    )
    put(world.project / "test_invoice.py", TEST_FILE)
    world.git(world.project, "add", "-A")
    world.git(world.project, "commit", "-qm", "Add invoices")
    if has_model:
        del client.environ["SB_LLM"]
        lesson = {"kind": "lesson", "text": CAUSE, "quote": CAUSE, "files": ["invoice.py"]}
        client.api.extractions.append(json.dumps({"candidates": [lesson]}))
    fix = {"old_string": "sum(map(round, lines))", "new_string": "round(sum(lines))"}
    with client.session("--allowedTools", "Bash,Read,Edit,TaskCreate,TaskUpdate") as first:
        first.say(
            REQUEST,
            tool("TaskCreate", subject="Fix the rounding", description="In total()."),
            tool("TaskCreate", subject="Add the CSV export", description="A row a line."),
            tool("Bash", command=TEST),
            tool("Read", file_path=str(source)),
            f"{CAUSE} Shall I sum them as floats?",
        )
        first.say(
            CORRECTION,
            tool("Edit", file_path=str(source), **fix),
            tool("Bash", command=TEST),
            tool("TaskUpdate", taskId="1", status="completed"),
            CLOSING,
        )
    client.settle()
    with client.session() as second:
        sent = second.say("continue")
    for expected in (REQUEST, CORRECTION, CAUSE, CLOSING, f"passed (`{TEST}`)"):
        assert expected in sent
    assert "Open to-dos: Add the CSV export\\n" in sent
    assert "Uncommitted when it stopped: invoice.py" in sent
    assert ("Claude's conclusion" in sent) == has_model
    assert world.json("dream", "list")["dreams"] == []
    assert not first.hook_errors
    assert not second.hook_errors
