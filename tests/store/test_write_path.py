"""Only what the trust policy has screened is committed or held."""

import re

from second_brain.processes import ROOT
from second_brain.records import Change, Record

EXTRACTED = Change("add", Record("Ports are odd. <private>7</private>", method="extracted"))


def test_only_the_trust_policy_marks_a_change_as_screened():
    modules = (
        path for name in ("second_brain", "mcp_server") for path in (ROOT / name).rglob("*.py")
    )
    marking = re.compile(r"\b(?:Approved|Held)\(")
    found = [path.name for path in modules if marking.search(path.read_text(encoding="utf-8"))]
    assert found == ["memory.py"]


def test_a_change_whose_review_is_waived_is_still_redacted(memory):
    [approved] = memory.apply_trust_policy([EXTRACTED], "worker", waive_review=True).approved
    assert approved.record.text == "Ports are odd."


def test_review_cannot_be_waived_while_auto_accept_is_off(memory):
    memory.settings.values["auto_accept"] = ("off", "the test")
    assert not memory.apply_trust_policy([EXTRACTED], "worker", waive_review=True).approved
