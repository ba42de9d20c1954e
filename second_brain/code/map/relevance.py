"""Ranking the files that a task needs. The code pack and `sb eval code` both use this.

Each signal scores files, mostly from 0 to 1, and a file's total is their weighted sum. There are
three rounds: all files by their words and history, then the best of those by their names, and last
the files that go with the very best.
"""

import heapq
import math
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from second_brain.code.map import words
from second_brain.code.map.history import Commit, History
from second_brain.code.map.sources import is_test, subject_of
from second_brain.search.wordlists import STOP_WORDS

# Long files that repeat a word are often the right ones, so these saturate later than for prose.
K1, B = 3.0, 0.5
MAX_TASK_CHARS, MAX_WORDS = 2000, 32
# Words such as "can", "you" and "please" are rare in code, so they would seem to say a lot.
CHAT = "anything hey hi hmm know look maybe need ok okay really something thanks thing think want"
FILLERS, FILLER_WEIGHT = frozenset(map(words.stem, [*STOP_WORDS, *CHAT.split()])), 0.2
# A word counts less if many commits' subjects have it. With so many added that do not have it, a
# short history says little.
UNSEEN_COMMITS = 100
# Half-lives, in commits: of a subject's words, and of a recent change to a file.
SUBJECT_HALF_LIFE, RECENT_HALF_LIFE = 1000, 4
CLOSEST_COMMITS = RECENT_COMMITS = 30
MIN_PRECEDENT = 0.5  # A commit is shown as similar if it scores this share of the best one.
# A match counts less in a long subject: it is divided by SUBJECT_DAMPING + length / SUBJECT_WORDS.
SUBJECT_DAMPING, SUBJECT_WORDS = 1.3, 7
PLAIN_WEIGHT = 0.2  # The weight of a defined name that the task does not spell as code.
MIN_PART_CHARS = 4  # A shorter word is part of too many names.
CANDIDATES, SEEDS, NAMED_SEEDS = 200, 10, 4
# Fitted by benchmarks/pack.py.
WEIGHTS = {
    "text": 1.5,
    "coverage": 1.5,
    "code words": 0.6,  # As text, for the words that the task spells as code.
    "path": 1.0,
    "scope": 1.0,  # As path, for the "parser" of "fix(parser): …" or "parser: …".
    "defines": 0.4,
    "precedent": 0.8,
    "subjects": 1.4,
    "recent": 1.1,
    "name": 0.7,
    "test": 1.9,
    "co-change": 1.8,
    "twin": 0.5,  # The test of a well-ranked file, or the file that a well-ranked test is for.
    "mentions": 1.7,  # The file has the name of a well-ranked file in its text.
    "beside": 1.0,  # It is in the folder of a well-ranked file.
}
# Not fitted, for lack of real sessions to fit it on. It is set level with past commits' subjects.
ALL_WEIGHTS = WEIGHTS | {"sessions": WEIGHTS["subjects"]}
CODE_LIKE = re.compile(
    r"`[^`\n]{1,80}`|\w+(?:\.\w+)+|\w+\(|\w*(?:_|[a-z][A-Z])\w*|(?<=[ (])[A-Z]\w+"
)
SCOPE = re.compile(r"\[[^\]\n]{1,40}\]|[\w./,()! -]{1,60}:\s")
Scores = dict[str, float]


class Corpus:
    def __init__(
        self, lengths: Mapping[str, int], postings: Callable[[str], Iterable[tuple[str, str]]]
    ) -> None:
        self.lengths = lengths  # Every file, and its number of words.
        self.postings = postings  # For a word: paths, and its marks.
        self.average = sum(lengths.values()) / (len(lengths) or 1) or 1


class Ranked(NamedTuple):
    path: str
    score: float
    signals: Scores


class Occurrences(NamedTuple):
    """Where the files have one word."""

    in_text: Scores  # BM25's share for how often, from 0 to 1.
    in_path: list[str]
    defined: list[str]


def task_words(task: str) -> list[str]:
    """Return a task's stems. In a long one, fillers give way to the rest."""
    return sorted(words.count(task[:MAX_TASK_CHARS]), key=FILLERS.__contains__)[:MAX_WORDS]


def code_like(task: str) -> list[str]:
    """Return the pieces of a task that are spelled like code."""
    return CODE_LIKE.findall(task[:MAX_TASK_CHARS])


def code_words(task: str) -> set[str]:
    names = words.IDENTIFIER.findall(" ".join(code_like(task)))
    return set(map(words.whole, names)) - {""}


def odds(score: float, best: float) -> float:
    """Return how likely a file is to be needed, relative to the best one."""
    return math.exp((score - best) / 2)


def rank(
    corpus: Corpus, history: History, task: str, limit: int, votes: Scores | None = None
) -> list[Ranked]:
    """Return the best files for a task, or none if nothing matches.

    `votes` scores the files of earlier sessions with a similar task.
    """
    found = signals(corpus, history, task, votes)
    total, weights = _combined(found), ALL_WEIGHTS
    return [
        Ranked(path, total[path], {n: weights[n] * s[path] for n, s in found.items() if path in s})
        for path in _best(total, limit)
    ]


def by_keywords(corpus: Corpus, task: str, limit: int) -> list[str]:
    """Rank by BM25 on content alone, as a baseline."""
    total = defaultdict[str, float](float)
    for word in task_words(task):
        in_text = _find(corpus, word).in_text
        _add(total, in_text, _rarity(len(in_text), len(corpus.lengths)))
    return _best(total, limit)


def signals(
    corpus: Corpus, history: History, task: str, votes: Scores | None = None
) -> dict[str, Scores]:
    """Return the score that each signal in `WEIGHTS` gives to each file."""
    paths, ages = corpus.lengths, _commits_by_word(history, task)
    weights = _weigh_words(history, task, ages)
    found = _score_by_text(corpus, task, weights) | _score_by_subjects(history, ages, weights)
    voted = {path: vote for path, vote in (votes or {}).items() if path in paths}
    if not voted and not any(found.values()):
        return {}
    found["recent"] = _score_by_recency(history)
    found = {name: _scaled({p: v for p, v in s.items() if p in paths}) for name, s in found.items()}
    found["sessions"] = voted
    found |= _score_by_names(_best(_combined(found), CANDIDATES), task)
    total = _combined(found)
    best = max(total.values(), default=0)
    seeds = {path: odds(total[path], best) for path in _best(total, SEEDS)}
    # Where many files are about as likely, each of them says less about the others.
    spread = math.sqrt(sum(seeds.values()))
    seeds = {path: weight / spread for path, weight in seeds.items()}
    return found | {
        "co-change": _score_by_co_change(seeds, history, paths),
        "twin": _score_twins(seeds, paths),
        "mentions": _score_by_mentions(seeds, corpus),
        "beside": _score_by_folder(seeds, paths),
    }


def precedent(history: History, task: str, paths: set[str], limit: int) -> list[Commit]:
    """Return past commits that are like the task, and changed one of these files."""
    ages = _commits_by_word(history, task)
    closest = _closest_commits(history, ages, _weigh_words(history, task, ages))
    near = (history.commits[age] for age, match in closest.items() if match > MIN_PRECEDENT)
    return [c for c in near if not c.is_sweep and paths.intersection(c.paths)][:limit]


def _commits_by_word(history: History, task: str) -> dict[str, list[int]]:
    """Return, for each of a task's words, the ages of the commits whose subjects have it."""
    subjects, found = [commit.words for commit in history.commits], {}
    for word in task_words(task):
        spaced = f" {word} "
        found[word] = [age for age, subject in enumerate(subjects) if spaced in subject]
    return found


def _weigh_words(history: History, task: str, ages: dict[str, list[int]]) -> Scores:
    """Say how much each word tells, up to 1. "Fix" and "add" are said of any file."""
    total, fillers = len(history.commits) + UNSEEN_COMMITS, FILLERS - code_words(task)
    weights = {word: _rarity(len(each), total) / _rarity(0, total) for word, each in ages.items()}
    return weights | {word: FILLER_WEIGHT * weights[word] for word in weights if word in fillers}


def _find(corpus: Corpus, word: str) -> Occurrences:
    lengths, average, found = corpus.lengths, corpus.average, Occurrences({}, [], [])
    for path, mark in corpus.postings(word):
        if mark == words.IN_PATH:
            found.in_path.append(path)
        elif mark == words.DEFINED:
            found.defined.append(path)
        else:
            times = int(mark)
            found.in_text[path] = times / (times + K1 * (1 - B + B * lengths[path] / average))
    return found


def _score_by_text(corpus: Corpus, task: str, weights: Scores) -> dict[str, Scores]:
    files, spelled = len(corpus.lengths), code_words(task)
    scope = words.count(start[0]) if (start := SCOPE.match(task)) else {}
    found = defaultdict[str, Scores](lambda: defaultdict(float))
    for word, weight in weights.items():
        in_text, in_path, defined = _find(corpus, word)
        rarity = weight * _rarity(len(in_text), files)
        _add(found["text"], in_text, rarity)
        _add(found["coverage"], dict.fromkeys(in_text, 1), rarity)
        if word in spelled:
            _add(found["code words"], in_text, rarity)
        rarity = weight * _rarity(len(in_path), files)
        _add(found["path"], dict.fromkeys(in_path, 1), rarity)
        if word in scope:
            _add(found["scope"], dict.fromkeys(in_path, 1), rarity)
        rarity = weight * _rarity(len(defined), files) * (1 if word in spelled else PLAIN_WEIGHT)
        _add(found["defines"], dict.fromkeys(defined, 1), rarity)
    return dict(found)


def _closest_commits(
    history: History, ages: dict[str, list[int]], weights: Scores
) -> dict[int, float]:
    """Return the ages of the commits whose subjects match best, each with a score up to 1."""
    scores = defaultdict[int, float](float)
    for word, weight in weights.items():
        for age in ages[word]:
            length = history.commits[age].words.count(" ")
            scores[age] += weight / (SUBJECT_DAMPING + length / SUBJECT_WORDS)
    closest = heapq.nsmallest(CLOSEST_COMMITS, scores, key=lambda age: (-scores[age], age))
    return {age: scores[age] / scores[closest[0]] for age in closest}


def _score_by_subjects(
    history: History, ages: dict[str, list[int]], weights: Scores
) -> dict[str, Scores]:
    """Score files by the commits most like the task, and by BM25 on all their commits' subjects."""

    def changed_in(some: Iterable[int]) -> Scores:
        return _vote(history, {age: 0.5 ** (age / SUBJECT_HALF_LIFE) for age in some})

    lengths, subjects = changed_in(range(len(history.commits))), defaultdict[str, float](float)
    average = sum(lengths.values()) / (len(lengths) or 1)
    for word, weight in weights.items():
        for path, times in changed_in(ages[word]).items():
            subjects[path] += weight * times / (times + 1 - B + B * lengths[path] / average)
    closest = _closest_commits(history, ages, weights)
    near = _vote(history, {age: match**2 for age, match in closest.items()})
    return {"precedent": near, "subjects": subjects}


def _score_by_recency(history: History) -> Scores:
    """Score the files of the latest commits, since work comes in runs on the same files."""
    latest = range(min(RECENT_COMMITS, len(history.commits)))
    found = _vote(history, {age: 0.5 ** (age / RECENT_HALF_LIFE) for age in latest})
    return {path: math.log1p(vote) for path, vote in found.items()}


def _vote(history: History, votes: dict[int, float]) -> Scores:
    """Hand each commit's vote to its files. A commit of many files says less about each."""
    found = defaultdict[str, float](float)
    for age, vote in votes.items():
        if (commit := history.commits[age]).paths and not commit.is_sweep:
            share = vote / math.sqrt(len(commit.paths))
            for path in commit.paths:
                found[path] += share
    return found


def _score_by_names(paths: list[str], task: str) -> dict[str, Scores]:
    """Score files by how much of their name the task has, and tests if it speaks of tests."""
    wanted = set(task_words(task)) - FILLERS
    long = [word for word in wanted if len(word) >= MIN_PART_CHARS]

    def is_meant(part: str) -> bool:
        """Whether a word of a name is one of the task's, has one in it, or is short for one."""
        is_short_for = len(part) >= words.MIN_STEM_CHARS and any(w.startswith(part) for w in long)
        return part in wanted or is_short_for or any(word in part for word in long)

    found: Scores = {}
    for path in paths:
        name = words.split(subject_of(path).replace("-", "_"))
        if parts := name[:-1] or name:  # Without the stem that stands for the whole.
            found[path] = sum(map(is_meant, parts)) / len(parts)
    tests = filter(is_test, paths) if "test" in wanted else ()
    return {"name": found, "test": dict.fromkeys(tests, 1)}


def _score_by_co_change(seeds: Scores, history: History, paths: Mapping[str, int]) -> Scores:
    found = defaultdict[str, float](float)
    for seed, weight in seeds.items():
        for other, _, strength in history.together(seed):
            if other in paths:
                found[other] += weight * strength
    return {path: math.sqrt(score) for path, score in found.items()}


def _score_twins(seeds: Scores, paths: Iterable[str]) -> Scores:
    found, by_subject = defaultdict[str, float](float), defaultdict(list)
    for path in paths:
        by_subject[subject_of(path)].append(path)
    for seed, weight in seeds.items():
        others = [p for p in by_subject[subject_of(seed)] if is_test(p) != is_test(seed)]
        beside = [p for p in others if posixpath.dirname(p) == posixpath.dirname(seed)]
        for other in beside or others:
            found[other] = max(found[other], math.sqrt(weight / len(beside or others)))
    return found


def _score_by_mentions(seeds: Scores, corpus: Corpus) -> Scores:
    found, files = defaultdict[str, float](float), len(corpus.lengths)
    for seed, weight in list(seeds.items())[:NAMED_SEEDS]:
        if name := words.whole(subject_of(seed)):
            in_text = _find(corpus, name).in_text
            in_text.pop(seed, None)
            _add(found, in_text, weight * _rarity(len(in_text), files) / _rarity(0, files))
    return found


def _score_by_folder(seeds: Scores, paths: Iterable[str]) -> Scores:
    found, by_folder = defaultdict[str, float](float), defaultdict(list)
    for path in paths:
        by_folder[path.rpartition("/")[0]].append(path)
    for seed, weight in seeds.items():
        beside = by_folder[seed.rpartition("/")[0]]
        _add(found, {p: 1 for p in beside if p != seed}, weight / math.sqrt(len(beside)))
    return found


def _rarity(having: int, total: int) -> float:
    """Return the inverse document frequency of BM25."""
    return math.log(1 + (total - having + 0.5) / (having + 0.5))


def _scaled(scores: Scores) -> Scores:
    best = max(scores.values(), default=0) or 1
    return {path: score / best for path, score in scores.items()}


def _add(total: Scores, scores: Mapping[str, float], weight: float) -> None:
    """Add weighted scores to a total, which is a `defaultdict`."""
    for path, score in scores.items():
        total[path] += weight * score


def _combined(found: dict[str, Scores]) -> Scores:
    total = defaultdict[str, float](float)
    for name, scores in found.items():
        _add(total, scores, ALL_WEIGHTS[name])
    return total


def _best(total: Scores, limit: int) -> list[str]:
    return heapq.nsmallest(limit, total, key=lambda path: (-total[path], path))
