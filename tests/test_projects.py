"""Memory follows the repository, not the folder's name."""

import shutil
import tempfile
from pathlib import Path

import pytest
from world import prompt

from second_brain import git


@pytest.fixture
def tmp_path():
    """On disk, which gives a deleted file's inode to the next. Memory does not."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder).resolve()


def project(world, folder, **options):
    with world.memory(folder, **options) as memory:
        return memory.project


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
    assert "5433" in world.sb("query", "staging") and "5433" in world.sb("recall", "staging")
    world.say(prompt("And what of production?"))
    world.drain()
    [archive] = world.state.glob("transcripts/*/*")
    assert [archive.read_text().count(word) for word in ("5433", "production")] == [1, 1]
