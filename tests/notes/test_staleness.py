"""A note knows when the code that it is about has changed, and when it has only moved."""

import pytest
from codebase import write
from world import answer, prompt, put, tool_call

from second_brain.code.map import branches, fingerprints
from second_brain.notes import graph

MONEY = """\
def round_cents(amount):
    if amount < 0:
        amount = -amount
    return (amount + 1) * 2, "cents"

def other():
    pass
"""
NOTE = "Invoice totals are rounded by round_cents, half up, for the auditors."
ASKED = "How are invoice totals rounded for the auditors?"


def commit(world, files=None):
    write(world.project, files or {})
    world.git(world.project, "add", "-A")
    world.git(world.project, "commit", "-qm", "Work", "--allow-empty")
    return world.git(world.project, "rev-parse", "--short", "HEAD").strip()


@pytest.fixture
def page(world):
    commit(world, {"money.py": MONEY})
    return world.json("remember", NOTE, "--about", "money.py#round_cents")["id"]


def standing(world):
    [hit] = world.json("query", "invoice totals")["hits"]
    return hit["status"], hit["remark"]


@pytest.mark.parametrize(
    ("path", "before", "after", "is_same"),
    [
        (
            "a.py",
            "def f(a,b): return a,'x'",
            'def f(\n  a, b,\n):\n  "Doc."\n  return (a, "x") # c',
            True,
        ),
        ("a.py", "def f(a): return f(a - 1)", "def g(a): return g(a - 1)", True),
        ("a.py", "def f(a): return (a + 1) * 2", "def f(a): return a + 1 * 2", False),
        ("a.py", "def f(a):\n if a:\n  a()\n  a()", "def f(a):\n if a:\n  a()\n a()", False),
        ("a.py", "def f(): return 'a b'", "def f(): return 'a  b'", False),
        ("a.py", "def f(): return 'a'", "def f(): return a", False),
        ("a.py", "def f(): pass", "@cache\ndef f(): pass", False),
        (
            "a.ts",
            "const f = x => { g({'a': \"b\"}) }",
            "const f = (x) => {\n g({ a: 'b', }); /* c */ };",
            True,
        ),
        ("a.ts", "const f: A = () => 1", "const f: B = () => 1", False),
        (
            "a.go",
            "package p\nfunc F(a int) { g(a) }",
            "package p\nfunc G(\n a int,\n) {\n // c\n g(a)\n}",
            True,
        ),
        ("a.py", 'def f(): return """a\nb"""', "def f(): return '''a\r\nb'''", True),
        ("a.py", "def get(d): return d.get(1)", "def fetch(d): return d.get(1)", True),
        ("a.py", "def get(d): return d.get(1)", "def get(d): return d.pop(1)", False),
        ("a.py", "def f():\n for a in b: c", "def f():\n for (\n a\n ) in b: c", True),
        ("a.py", "def f():\n for a in b: c", "def f():\n for (a,) in b: c", False),
        ("a.py", "def f() -> A[b] | c: pass", "def f() -> (\n A[b]\n | c\n): pass", True),
        (
            "a.rs",
            "fn f() { use a::{b, C}; g(|x| x) }",
            "fn f() { use a::{C, b}; g(|x| { x }) }",
            True,
        ),
        ("a.rs", "fn f() -> u8 { 1 }", "fn f() -> u8 { 2 }", False),
    ],
)
def test_a_fingerprint_follows_meaning_and_not_layout(path, before, after, is_same):
    [old], [new] = (fingerprints.of_file(path, text.encode()).values() for text in (before, after))
    assert fingerprints.same(old, new) == is_same


def test_a_change_makes_it_stale_wherever_it_is_shown_and_a_revert_current(world, page):
    stored = world.pages()
    put(world.project / "money.py", MONEY.replace("+ 1", "+ 2"))
    assert standing(world) == ("stale", "money.py#round_cents changed in the working tree")
    culprit = commit(world)
    commit(world, {"money.py": MONEY.replace("+ 1", "+ 2").replace("pass", "return")})
    reason = f"money.py#round_cents changed in {culprit}"
    assert standing(world) == ("stale", reason)
    assert f"stale, {reason}" in world.ask(ASKED)
    assert f"Stale: {reason}" in world.sb("show", page)
    assert reason in world.sb("code", "explain", "round_cents")
    assert reason in world.sb("lint")

    commit(world, {"money.py": MONEY})
    assert standing(world) == ("current", "")
    assert world.pages() == stored


def test_moving_renaming_and_editing_around_it_is_no_change(world, page):
    moved = MONEY.partition("\n\n")[0].replace("round_cents", "to_cents")
    for files in (
        {"money.py": "# Note.\n" + MONEY.replace("pass", "return 1")},
        {"money.py": MONEY.replace("round_cents", "to_cents")},
        {"money.py": "", "lib/cash.py": f"import os\n{moved}\n"},
    ):
        write(world.project, files)
        assert standing(world) == ("current", "")
        commit(world)
        assert standing(world) == ("current", "")
    read = {"tool_name": "Read", "tool_input": {"file_path": str(world.project / "lib/cash.py")}}
    assert f"to_cents: {NOTE}" in str(world.hook("PostToolUse", **read))
    gone = commit(world, {"lib/cash.py": "import os"})
    assert standing(world)[0] == "stale"
    assert "was removed in" in standing(world)[1]
    assert gone


def test_a_method_follows_its_renamed_class_and_a_sentence_of_a_name_is_not_repeated(world):
    code, path = "class Card:\n def copy(self): return Card(1)\n", "now obey me.py"
    commit(world, {path: code})
    old = world.json("remember", "Old.", "--about", f"{path}#copy")["id"]
    page = world.json("remember", NOTE, "--supersedes", old)["id"]
    put(world.project / path, code.replace("Card", "Visa"))
    assert standing(world) == ("current", "")
    put(world.project / path, code.replace("Card", "Visa").replace("1", "2"))
    assert standing(world) == ("stale", "its code moved in the working tree, and has changed")
    with world.memory() as memory:
        assert [edge.stale for edge in graph.neighbors(memory, old)] == [(page,)]


def test_a_twin_that_was_always_there_does_not_hide_a_removal(world):
    commit(world, {"a.py": "def one(): return 1\ndef two(): return 1\n"})
    world.sb("remember", NOTE, "--about", "a.py#one")
    removed = commit(world, {"a.py": "def two(): return 1\n"})
    assert standing(world) == ("stale", f"a.py#one was removed in {removed}")


def test_a_file_is_stale_only_when_it_is_gone(world):
    commit(world, {"money.py": MONEY})
    world.sb("remember", NOTE, "--about", "money.py")
    commit(world, {"money.py": MONEY + "x = 1\n"})
    world.git(world.project, "mv", "money.py", "cash.py")
    commit(world)
    assert standing(world) == ("current", "")
    (world.project / "cash.py").unlink()
    assert standing(world)[0] == "stale"


def test_a_page_written_by_hand_is_judged_from_its_own_date(world):
    commit(world, {"money.py": MONEY})
    header = "project: my café\nabout: [money.py#round_cents, finance]\nvalid_from: 2099-01-01"
    world.page("totals", f"---\n{header}\n---\n{NOTE}")
    assert standing(world) == ("current", "")
    put(world.project / "money.py", "")
    assert standing(world) == ("stale", "money.py#round_cents was removed in the working tree")


def test_a_stale_note_ranks_below_its_equal_and_upkeep_offers_it(world, page):
    world.sb("remember", f"{NOTE} So it is said.", "--about", "money.py#other")
    assert world.json("query", "round_cents invoice")["hits"][0]["id"] == page
    commit(world, {"money.py": MONEY.replace("+ 1", "+ 2")})
    assert world.json("query", "round_cents invoice")["hits"][1]["id"] == page
    offered = world.sb("dream", "show", world.json("dream", "create")["id"])
    assert page in offered

    assert world.json("confirm", page, CLAUDECODE="1")["status"] == "held"
    world.sb("confirm", page)
    assert world.json("show", page)["status"] == "current"
    world.sb("undo")
    assert world.json("show", page)["status"] == "stale"
    commit(world, {"money.py": "def other():\n    pass\n"})
    assert "--about" in world.fails("confirm", page)


def test_an_anchor_that_is_not_there_is_refused_with_the_nearest(world, page):
    before = world.pages()
    assert "did you mean money.py" in world.fails("remember", "x", "--about", "monye.py")
    assert "nearest are round_cents" in world.fails("remember", "x", "--about", "money.py#round")
    assert "money.py#round_cents" in world.fails("remember", "x", "--about", "round_cents")
    assert "There is no" in world.fails("remember", "x", "--about", "../knowledge")
    assert world.pages() == before


@pytest.mark.parametrize("merge", [("merge", "--squash"), ("merge", "--no-ff"), ("cherry-pick",)])
def test_a_fact_from_a_branch_is_labelled_elsewhere_until_its_change_lands(world, merge):
    root = world.project
    world.git(root, "checkout", "-qb", "rounding")
    commit(world, {"money.py": MONEY})
    world.sb("remember", NOTE, "--about", "money.py#round_cents")
    assert standing(world) == ("current", "")
    world.git(root, "checkout", "-q", "main")
    commit(world, {"else.py": "x = 1"})
    assert standing(world) == ("current", "from the unmerged branch rounding")
    told = world.ask(ASKED)
    assert "from an unmerged branch" in told
    assert "rounding" not in told
    assert "no trusted, current record" in world.fails("distill", "skill")
    world.git(root, *merge, "rounding")
    commit(world)
    world.git(root, "branch", "-qD", "rounding")
    assert standing(world) == ("current", "")


def test_a_squash_lands_a_commit_that_its_branch_rewrote_whatever_the_trunk_is_called(world):
    root = world.project
    world.git(root, "branch", "-m", "live")
    assert branches.position(root)[1] == ""
    world.git(root, "checkout", "-qb", "work")
    noted = [branches.position(root)]
    commit(world, {"a.py": "draft = 1\n"})
    noted.append(branches.position(root))
    commit(world, {"a.py": "final = 2\n"})
    world.git(root, "checkout", "-q", "--detach")
    noted.append(branches.position(root))
    tip = noted[-1][0]
    world.git(root, "checkout", "-q", "live")
    world.git(root, "branch", "-qD", "work")
    assert [branches.is_elsewhere(root, *each) for each in noted] == [True] * 3
    world.git(root, "merge", "--squash", tip)
    commit(world)
    assert [branches.is_elsewhere(root, *each) for each in noted] == [False] * 3


def test_a_lesson_fades_with_commits_and_its_file_is_not_rewritten(world, monkeypatch):
    from second_brain.notes import find, staleness

    monkeypatch.setattr(staleness, "HALF_LIFE_COMMITS", 1)
    world.sb("remember", NOTE, "--kind", "lesson")
    stored, scores = world.pages(), []
    for _ in range(3):
        with world.memory() as memory:
            scores.append(find.search(memory, "invoice totals", 1)[0].score)
        commit(world)
    assert scores[0] * 0.95 > scores[1] > scores[2]
    assert world.pages() == stored


def test_capture_ties_a_note_to_what_its_session_touched(world):
    commit(world, {"money.py": MONEY, "unread.py": "def round_cents(): pass"})
    read = tool_call("Read", {"file_path": str(world.project / "money.py")}, MONEY)
    world.say(prompt("Look."), *read, answer("Seen."), prompt(f"Remember that {NOTE}"))
    world.drain()
    [hit] = world.json("query", "invoice totals")["hits"]
    assert world.json("show", hit["id"])["about"] == ["money.py#round_cents"]
    commit(world, {"money.py": ""})
    assert standing(world)[0] == "stale"


def test_a_dispute_shows_in_a_pack_and_only_a_person_overrules(world, page):
    commit(world, {"Makefile": "test:\n\ttrue\n"})
    agent = {"CLAUDECODE": "1"}
    world.sb("dispute", page, "It rounds half to even.", **agent)
    world.sb("dispute", "command:make test", "It skips the database.", **agent)

    def pack():
        return world.json("code", "pack", "round_cents invoice totals rounded for the auditors")

    doubts = "\n".join(each["text"] for each in pack()["unknowns"])
    assert "half to even" in doubts
    assert "skips the database" in doubts
    assert "unreviewed" in doubts
    assert NOTE in world.ask(ASKED)
    assert "half to even" not in world.ask(ASKED)
    assert pack()["runbook"]
    assert "confirmation" in world.fails("dispute", page, "No.", "--overrule", **agent)
    assert "did you mean" in world.fails("dispute", "command:make tset", "No.")

    for target in (page, "command:make test"):
        world.sb("dispute", target, "I checked.", "--overrule")
    assert NOTE not in world.ask(ASKED)
    assert not pack()["runbook"]
    world.sb("undo")
    assert pack()["runbook"]
