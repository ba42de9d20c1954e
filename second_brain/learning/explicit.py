"""The few forms in which a person says outright that something is to last.

Real prompts seldom have them, and `classifier` judges all other sentences. These work with no
embedding model. The same words also occur in orders for the task at hand, so most forms also need
a little support from the classifier.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from second_brain import user_text
from second_brain.learning.classifier import Scores

FILLER = r"(?:(?:ok(?:ay)?|oh|no|yes|also|and|but|so|btw|actually|please|pls|just)\b[\s,:]*)*"
REMEMBER = (
    rf"{FILLER}(?:(?:can|could) you (?:please )?)?"
    r"(?:remember(?: that(?! time)|(?: this)?[:,]|(?= (?:we|our|the|i|my)\b))"
    r"|for (?:the record|future reference)[:,]?|запомни[:,]?(?: что)?|记住[:：，]?)\s*"
)
REMEMBER_AFTER = r",? (?:so |and )?(?:please )?remember (?:that|this)\W*$"
REMEMBER_LIST = rf"{FILLER}remember(?: th\w+(?: \w+)?| the following)?:?$"
MIND = rf"(?:.*, )?{FILLER}(?:(?:keep|bear) in mind|note)(?: that|[:,])\s*"
FROM_NOW_ON = (
    r"\b(?:from (?:now|here) on(?! (?:after|once|until)\b)|henceforth|ab jetzt|a partir de ahora"
    # One also goes forward in a wizard or a browser.
    r"|going forward(?! (?:to|and|or|from|through|by|in(?! (?:\w+ ){0,2}(?:repo|project|code)))\b)"
    r"|désormais|отныне|впредь)\b|今後は|これからは|从现在(?:开始|起)|以后都"
)
ALWAYS = (
    rf"{FILLER}(?:remember to|(?:you (?:should|must) )?(?:always|never)) "
    r"(?!mind|\w+(?:ing|[^e]ed|[^s]s)\b|seen|been|had|the\b)"  # "Always fails" is a report.
)
PROHIBITION = (
    rf"{FILLER}(?:stop \w+ing|(?:don'?t|do not) "
    r"(?!worry|know|think|see|understand|care|stop|get|have|like|want|need|remember|bother)\w+) "
)
CALL_ME = r"call me(?= (?!back|later|when|if|after|once|at |on |in |as |before)\w+)"
PREFERENCE = rf"{FILLER}(?:i(?: always| generally| usually)? prefer|{CALL_ME}) "
DECISION = rf"{FILLER}we(?:'ve| have)? (?:decided|agreed) "
# A thread or a request is "blocked on" things too, and so is a person who wants help with a bug.
AWAITED = r"(?=.*\b(?:from|until|waiting|approv\w+|review|sign-?off|legal|vendor|credentials)\b)"
WORK = r"(?:release|launch|rollout|deploy\w*|migration|project|feature|work|ticket|pr|merge)"
BLOCKER = (
    rf"{FILLER}(?:we(?:'?re| are)|[\w ]{{0,40}}\b{WORK} is|{AWAITED}(?:i'?m|i am|[\w ]{{3,40}} is))"
    r"(?: still)? blocked (?:on|until) "
)
# These words make a sentence about what is on the screen, or about the moment.
MOMENTARY = (
    r"\b(?:th(?:is|ese)(?= )(?! repo| project| codebase)|for now|right now|today|this time|yet)\b"
    r"|\b(?:for|at) (?:the|a) (?:moment|minute|sec(?:ond)?|time being)\b|, just (?:show|tell)\b"
    r"|\b(?:this|that|it|when (?:you'?re )?done)\W*$"
    r"|\b(?:don'?t|do not) \w+ (?:anything|(?:any )?(?:code|changes))\W*$"
)
STUCK = r"\b(?:help|stuck|ideas?|fix|errors?|bugs?|tests?|failing|won'?t|crash\w*|broken)\b"
ANY_PROJECT = rf"\b(?:(?:all(?: of)? my|every|any|across) (?:project|repo)s?|{CALL_ME})\b"
THIS_PROJECT = r"\b(?:here|we|our|th(?:is|e) (?:repo|project|codebase))\b"
# A cue is strong evidence, so the classifier only has to rule out what is plainly for the task.
LEAST_WITH_CUE, LEAST_WITH_WEAK_CUE = 0.02, 0.2
LEAST_WORDS = 3
MOST_WORDS_BEFORE_CUE = 12


class Statement(NamedTuple):
    text: str  # Without a lead-in such as "remember that".
    quote: str  # The whole sentence.
    kind: str
    is_standing: bool = False  # It is plainly laid down for the future, and may be pinned.


def find(prompt: str, sentences: Sequence[tuple[str, Scores]]) -> Iterator[Statement]:
    """The explicit statements among `sentences`, which are the prompt's own, in order."""
    is_listed = False
    for at, (sentence, scores) in enumerate(sentences):
        following = _for_matching(sentences[at + 1][0]) if sentences[at + 1 :] else ""
        is_item = re.search(rf"(?m)^\s*(?:[-*•]|\d+[.)]) +{re.escape(sentence[:30])}", prompt)
        is_listed = is_listed and bool(is_item)
        if re.match(REMEMBER_LIST, _for_matching(sentence)):
            is_listed = True
        elif is_listed or re.match(REMEMBER_AFTER, f" {following}"):
            yield _requested_note(sentence, sentence, scores)
        elif found := _statement_in(sentence, scores):
            yield found


def is_personal(sentence: str) -> bool:
    """Whether it is about the person, and holds in all their projects."""
    words = _for_matching(sentence)
    is_preference = re.match(PREFERENCE, words) and not re.search(THIS_PROJECT, words)
    return bool(is_preference or re.search(ANY_PROJECT, words))


def is_standing(sentence: str) -> bool:
    """Whether it has the form of a rule, whatever its score."""
    return _kind(_for_matching(sentence), Scores(1, 1, 1)) in ("rule", "preference")


def is_prohibition(sentence: str) -> bool:
    """Whether it forbids something.

    Said in two sessions, that is a rule, and not a routine chore.
    """
    return bool(re.match(PROHIBITION, _for_matching(sentence))) and _says_enough(sentence, 4)


def is_momentary(sentence: str) -> bool:
    """Whether it speaks of the moment, or of something that only its neighbours name."""
    return bool(re.search(MOMENTARY, _for_matching(sentence)))


def without_lead_in(sentence: str) -> str:
    lead = re.match(REMEMBER, _for_matching(sentence))
    return sentence[lead.end() :] if lead else sentence


def _statement_in(sentence: str, scores: Scores) -> Statement | None:
    words = _for_matching(sentence)
    is_question = user_text.is_question(sentence)
    if (lead := re.match(REMEMBER, words)) and (not is_question or " you " in lead[0]):
        text = sentence[lead.end() :].rstrip("?")
        return _requested_note(text, sentence, scores) if _says_enough(text) else None
    if is_question or not _says_enough(sentence):
        return None
    if (tail := re.search(REMEMBER_AFTER, words)) and _says_enough(sentence[: tail.start()]):
        return _requested_note(sentence[: tail.start()], sentence, scores)
    if (lead := re.match(MIND, words)) and scores.lasting >= LEAST_WITH_WEAK_CUE:
        return _requested_note(sentence[lead.end() :], sentence, scores)
    kind = _kind(words, scores)
    return Statement(sentence, sentence, kind, kind != "decision") if kind else None


def _requested_note(text: str, sentence: str, scores: Scores) -> Statement:
    """The statement for something that the person asked to have remembered."""
    kind = _kind(_for_matching(text), scores)
    return Statement(text, sentence, kind or "note", kind not in ("", "decision"))


def _kind(words: str, scores: Scores) -> str:
    if _is_from_now_on(words):
        return "rule"
    if re.search(MOMENTARY, words):
        return ""
    if re.match(BLOCKER, words) and not re.search(STUCK, words):
        return "blocker"
    is_possible = scores.lasting >= LEAST_WITH_CUE
    if re.match(ALWAYS, words) and is_possible:
        is_weak = "remember to" in words and scores.lasting < LEAST_WITH_WEAK_CUE
        return "" if is_weak else "rule"
    if re.match(PREFERENCE, words) and (is_possible or "call me" in words):
        return "preference"
    return "decision" if re.match(DECISION, words) else ""


def _is_from_now_on(words: str) -> bool:
    """Deep in a long sentence, "going forward" is part of a story and lays nothing down."""
    cue = re.search(FROM_NOW_ON, words)
    if not cue or not _says_enough(words.replace(cue[0], ""), 2):
        return False
    clause = re.split(r"[,;:]| - ", words[: cue.start()])[-1]
    return len(clause.split()) <= MOST_WORDS_BEFORE_CUE


def _says_enough(text: str, least: int = LEAST_WORDS) -> bool:
    return len(text.split()) >= least or (not text.isascii() and len(text) > 2 * least)


def _for_matching(sentence: str) -> str:
    """The sentence in lower case, with quotations masked and every offset unchanged."""
    return user_text.mask_quoted(sentence).replace("’", "'").replace("İ", "i").lower()
