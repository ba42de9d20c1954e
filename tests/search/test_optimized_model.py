"""The optimized copy of the embedding model, and making vectors on several threads."""

import shutil

import pytest

from second_brain import install
from second_brain.search import model
from second_brain.settings import Settings


@pytest.fixture
def notes(vector_world):
    vector_world.page("db", "The database listens on port 6543.")
    vector_world.page("cats", "Felines sleep for most of the day.")
    return vector_world


def copy_of(world):
    return world.home / ".cache" / "second-brain" / install.MODEL


def ranked(world):
    return [(hit["id"], hit["score"]) for hit in world.json("query", "a kitten's nap")["hits"]]


def test_search_is_the_same_with_a_good_a_damaged_and_no_copy(notes):
    expected = ranked(notes)
    assert expected[0][0] == "cats"
    (weights,) = copy_of(notes).glob("*/model.data")
    good, made = weights.read_bytes(), weights.stat().st_mtime_ns
    assert ranked(notes) == expected
    assert weights.stat().st_mtime_ns == made

    for damaged in (good[:1000], good[: len(good) // 2].ljust(len(good), b"\0")):
        weights.write_bytes(damaged)
        assert ranked(notes) == expected
        assert weights.stat().st_size == len(good)

    shutil.rmtree(copy_of(notes))
    copy_of(notes).touch()  # So that no copy can be made.
    notes.sb("reindex", "--rebuild")
    assert ranked(notes) == expected


@pytest.mark.logs_errors
def test_a_copy_does_not_hide_that_the_models_files_were_altered(notes, model_cache):
    found = model.locate(Settings({"HOME": str(notes.home), "HF_HOME": str(model_cache)}))
    own = notes.home / "hub" / found.tokenizer.parent.relative_to(model_cache / "hub")
    shutil.copytree(found.tokenizer.parent, own)
    notes.environ["HF_HOME"] = str(notes.home)
    assert ranked(notes)
    (own / "tokenizer.json").write_bytes(found.tokenizer.read_bytes() + b" ")
    assert ranked(notes) == []
    assert "SHA-256" in (notes.state / "logs" / "errors.log").read_text(encoding="utf-8")


def test_several_threads_make_the_same_vectors_as_one(notes):
    for number in range(12):
        notes.page(f"more-{number}", f"Service {number} retries. " * (1 + 3 * number))

    def vectors(threads):
        with notes.memory() as memory:
            memory.pages.discard()
            memory.scan()
            assert memory.pages.embed(memory.encoder(), 100, threads) == 14
            return memory.pages.use(lambda i: dict(i.db.execute("SELECT hash, data FROM vectors")))

    assert vectors(4) == vectors(1)
