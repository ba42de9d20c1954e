"""Fits the weights of `second_brain/learning/classifier.py`, and prints how they do.

    uv run --with scikit-learn python -m scripts.train_classifier CLONES [--without NAME ...]

CLONES holds the repositories that `benchmarks/data/real/training.json` lists. That file has each
sentence's label under a digest of its text. The labels are model-labelled: R for a standing rule,
K for another lasting thing, M for a weaker one, and N for none. `written.tsv` adds sentences that
a model wrote, for languages and forms that the published sessions have too few of.
"""

import argparse
import json
import os
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

from benchmarks.real import published
from second_brain import user_text
from second_brain.learning import classifier
from second_brain.search.indexes.base import load_encoder
from second_brain.settings import Settings
from second_brain.store.conversations import transcript
from second_brain.text import digest, normalize, one_line

TARGETS = {"lasting": {"R": 1, "K": 1, "M": 0.3}, "rule": {"R": 1}}
# A word is kept only if this many projects have it, so that nobody's own text is in the weights.
LEAST_PROJECTS = 3
REGULARISATION, FOLDS = 5, 6
WRITTEN = "#written"  # Takes up the different rate of lasting things among written sentences.


class Example(NamedTuple):
    project: str  # Empty for a written sentence.
    sentence: str
    prompt: classifier.Prompt
    label: str


def key_of(sentence: str) -> str:
    return digest(normalize(sentence), 8)


def prompts(source: published.Source, clones: Path) -> Iterator[transcript.Turn]:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "session.jsonl")
        for records in published.sessions(source, clones, prompts=None):
            file.write_text("".join(json.dumps(r) + "\n" for r in records), encoding="utf-8")
            turns = (line.turn for line in transcript.read(file, 0, {}))
            yield from (turn for turn in turns if turn and turn.speaker in transcript.PROMPTERS)


def examples(clones: Path, without: list[str]) -> Iterator[Example]:
    for project in json.loads((published.DATA / "training.json").read_bytes()):
        source = published.Source(**project["source"])
        if any(name in source.repository for name in without):
            continue
        labels = {key: label for label, keys in project["labels"].items() for key in keys.split()}
        for turn in prompts(source, clones):
            for sentence in map(one_line, user_text.own_sentences(turn.text)):
                if label := labels.pop(key_of(sentence), ""):
                    yield Example(source.repository, sentence, classifier.Prompt.of(turn), label)
    for line in (published.DATA / "written.tsv").read_text(encoding="utf-8").splitlines():
        label, _, sentence = line.split("\t")
        yield Example("", sentence, classifier.Prompt(), label)


def word_matrix(found: list[Example]) -> tuple[Any, list[str]]:
    rows = [classifier.features(each.sentence, each.prompt) for each in found]
    users = defaultdict(set)
    for each, row in zip(found, rows, strict=True):
        for name in row:
            users[name].add(each.project or each.sentence)
    kept = [
        {name: value for name, value in row.items() if len(users[name]) >= LEAST_PROJECTS}
        | {WRITTEN: 0 if each.project else 0.3}
        for each, row in zip(found, rows, strict=True)
    ]
    vectoriser = DictVectorizer()
    return vectoriser.fit_transform(kept), vectoriser.feature_names_


def fit(matrix: Any, targets: Any) -> LogisticRegression:
    """A soft target is an example of each class, weighted."""
    classes = np.repeat([1, 0], len(targets))
    shares = np.concatenate([targets, 1 - targets])
    used, twice = shares > 0, sparse.vstack([matrix, matrix]).tocsr()
    model = LogisticRegression(C=REGULARISATION, max_iter=500)
    return model.fit(twice[used], classes[used], sample_weight=shares[used])


def held_out_scores(found: list[Example], matrix: Any, targets: Any) -> Any:
    """Each real sentence's score from weights that never saw its project."""
    projects = sorted({each.project for each in found if each.project})
    folds = np.array([projects.index(e.project) % FOLDS if e.project else -1 for e in found])
    scores = np.zeros(len(found))
    for fold in range(FOLDS):
        rest = folds != fold
        model = fit(matrix[rest], targets[rest])
        scores[~rest] = model.predict_proba(matrix[~rest])[:, 1]
    return scores[folds >= 0], targets[folds >= 0] == 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path)
    parser.add_argument("--without", nargs="*", default=[], help="projects to leave out")
    arguments, settings = parser.parse_args(), Settings(os.environ)
    if not (encoder := load_encoder(settings)):
        raise SystemExit("The embedding model is missing; run `sb setup`.")
    found = list(examples(arguments.clones, arguments.without))
    words, names = word_matrix(found)
    both = sparse.hstack([words, np.array([encoder.encode(e.sentence) for e in found])]).tocsr()
    places = [place for place, name in enumerate(names) if name != WRITTEN]
    print(f"{sum(bool(e.project) for e in found)} real sentences, {len(found)} in all")
    heads = {}
    for target, worth in TARGETS.items():
        targets = np.array([worth.get(each.label, 0) for each in found], float)
        for name, matrix in ((target, words), (f"{target}, with vectors", both)):
            scores, is_wanted = held_out_scores(found, matrix, targets)
            recall = is_wanted[scores >= np.quantile(scores, 0.85)].sum() / is_wanted.sum()
            print(
                f"{name}: {is_wanted.sum()} wanted; on unseen projects, average precision "
                f"{average_precision_score(is_wanted, scores):.2f}, {recall:.0%} in the top 15%"
            )
            model = fit(matrix, targets)
            learned = model.coef_[0].round(2)
            heads[name] = {
                "bias": round(model.intercept_[0], 2),
                "words": learned[places].tolist(),
                "vector": learned[len(names) :].tolist(),
            }
    made = {"model": settings.embedding_model, "vocabulary": [names[p] for p in places]}
    made |= {"heads": heads, "version": digest(json.dumps(heads), 8)}
    text = json.dumps(made, ensure_ascii=False, separators=(",", ":"))
    classifier.WEIGHTS.write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
