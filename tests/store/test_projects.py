"""Memory follows the repository, not the folder's name."""

import json
import shutil
import tempfile
from pathlib import Path
from uuid import uuid4

import pytest
from world import context_of, prompt, put

from second_brain import git
from second_brain.health import doctor
from second_brain.settings import Settings
from second_brain.store import projects
from second_brain.store.conversations import sessions


@pytest.fixture
def tmp_path():
    """On disk, which gives a deleted file's inode to the next. Memory does not."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder).resolve()


def project(world, folder, **options):
    with world.memory(folder, **options) as memory:
        return memory.project


@pytest.mark.parametrize("folder", ["project", "plain"])
def test_two_processes_that_meet_a_folder_at_once_give_it_one_name(world, monkeypatch, folder):
    folder = world.project if folder == "project" else put(world.home / "plain" / "a", "").parent
    real, first = projects.unused_name, []

    def overtaken(*arguments):
        monkeypatch.setattr(projects, "unused_name", real)
        first.append(project(world, folder))
        return real(*arguments)

    monkeypatch.setattr(projects, "unused_name", overtaken)
    assert [project(world, folder)] == first == [project(world, folder)]


def test_worktrees_subfolders_clones_and_copies_share_a_memory(world):
    home, repository = world.home, world.project
    world.git(repository, "commit", "-q", "--allow-empty", "-m", "Second")
    known = project(world, repository)
    (repository / "src" / "deep").mkdir(parents=True)
    world.git(repository, "worktree", "add", "-q", home / "tree")
    world.git(home, "clone", "-q", repository, "clone")
    world.git(home, "clone", "-q", "--depth=1", f"file://{repository}", "shallow")
    shutil.copytree(repository, home / "copy")
    for folder in (
        repository / "src" / "deep",
        *(home / n for n in ("tree", "clone", "shallow", "copy")),
    ):
        assert project(world, folder) == known, folder
    assert project(world, repository.rename(home / "moved")) == known


@pytest.mark.parametrize("kind", ["committed", "unborn", "plain"])
def test_two_folders_called_app_do_not(world, kind):
    folders = [world.home / parent / "app" for parent in "ab"]
    for folder in folders:
        folder.mkdir(parents=True)
        if kind != "plain":
            world.repository(folder, commit=kind == "committed")
    world.sb("remember", "The staging database listens on port 5433.", cwd=folders[0])
    question = "Which port does the staging database use?"
    assert "5433" in world.ask(question, cwd=str(folders[0]))
    assert world.ask(question, cwd=str(folders[1])) == ""
    assert world.json("query", question, cwd=folders[1])["hits"] == []
    assert world.json("query", question, "--all-projects", cwd=folders[1])["hits"]


def test_a_folder_keeps_its_memory_as_it_becomes_a_repository(world):
    folder = world.home / "young"
    folder.mkdir()
    known = project(world, folder)
    assert project(world, world.repository(folder, commit=False)) == known
    assert project(world, world.repository(folder)) == known
    world.git(folder, "commit", "-q", "--amend", "--allow-empty", "-m", "Rewritten")
    assert project(world, folder, refresh=True) == known
    world.git(world.home, "clone", "-q", folder, "later")
    assert project(world, world.home / "later") == known


def test_a_new_repository_at_an_old_path_starts_afresh(world):
    known = project(world, world.project)
    (world.project / ".git").rename(world.home / "old.git")
    assert project(world, world.repository(world.project)) != known


def test_a_submodule_is_its_own_project(world):
    library = world.repository(world.home / "library")
    world.git(world.project, "submodule", "add", "-q", library, "vendor")
    assert (
        project(world, world.project / "vendor")
        == project(world, library)
        != project(world, world.project)
    )


@pytest.mark.parametrize(
    "url",
    [
        "git@Example.com:Team/App.git",
        "https://me:secret@example.com/team/app/",
        "ssh://git@example.com:22/team/app",
    ],
)
def test_a_remote_has_one_address_and_no_credentials(url):
    assert git.address(url) == "example.com/team/app"


@pytest.mark.parametrize("url", ["/srv/app.git", "../app", "C:\\code\\app", "file:///srv/app", ""])
def test_a_local_remote_has_no_address(url):
    assert git.address(url) == ""


def test_a_page_is_found_among_many_better_matches_of_another_project(world):
    for number in range(260):
        world.page(f"other/{number}", f"---\nproject: other-0123abcd\n---\nWombat wombat {number}.")
    world.page("mine", "A wombat lives here, among a good many other animals.")
    assert "mine" in world.sb("query", "wombat")


@pytest.mark.parametrize("began_as", ["folder", "repository"])
def test_notes_and_conversations_outlast_a_lost_state_db(world, began_as):
    (app := world.home / "app").mkdir()
    if began_as == "repository":
        world.git(app, "init", "-q")
    world.project = app
    said = prompt("Remember that staging listens on 5433.")
    world.say(said)
    world.drain()
    known = project(world, app)
    world.git(app, "init", "-q")
    world.git(app, "commit", "-q", "--allow-empty", "-m", "First")
    assert project(world, app) == known
    for file in world.state.glob("state.db*"):
        file.unlink()

    assert project(world, app) == known
    assert "5433" in world.sb("query", "staging")
    assert "5433" in world.sb("recall", "staging")
    world.say(prompt("And what of production?"))
    world.drain()
    [archive] = world.state.glob("transcripts/*/*")
    assert [archive.read_text().count(word) for word in ("5433", "production")] == [1, 1]


def test_a_renamed_repository_finds_its_memory_after_state_db_is_lost(world):
    shop = from_starter(world, "shop")
    known = project(world, shop)
    world.git(shop, "remote", "set-url", "origin", "git@example.com:team/store.git")
    assert project(world, shop) == known
    for file in world.state.glob("state.db*"):
        file.unlink()
    assert project(world, shop) == known


CONTRACT = "Remember that the Acme contract is worth 480000."
HABIT = "our customers are mostly on mobile, so we always keep pages small"


def from_starter(world, name, url=None):
    world.git(world.home, "clone", "-q", world.project, name)
    url = url or f"git@example.com:team/{name}.git"
    world.git(world.home / name, "remote", "set-url", "origin", url)
    return world.home / name


def work_in(world, folder, *said, session=None):
    here, world.project = world.project, folder
    world.say(*(prompt(text, cwd=str(folder)) for text in said), session=session or folder.name * 4)
    world.drain()
    world.project = here


def known_in(world, folder):
    """All that a session there is given at its start, and what a search finds."""
    start = world.hook("SessionStart", cwd=str(folder), source="startup", session=str(uuid4()))
    words = "acme contract mobile pnpm globex invoices"
    found = [world.json(command, words, cwd=folder)["hits"] for command in ("query", "recall")]
    return context_of(start) + str(found)


@pytest.mark.parametrize("is_local", [False, True])
def test_two_repositories_from_one_starter_are_kept_apart(world, is_local):
    acme, globex = (
        from_starter(world, name, is_local and str(world.home / "remotes" / f"{name}.git"))
        for name in ("acme", "globex")
    )
    work_in(world, acme, CONTRACT, "From now on, use pnpm.", HABIT)
    assert all(word in known_in(world, acme) for word in ("480000", "pnpm", "mobile"))
    assert not any(word in known_in(world, globex) for word in ("480000", "pnpm", "mobile"))
    assert "480000" in known_in(world, from_starter(world, "again", git.origin(acme)))


def test_so_are_they_when_each_was_used_before_it_got_its_own_remote(world):
    folders = {}
    for name, said in (("acme", CONTRACT), ("globex", "Remember that Globex pays invoices late.")):
        folders[name] = from_starter(world, name, "https://example.com/vendor/starter")
        work_in(world, folders[name], said)
        world.git(folders[name], "remote", "set-url", "origin", f"git@example.com:team/{name}")
        work_in(world, folders[name], "go on", session=f"later-in-{name}")
    acme, globex = (known_in(world, folder) for folder in folders.values())
    assert "480000" in acme
    assert "invoices late" not in acme
    assert "480000" not in globex
    assert "invoices late" in globex


def test_a_clone_that_parts_from_another_takes_what_was_learned_in_it(world):
    starter, acme = (
        from_starter(world, n, "https://example.com/v/starter") for n in ("st", "acme")
    )
    work_in(world, acme, CONTRACT)
    world.git(acme, "remote", "set-url", "origin", "git@example.com:team/acme")
    work_in(world, acme, "go on", session="later-on")
    assert "480000" in known_in(world, acme)
    assert "480000" not in known_in(world, starter)


@pytest.mark.parametrize("first", ["acme", "globex"])
def test_clones_that_get_their_remotes_late_each_keep_their_own_notes(world, first):
    folders = {name: from_starter(world, name) for name in ("acme", "globex")}
    for folder in folders.values():
        world.git(folder, "remote", "remove", "origin")
    acme, globex = folders.values()
    world.sb("remember", "The Acme contract is worth 480000.", cwd=acme)
    world.sb("pin", "Use pnpm.", cwd=acme)
    world.sb("remember", "Globex pays invoices late.", cwd=globex)
    for name in sorted(folders, key=lambda name: name != first):
        world.git(folders[name], "remote", "add", "origin", f"git@example.com:team/{name}")
        work_in(world, folders[name], "go on")
        ours, theirs = known_in(world, acme), known_in(world, globex)
        assert all(word in ours and word not in theirs for word in ("480000", "pnpm"))
        assert "invoices late" in theirs
        assert "invoices late" not in ours


def test_a_clone_with_a_remote_does_not_take_the_memory_of_one_that_has_none(world):
    world.sb("remember", CONTRACT)
    assert "480000" not in known_in(world, from_starter(world, "globex"))


def test_a_new_clone_of_a_starter_does_not_get_what_the_last_one_grew_into(world):
    acme = from_starter(world, "acme", "https://example.com/v/starter")
    world.sb("remember", CONTRACT, cwd=acme)
    world.git(acme, "remote", "set-url", "origin", "git@example.com:team/acme")
    globex = from_starter(world, "globex", "https://example.com/v/starter")
    assert "480000" not in known_in(world, globex)
    assert "480000" in known_in(world, acme)


def test_a_repository_lives_where_its_main_branch_is_pushed(world):
    acme, globex = (from_starter(world, n, "https://example.com/v/starter") for n in "ag")
    for folder in (acme, globex):
        world.git(folder, "remote", "add", "client", f"git@example.com:team/{folder.name}")
        world.git(folder, "config", "branch.main.remote", "client")
    assert project(world, acme) != project(world, globex)


def test_a_fork_is_told_how_to_join_and_joining_can_be_undone(world):
    shop, fork = from_starter(world, "shop"), from_starter(world, "fork")
    work_in(world, shop, CONTRACT, "From now on, use pnpm.", HABIT)
    told = world.hook("SessionStart", cwd=str(fork), source="startup")["systemMessage"]
    joined = world.json(*told.partition("run: sb ")[2].split(), cwd=fork)
    assert (joined["notes"], joined["sessions"]) == (2, 1)
    for folder in (shop, fork):
        assert all(word in known_in(world, folder) for word in ("480000", "pnpm", "mobile"))
    assert "shared by" not in str(doctor.examine(Settings(world.environ), fork))

    world.sb("undo", joined["operation"], cwd=fork)
    world.drain()
    assert all(word in known_in(world, shop) for word in ("480000", "pnpm", "mobile"))
    assert not any(word in known_in(world, fork) for word in ("480000", "pnpm", "mobile"))


@pytest.fixture
def mixed(world):
    """As release 0.10.0 left two repositories from one starter."""
    acme, globex = from_starter(world, "acme"), from_starter(world, "globex")
    project(world, globex)
    world.sb("project", "join", str(globex), cwd=acme)
    work_in(world, globex, "Remember that Globex pays invoices late.")
    work_in(world, acme, CONTRACT, "From now on, use pnpm.", HABIT)
    world.sb("remember", "The Acme office closes at noon.", cwd=acme)
    with world.memory(acme) as memory:
        memory.db.execute("DELETE FROM clones")
        memory.db.execute("DELETE FROM origins")
        memory.db.execute("DELETE FROM project_keys WHERE key GLOB 'joined:*'")
    return acme, globex


def test_a_mixed_store_is_named_to_the_person(world, mixed):
    told = world.hook("SessionStart", cwd=str(mixed[1]), source="startup")["systemMessage"]
    assert "sb project split" in told
    assert "sb project split" in str(doctor.examine(Settings(world.environ), mixed[1]))


def test_a_split_gives_each_its_own_and_lists_what_it_cannot_place(world, mixed):
    acme, globex = mixed
    [unsure] = world.json("project", "split", cwd=acme)["unsure"]
    assert unsure["text"] == "The Acme office closes at noon."
    world.sb("project", "take", unsure["id"], cwd=acme)
    ours, theirs = known_in(world, acme), known_in(world, globex)
    for word in ("480000", "pnpm", "mobile", "noon"):
        assert word in ours
        assert word not in theirs
    assert "invoices late" in theirs
    assert "invoices late" not in ours
    folders = {path.parent.name for path in world.state.glob("transcripts/*/*")}
    assert folders == {project(world, acme), project(world, globex)}


def test_a_project_with_one_repository_cannot_be_split(world):
    assert "no other repository" in world.fails("project", "split")


def test_what_is_said_after_a_move_is_filed_where_it_was_said(world):
    blog = world.repository(world.home / "blog")
    world.say(prompt("Remember that Globex pays invoices late.", cwd=str(world.project)))
    world.say(prompt(CONTRACT, cwd=str(blog)), prompt(HABIT, cwd=str(blog)))
    world.drain()
    world.say(prompt("From now on, use pnpm.", cwd=str(blog)))
    world.drain()
    here, there = known_in(world, world.project), known_in(world, blog)
    for word in ("480000", "pnpm", "mobile"):
        assert word in there
        assert word not in here
    assert "invoices late" in here
    assert "invoices late" not in there


@pytest.mark.parametrize("is_imported", [False, True])
@pytest.mark.parametrize("begins_there", [False, True])
def test_turns_in_an_excluded_folder_are_not_kept(world, is_imported, begins_there):
    secret = world.repository(world.home / "secret")
    world.sb("config", "set", "exclude_projects", str(secret))
    said = [prompt("Remember that Globex pays invoices late.", cwd=str(world.project))]
    said.insert(0 if begins_there else 1, prompt(CONTRACT, cwd=str(secret)))
    if is_imported:
        put(world.home / "old.jsonl", "".join(json.dumps(each) + "\n" for each in said))
        world.sb("import", "transcripts", world.home / "old.jsonl")
    else:
        world.say(*said)
        world.drain()
    assert b"480000" not in world.stored()
    assert b"invoices late" in world.stored()


@pytest.mark.parametrize("entry", ["secret", "sec*", "~/secret"])
@pytest.mark.parametrize("place", ["worktree", "nested repository", "plain subfolder"])
def test_an_excluded_project_is_excluded_wherever_one_works_on_it(world, entry, place):
    secret, folder = world.home / "secret", world.home / "secret" / "inner"
    if place == "worktree":
        world.git(world.repository(secret), "worktree", "add", "-q", folder := world.home / "tree")
    elif place == "nested repository":
        world.repository(folder)
    else:
        put(folder / "a.md", "")
    world.sb("config", "set", "exclude_projects", entry)
    work_in(world, folder, CONTRACT)
    work_in(world, world.project, "Remember that Globex pays invoices late.")
    assert b"480000" not in world.stored()
    assert b"invoices late" in world.stored()


def test_turns_that_an_old_release_filed_under_the_first_project_are_sorted(world):
    blog, secret = (world.repository(world.home / name) for name in ("blog", "secret"))
    said = ["Remember that Globex pays invoices late.", CONTRACT, HABIT]
    work_in(world, world.project, *said, session="session-1")
    world.sb("config", "set", "exclude_projects", "secret")
    with world.memory() as memory:
        memory.db.execute("INSERT INTO unsorted VALUES ('session-1')")
        file = Path(sessions.get(memory.db, "session-1").transcript)
        records = [json.loads(line) for line in file.read_bytes().splitlines()]
        for record, folder in zip(records, (world.project, blog, secret), strict=False):
            record["cwd"] = str(folder)
        size = put(file, "".join(json.dumps(each) + "\n" for each in records)).stat().st_size
        memory.db.execute("UPDATE sessions SET read_to = ?", [size])
        memory.db.execute("DELETE FROM work")  # That release prepared nothing for a start.
    shutil.rmtree(world.state / "cache")
    world.drain()
    here, there = known_in(world, world.project), known_in(world, blog)
    assert "invoices late" in here
    assert "480000" not in here
    assert "mobile" not in here
    assert "480000" in there
    assert "invoices late" not in there
    assert "mobile" not in there
    assert len(world.json("query", "480000", cwd=blog)["hits"]) == 1


@pytest.mark.parametrize(("gone", "is_ours"), [("src", True), (".worktrees/a", True), ("x", False)])
def test_a_deleted_folder_of_a_repository_is_its_own_only_if_git_knew_it(world, gone, is_ours):
    put(world.project / "src" / "a.py", "")
    world.git(world.project, "add", ".")
    world.git(world.project, "commit", "-qm", "Add a file")
    shutil.rmtree(world.project / "src")
    put(world.home / "old.jsonl", json.dumps(prompt(HABIT, cwd=str(world.project / gone))) + "\n")
    world.sb("import", "transcripts", world.home / "old.jsonl")
    assert ("mobile" in known_in(world, world.project)) == is_ours


def test_a_deleted_projects_conversations_are_recalled_only_when_asked_for(world):
    said = prompt(HABIT, cwd=str(world.home / "gone" / "acme"))
    put(world.home / "old.jsonl", json.dumps(said) + "\n")
    world.repository(world.home)  # Dotfiles.
    world.sb("import", "transcripts", world.home / "old.jsonl")
    assert "mobile" not in known_in(world, world.project) + known_in(world, world.home)
    assert "mobile" in world.sb("recall", "mobile", "--project", "acme")
    world.sb("project", "join", "acme")
    assert "mobile" in known_in(world, world.project)


def test_a_submodule_is_given_its_superprojects_memory(world):
    library = world.repository(world.home / "library")
    world.git(world.project, "submodule", "add", "-q", library, "vendor")
    work_in(world, world.project, CONTRACT, "From now on, use pnpm.", HABIT, session="session-1")
    start = context_of(world.hook("SessionStart", cwd=str(world.project / "vendor"), session="s"))
    assert all(word in start for word in ("480000", "pnpm", "mobile"))
    assert "480000" not in known_in(world, library)


def test_outside_git_a_subfolder_belongs_to_a_folder_that_has_a_memory(world):
    (chapter := world.home / "Documents" / "thesis" / "one").mkdir(parents=True)
    world.sb("remember", "Globex pays invoices late.", cwd=world.home / "Documents")
    world.sb("status", cwd=chapter)
    world.sb("remember", CONTRACT, cwd=chapter.parent)
    assert "480000" in known_in(world, chapter)
    assert "invoices late" not in known_in(world, chapter)
    world.sb("project", "split", cwd=chapter)
    assert "480000" not in known_in(world, chapter)


def test_plain_folders_side_by_side_do_not_share_what_they_learn(world):
    acme, globex = (put(world.home / "clients" / n / "a.md", "").parent for n in ("acme", "globex"))
    work_in(world, acme.parent, "From now on, use pnpm.")
    work_in(world, acme, CONTRACT, HABIT)
    ours, theirs = known_in(world, acme), known_in(world, globex)
    assert all(word in ours and word not in theirs for word in ("480000", "mobile"))
    assert "pnpm" in ours
    assert "pnpm" in theirs


def test_a_package_outside_git_is_one_project_with_its_subfolders(world):
    top = put(world.home / "app" / "package.json", "{}").parent
    world.sb("pin", "Use pnpm.", cwd=top)
    work_in(world, put(top / "src" / "a.js", "").parent, CONTRACT)
    assert "480000" in known_in(world, top)
