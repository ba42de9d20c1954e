"""What scripts/fuzz.py found. Every command here is only text."""

import json
from unittest.mock import ANY

import pytest
from world import prompt, put

from scripts.fuzz_seeds import SEEDS
from scripts.fuzz_targets import TARGETS
from second_brain import shell
from second_brain.guards import confirm
from second_brain.store.conversations import archive, transcript
from second_brain.store.markdown import header, links, relations


@pytest.mark.parametrize("name", TARGETS)
def test_each_fuzz_target_holds_on_its_seeds(world, name):
    assert SEEDS[name]
    for seed in SEEDS[name]:
        TARGETS[name](seed, world.home)


@pytest.mark.parametrize("end", ["\r", "\r\n"])
def test_a_transcript_may_have_any_line_end(tmp_path, end):
    said = ["One\u2028上", "Two\x85\u0d0a"]
    file = tmp_path / "s.jsonl"
    text = "".join(json.dumps(prompt(each), ensure_ascii=False) + end for each in said)
    file.write_bytes(text.encode())
    first, second = transcript.read(file, 0, {})
    assert [first.turn.text, second.turn.text] == said
    assert second.end == file.stat().st_size
    assert list(transcript.read(file, first.end, {})) == [second]


def test_a_damaged_archive_gives_only_turns_of_clean_text(tmp_path):
    turn = {"id": "1", "time": "", "speaker": "typed"}
    lines = [json.dumps(turn | {"text": text}) for text in (1, None, "a\ud800\0")]
    file = put(tmp_path / "a.jsonl", "\n".join(["[" * 100_000, *lines]))
    assert [turn.text for turn, _ in archive.turns(file)] == ["a?"]


@pytest.mark.parametrize("old", ["\n  -", "\n  - a\n  - ", "\n  a:\n    b:", "\n a: !d", " &a"])
def test_a_header_entry_that_ends_in_an_empty_value_is_replaced_whole(old):
    edited = header.update(f"---\nabout:{old}\n# Why\nkind: note\n---\n", {"about": "x"})
    assert edited.replace("x ", "x") == "---\nabout: x\n# Why\nkind: note\n---\n"


@pytest.mark.parametrize(
    "source", ['a: ""\n\n\0:', "a:\x04", "t:\nabout:\nabout\0:", "e:\nabout:\n\x1e\0 S:"]
)
def test_a_header_whose_control_codes_change_its_meaning_is_not_edited(source):
    with pytest.raises(header.BadHeader):
        header.update(f"---\n{source}\n---\n", {"status": "archived", "about": ["a.py"]})


def test_ending_a_relation_keeps_its_label_and_leaves_an_example_alone():
    text = "```\nuses:: [[a]]\n```\nuses:: [[#Top]]\nuses:: [[A#b|label]]{} why\n"
    ended = relations.Relation("uses", "a", valid_to="2031-01-01")
    assert relations.close(text.format(""), ended) == text.format(" (until 2031-01-01)")
    assert [relation.target for relation in relations.find(text)] == ["A"]


def test_links_are_not_looked_for_in_endless_lines(monkeypatch):
    monkeypatch.setattr(links, "MAX_LINES", 3)
    assert links.find("[[a]]\n\n[[b]]\n[[c]]") == ["a", "b"]


@pytest.mark.parametrize("text", ["Log 2> a", "Use <<END\nand more", "a\\\nb", "a; sb undo", "|"])
def test_a_yes_is_asked_for_the_very_words_that_sb_would_get(text):
    [request] = confirm.requests("Bash", {"command": f"sb pin '{text}' 2>&1 >log"}, "call")
    assert request.call == confirm.shell_call(["pin", text])


@pytest.mark.parametrize(
    ("line", "commands"),
    [
        ('A=1 a \'b c\'\\ d"e\\"" \\\n f 2>/dev/null g # h', [["a", 'b c de"', "f", "g"]]),
        ("a \"$(cat <<'E'\nit's ) b\nE\n)\" && c", [["a", ANY], ["cat"], ["c"]]),
        ("a `b` <(c) $((1 + 2))", [["a", "`b`", "<(c)", "$((1 + 2))"], ["b"], ["c"]]),
        ("a `(b` c", [["a", "`(b`", "c"], ["b"]]),
        ("for x in a; do if ! b; then (c); fi; done", [["b"], ["c"]]),
        ("case $x in\n a|b) c;;\n (d) e;;\nesac", [["c"], ["e"]]),
        ("f() { a; }; function g { b; }; x=(c d); [[ e && f ]]; [ -f g ]", [["a"], ["b"]]),
        ("a <<-E | b\n\tc\n\tE\nd 'open", [["a"], ["b"], ["d", "open"]]),
    ],
)
def test_a_line_is_split_as_a_shell_would(line, commands):
    assert shell.commands(line) == commands


def test_endless_nesting_and_wrapping_are_cut_short():
    assert shell.commands("a; " + "$(" * 50_000)[0] == ["a"]
    assert len(shell.commands("sudo " * 30_000)) <= shell.MAX_WRAPPERS + 1


def test_a_colon_in_a_comment_does_not_end_a_header_entry():
    edited = header.update("---\nabout:\n ? a #:t\nkind: note\n---\n", {"about": "x"})
    assert edited == "---\nabout: x #:t\nkind: note\n---\n"
