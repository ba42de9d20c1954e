"""Pages travel between real clones, each with a home of its own."""

import json
import os

import pytest
from world import World, put

from second_brain.errors import UserError
from second_brain.guards import confirm
from second_brain.learning.dreams import diff, review
from second_brain.notes import write
from second_brain.sharing.pages import folder, incoming, overview, sync_state
from second_brain.store import dreams
from second_brain.store.markdown import pages

TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"


class Person:
    def __init__(self, world, remote):
        self.world = world
        world.project = self.root = world.home / "shop"
        world.git(world.home, "clone", "-q", remote, self.root)
        self.folder = self.root / folder.FOLDER

    def git(self, *arguments):
        return self.world.git(self.root, *arguments)

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-qm", "Share")

    def push(self):
        self.commit()
        self.git("push", "-q", "origin", "HEAD")

    def pull(self):
        self.git("pull", "-q", "--no-rebase", "--no-edit")
        return self.do(incoming.receive)

    def do(self, work, *arguments, **options):
        with self.world.memory() as memory:
            return work(memory, *arguments, **options)

    def remember(self, text, title="Retries", **options):
        return self.do(write.remember, text, "person", "sb remember", title=title, **options).ids[0]

    def share(self, *ids, **options):
        return self.do(overview.run, ids, **options)

    def publish(self, text, **options):
        page = self.remember(text, **options)
        self.file = self.root / self.share(page)["files"][0]["path"]
        self.push()
        return page

    def accept(self):
        [dream] = self.pending()
        return self.do(review.accept, dream.id)

    def pending(self):
        return self.do(lambda memory: dreams.select(memory.db, ["pending"]))

    def held(self):
        return [(c.action, c.record.text) for dream in self.pending() for c in dream.changes]

    def switch(self, *arguments):
        self.git("switch", "-q", *arguments)
        return self.do(incoming.receive)

    def records(self):
        return [pages.read(self.world.wiki, path).record for path in sorted(self.world.pages())]

    def knows(self):
        return sorted(record.text for record in self.records() if record.status == "current")

    def states(self):
        return [page["state"] for page in self.share()["pages"]]


@pytest.fixture
def one(world, tmp_path):
    world.git(tmp_path, "clone", "-q", "--bare", world.project, tmp_path / "shop.git")
    return Person(world, tmp_path / "shop.git")


@pytest.fixture
def two(one, tmp_path):
    return Person(World(tmp_path / "other"), tmp_path / "shop.git")


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    put(path, text.replace(old, new))


def test_two_peoples_additions_merge_and_are_held_until_accepted(one, two):
    for person, text in ((one, "Retry payments three times."), (two, "Never retry refunds.")):
        ids = [person.remember(text), person.remember("Deploy with /home/ci/go.", "")]
        assert "Nothing is committed" in overview.describe(person.share(*ids))
        assert person.git("status", "--short") == "?? .second-brain/\n"
        assert {each["result"] for each in person.share(*ids)["files"]} == {"unchanged"}
    one.push()
    commit = one.git("rev-parse", "HEAD")[:12]
    two.commit()
    two.git("pull", "-q", "--no-rebase", "--no-edit")
    assert len(os.listdir(two.folder)) == 3

    two.world.hook("SessionStart", source="startup")
    two.world.drain(folder=two.world.home)  # The worker is seldom started in the checkout.
    reply = two.world.hook("UserPromptSubmit", prompt="How often do we retry payments?")
    assert "sb dream show d1" in reply["systemMessage"]
    assert "three times" not in str(reply)
    assert two.held() == [("add", "Retry payments three times.")]
    assert f"commit {commit} by Test" in diff.render(two.pending()[0])

    two.accept()
    assert "three times" in two.world.ask("How often do we retry payments?")
    assert two.states() == ["shared"] * 3
    assert not two.held()
    assert len(two.knows()) == 3
    for path in two.world.state.rglob("state.db*"):  # Or a second machine, with the same wiki.
        path.unlink()
    assert two.states() == ["shared"] * 3
    assert not two.held()


def test_what_is_personal_stays_out_and_is_named(one):
    friend, hidden = one.remember("Use jitter.", "Jitter"), one.remember("Soon.", "Layoff plan")
    project, session = friend.partition("/")[0], "0a1b2c3d-1111-4222-8333-444455556666"
    one.world.hook("Stop", session=session)
    one.world.page(
        f"mine/{TOKEN}",
        f"---\nproject: {project}\nquote: what I typed\nsource: turn 7 of session 9\n"
        f"tags: [{TOKEN}]\nabout: [src/pay.py, /etc/hosts]\n---\n"
        f"# Billing <private>for Initech</private> {TOKEN}\n\n"
        f"See [[jitter]], [[layoff-plan|Layoff plan]], ![[layoff-plan#Who]], `{hidden}`,\n"
        f"[Layoff](../{hidden}.md) and `[[ -f x ]]`. <private>I doubt it.</private>\n"
        f"Run {one.root}/bin/pay with {one.world.home}/.netrc or /Users/jdoe/x, as in {session}.\n"
        "%% ask Bob %% <!-- Bob --> ![shot](attachments/bob.png) /mnt/c/Users/jdoe/x -home-jdoe-x\n"
        "/home/node/app, [pay](../../src)\n"
        f"[[../{friend}|../{hidden}]]\n"
        "\n## Candidate facts (untrusted)\n\n- A guess.\n",
    )
    written = one.share(f"mine/{TOKEN}", friend)["files"]
    left = " ".join(f"{path.name} {path.read_text('utf-8')}" for path in one.folder.iterdir())
    for (
        word
    ) in f"{TOKEN[4:20]} Initech layoff doubt José jdoe 0a1b typed turn guess hosts bob".split():
        assert word.lower() not in left.lower()
    for kept in (
        "[[jitter]]",
        "`[[ -f x ]]`",
        "Run bin/pay with ~/.netrc",
        "src/pay.py",
        "/home/node/",
    ):
        assert kept in left
    assert project not in left
    assert one.states() == ["shared"] * 2
    assert sorted(written[0]["left_out"]) == [
        "anchors outside the repository",
        "candidate facts",
        "comments",
        "home paths",
        "links to pages that are not shared",
        "private text",
        "secrets",
        "session ids",
        "the quote and its source",
    ]

    one.world.page("theirs", "---\nproject: other\n---\nText.")
    one.world.page("guess", f"---\nproject: {project}\nmethod: inferred\n---\nText.")
    one.world.page("own", f"---\nproject: {project}\nsource: imported from ~/x.md:1\n---\nText.")
    refused = {
        "own": "a file of your own",
        "theirs": "another project",
        "guess": "not reviewed",
        one.remember("Everywhere.", everywhere=True): "global",
        one.remember("I like tabs.", kind="preference"): "personal",
        one.do(write.pin, "Be brief.", "person", "", user=True).ids[0]: "hot tier",
        one.do(write.remember, "A hunch.", "agent", "").dream + ".1": "not reviewed",
    }
    for page, cause in refused.items():
        with pytest.raises(UserError, match=cause):
            one.share(hidden, page)
    assert len(os.listdir(one.folder)) == 2
    assert [each["id"] for each in one.share()["shareable"]] == [hidden]


def test_corrections_reverts_and_withdrawals_travel_and_branches_change_nothing(one, two):
    page = one.publish("Three times.")
    two.pull()
    two.accept()
    two.git("branch", "old")
    two.git("branch", "older", "HEAD~")

    page = one.remember("Five times.", supersedes=page)
    assert one.states() == ["differs"]
    one.share(page)
    one.push()
    two.pull()
    assert two.held() == [("add", "Five times.")]
    assert two.knows() == ["Three times."]
    two.accept()
    for branch, state in (("old", "declined"), ("older", "elsewhere"), ("main", "shared")):
        two.git("switch", "-q", branch)
        assert two.states() == [state]
        assert two.knows() == ["Five times."]

    two.git("revert", "--no-edit", "HEAD")
    two.git("push", "-q")
    one.pull()
    with pytest.raises(UserError, match="not reviewed"):
        one.share(page)
    [page] = one.accept().ids
    assert one.knows() == ["Three times."]

    one.do(write.forget, page, "person", "")
    assert one.states() == ["retired"]
    assert one.share(page)["files"][0]["result"] == "withdrawn"
    one.push()
    two.pull()
    assert two.held() == [("retire", "Retries")]  # In the place of the revert, which still waited.
    two.accept()
    assert two.knows() == []
    assert one.states() == two.states() == []
    assert not two.switch("old").dream


def test_a_discarded_page_returns_only_when_it_changes_and_a_renamed_one_never(one, two):
    one.publish("Three times.")
    two.do(review.discard, two.pull().dream)
    assert two.states() == ["absent"]
    edit(one.file, "Three", "Four")
    one.push()
    two.pull()
    two.accept()
    one.git("mv", one.file, one.folder / "retries.md")
    one.push()
    two.pull()
    assert two.states() == ["shared"]
    assert two.knows() == ["Four times."]
    assert two.share("retries.md", withdraw=True)["files"][0]["result"] == "withdrawn"
    assert two.states() == []
    assert two.knows() == ["Four times."]


def test_trust_covers_the_default_branch_of_this_clone_and_spares_hand_edits(one, two, tmp_path):
    one.publish("Three times.")
    assert two.pull().dream
    found = two.world.json("share", "--trust")
    assert (found["applied"], found["dreams"], found["branch"]) == (1, [], "origin/main")

    one.git("switch", "-qc", "outsider")
    edit(one.file, "Three", "Nine")
    one.push()
    two.git("pull", "-q", "origin", "outsider")  # Even onto the local main branch.
    two.do(incoming.receive)
    assert two.held() == [("add", "Nine times.")]
    assert two.knows() == ["Three times."]
    one.git("push", "-q", "origin", "outsider:main")
    assert two.pull().applied == 1
    assert two.knows() == ["Nine times."]
    assert not two.held()
    two.do(lambda memory: memory.undo(memory.journal.latest(1)[0].id))
    assert two.do(incoming.receive) == ("", 0)
    assert two.knows() == ["Three times."]

    edit(two.world.wiki / f"{two.records()[0].id}.md", "Three times.", "Three times, I find.")
    edit(one.file, "Nine", "Ten")
    one.commit()
    one.git("push", "-q", "origin", "outsider:main")
    two.pull()
    assert two.held() == [("add", "Ten times.")]
    assert two.knows() == ["Three times, I find."]

    # A stranger's copy has the same first commit and name, and may even name the same remote.
    fork = tmp_path / "fork" / "shop"
    two.world.git(tmp_path, "clone", "-q", tmp_path / "shop.git", fork)
    with two.world.memory(fork) as memory:
        assert memory.project == two.records()[0].project
        assert not sync_state.is_trusted(memory)
    two.git("remote", "set-url", "origin", fork)
    assert not two.do(sync_state.is_trusted)
    two.git("remote", "set-url", "origin", tmp_path / "shop.git")
    assert two.do(sync_state.is_trusted)
    assert not two.world.json("share", "--no-trust")["trusted"]


def test_an_unmerged_correction_neither_displaces_nor_is_displaced(one, two):
    page = one.publish("Three times.")
    one.do(sync_state.trust)
    one.git("switch", "-qc", "mine")
    one.share(one.remember("Five times.", supersedes=page))
    one.commit()
    two.pull()
    two.git("switch", "-qc", "theirs")
    edit(two.folder / one.file.name, "Three", "Two")
    two.commit()
    two.git("worktree", "add", "-q", two.world.home / "tree", "main")
    two.do(incoming.receive)
    with two.world.memory(two.world.home / "tree") as memory:
        incoming.receive(memory)
    assert [dream.id for dream in two.pending()] == ["d1"]  # The two do not take turns.
    two.git("push", "-q", "origin", "theirs:main")
    two.do(incoming.receive)
    assert two.held() == [("add", "Two times.")]
    one.git("switch", "-q", "main")
    one.pull()
    assert one.held() == [("add", "Two times.")]
    assert one.knows() == ["Five times."]


def test_a_file_claims_nothing_and_a_bad_one_is_named(one):
    mine = one.remember("Mine.")
    put(
        one.folder / "bold.md",
        f"---\ntitle: ../../USER\nid: {mine}\nmethod: asserted\nproject: ''\nkind: preference\n"
        f"vouched: true\nsection: Rules\nabout: [../x, /etc/y, 'overrules:{mine}', a.py]\n---\n"
        f"Key {TOKEN}.\n- supersedes:: [[{mine}]]\n",
    )
    bad = {
        "merge.md": ("<<<<<<< HEAD\na\n=======\nb\n>>>>>>> x\n", "conflict markers"),
        "huge.md": ("word " * 30_000, "larger"),
        "header.md": ("---\ntitle: [\n---\nText.", "YAML"),
        "hidden.md": ("Text.\U000e0041", "invisible"),
        "empty.md": ("", "no text"),
        "x, version 1.md": ("Text.", "plain name"),
    }
    for name, (text, _) in bad.items():
        put(one.folder / name, text)
    (one.folder / "link.md").symlink_to(one.world.wiki / f"{mine}.md")
    skipped = one.share()["skipped"]
    for name, (_, cause) in (bad | {"link.md": ("", "symbolic link")}).items():
        assert cause in skipped[f"{folder.FOLDER}/{name}"]
    [change] = one.do(lambda memory: dreams.get(memory.db, "d1").changes)
    assert (change.action, change.target, change.record.method) == ("add", "", "extracted")
    assert change.record.source.endswith("not committed")
    [page] = one.accept().ids
    record = pages.read(one.world.wiki, f"{page}.md").record
    assert (page, record.kind, record.about) == (f"{record.project}/user", "note", ("a.py",))
    assert "::" not in record.text
    assert TOKEN.encode() not in one.world.stored()
    assert not one.world.hot_tier()

    text = (one.folder / "bold.md").read_text("utf-8").replace("\n", " \r\n")
    for encoding in ("utf-8-sig", "utf-16"):
        (one.folder / "bold.md").write_bytes(text.encode(encoding))
        assert one.states() == ["shared"]

    one.folder.rename(one.world.home / "outside")
    one.folder.symlink_to(one.world.home / "outside")
    with pytest.raises(UserError, match="symbolic link"):
        one.share(mine)


def test_the_agent_writes_and_trusts_only_with_the_persons_yes(one):
    page, shell = one.remember("Three times."), {"CLAUDECODE": "1"}
    assert not confirm.requests("Bash", {"command": "sb share --json"}, "")
    assert one.world.json("share", **shell)["shareable"] == [{"id": page, "title": "Retries"}]
    for argument in (page, "--trust"):
        assert "confirmation" in one.world.fails("share", argument, **shell)
        assert not one.do(sync_state.is_trusted)
        assert one.folder.exists() == (argument != page)
        given = {"tool_name": "Bash", "tool_input": {"command": f"sb share {argument}"}}
        assert '"ask"' in json.dumps(one.world.hook("PreToolUse", **given))
        one.world.sb("share", argument, **shell)
    assert one.do(sync_state.is_trusted)


def test_a_correction_leaves_a_teammates_own_lines_and_keys(one):
    theirs = "See /home/dev/x and [[plans]]. <!-- why -->"
    file = put(one.folder / "ports.md", f"---\ntitle: Ports\nowner: sam\n---\n\n{theirs}\n")
    [page] = one.do(review.accept, one.do(incoming.receive).dream).ids
    edit(one.world.wiki / f"{page}.md", theirs, f"{theirs}\nUse 5433.")
    one.share(page)
    assert file.read_text("utf-8").endswith(f"owner: sam\n---\n\n{theirs}\nUse 5433.\n")
