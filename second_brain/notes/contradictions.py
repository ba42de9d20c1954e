"""Whether a new statement makes an old one untrue, with no model.

Two notes that disagree are a nuisance. A true note that is hidden is a loss. So only three plain
patterns count: the same sentence with another value, the same sentence negated, and a sentence
that names the old value as the one given up.
"""

import re
from itertools import takewhile

TOKEN = re.compile(r"[#.~/@$]?\w(?:[\w./:@+#-]*[\w+#])?")
# These carry no claim. Dropping them lets "is now" meet "is".
LIGHT = frozenset(
    "the a an our we i you actually now nowadays currently these days please always must should be "
    "been do does will any up down all from_now_on anymore just again its".split()
)
NEGATIONS = frozenset(["not", "never", "no_longer", "no"])
PREPOSITIONS = frozenset(
    "on in at to by as for with from into via over under of after every".split()
)
COPULAS = frozenset(["is", "are", "was", "were", "has", "have"])
# What these verbs say of a thing, only one value can be true of.
SINGLE = frozenset(
    "run live listen host store keep kept written call name own maintain manage track target go "
    "deploy publish partition rebuilt render expire start point default pin set serve".split()
)
CHANGES = frozenset(
    "move change upgrade downgrade switch bump raise lower increase reduce rename migrate".split()
)
# And of these, many can.
MANY = frozenset(
    "support accept allow can include handle expose test check skip ignore need require".split()
)
TIMES = frozenset(
    "monday tuesday wednesday thursday friday saturday sunday hourly daily nightly weekly monthly "
    "hour day week month year".split()
)
NUMBERS = frozenset("one two three four five six seven eight nine ten twelve twenty thirty".split())
UNITS = frozenset("ms s second minute hour day week month year kb mb gb tb".split())
ADDITION = re.compile(
    r"(?i)\b(?:also|too|as well|in addition|both|except\w*|another|exact\w*"
    r"|second \w+ (?:is|at|on))\b"
)
GIVEN_UP = re.compile(
    r"(?i)(?:\binstead of|\brather than|, not|\bno longer \w+|\b(?:stopped|quit) \w+ing|"
    r"\b(?:replaced|dropped|left|cancell?ed|retired|abandoned|ditched)|"
    r"\b(?:switched|moved|migrated|changed|upgraded)(?: \w+){0,3}? (?:from|off)) ([^,;]+?)"
    r"(?= (?:with|to|and|for|so|because)\b|[,;]|\W*$)"
)
ANNOUNCING = re.compile(
    r"(?i)\b(?:now|no longer|any ?more|moved|changed|switched|renamed|upgraded|instead of)\b"
)
LEAD_IN = re.compile(
    r"(?i)(?:(?:actually|no|oh|btw|fyi|correction|update|note|sorry|wait|ok|so|and|but)\b[\s,:!.-]*)*"
)
PRONOUN = re.compile(r"(?i)(?:it|that)(?: is|'s|’s) ")


def supersedes(old: str, new: str) -> bool:
    if ADDITION.search(new) or repeats(old, new):
        return False
    before, after = _tokens(_claim(old)), _tokens(_claim(new))
    if _has_another_value(before, after, new) or _was_changed_to(before, after):
        return True
    return _is_negated(before, after) or _gives_up(before, new)


def repeats(old: str, new: str) -> bool:
    return list(map(_stem, _tokens(old))) == list(map(_stem, _tokens(new)))


def announcement(sentence: str) -> str:
    """The sentence without its lead-in, if it says that something has changed."""
    lead = LEAD_IN.match(sentence)
    said = sentence[lead.end() if lead else 0 :]
    is_doubt = re.search(
        r"(?i)\?|\b(?:if|maybe|should|would|could|right now|for now|make|try)\b", said
    )
    return said if ANNOUNCING.search(said) and not is_doubt else ""


def is_pronoun(said: str) -> bool:
    return bool(PRONOUN.match(said))


def subject_for(old: str, said: str) -> str:
    """What "it" means, if `said` gives a new value in the place of the one that `old` ends with."""
    old, value = _claim(old), PRONOUN.sub("", said)
    last = list(TOKEN.finditer(old))[-1:]
    subject = old[: last[0].start()] if last else ""
    return f"{subject}{_claim(value)}".rstrip(".") if supersedes(old, subject + value) else ""


def _claim(text: str) -> str:
    """The first sentence, without its reason or what it is set against."""
    return re.split(
        r"(?i)\. |, (?:not|since|as|so)\b| because | instead of | rather than |; | \(", text
    )[0]


def _tokens(text: str) -> list[str]:
    text = re.sub(r"(?i)\b(?:has|have) been\b", "is", text)
    text = re.sub(r"(?i)n['’]t\b", " not", re.sub(r"['’]s\b", "", text))
    text = re.sub(
        r"(?i)\b(?:no longer|from now on)\b", lambda m: m[0].lower().replace(" ", "_"), text
    )
    found = TOKEN.findall(re.sub(r"`([^`]*)`", lambda m: "@" + m[1].replace(" ", "_"), text))
    # A capital at the start of a sentence does not make a name.
    found[:1] = [word.lower() if word.istitle() else word for word in found[:1]]
    return [word for word in found if word.lower() not in LIGHT]


def _stem(word: str) -> str:
    word = word.lower().lstrip("@")
    if word in COPULAS:
        return "has" if word[0] == "h" else "is"
    for ending in ("ed", "es", "s", "e") if word.isalpha() and len(word) > 3 else ():
        if word.endswith(ending):
            bare = word.removesuffix(ending)
            return bare[:-1] if ending == "ed" and bare[-1] == bare[-2] != "l" else bare
    return word


def _among(words: list[str], listed: frozenset[str]) -> bool:
    return not set(map(_stem, words)).isdisjoint(map(_stem, listed))


def _is_negated(before: list[str], after: list[str]) -> bool:
    def core(words: list[str]) -> list[str]:
        return [_stem(word) for word in words if word.lower() not in NEGATIONS]

    return (
        len(core(before)) > 1
        and core(before) == core(after)
        and _among(before, NEGATIONS) != _among(after, NEGATIONS)
    )


def _has_another_value(before: list[str], after: list[str], new: str) -> bool:
    """Whether the two differ in one stretch only, after the verb, where a value stands."""
    start = _shared(before, after)
    end = _shared(before[start:][::-1], after[start:][::-1])
    frame, rest = before[:start], before[len(before) - end :]
    was, now = before[start : len(before) - end], after[start : len(after) - end]
    if not frame or not was or not now or _among(frame, NEGATIONS) or _is_many(frame):
        return False
    if has_changed := _among(now[:2], CHANGES) and "to" in now:
        # "Migrations moved to db/new" takes the place of "live in db/old", verb and all.
        now, was = now[len(now) - now[::-1].index("to") :], _after_verb(was)
    kinds = (_kind(was), _kind(now))
    if not all(kinds) or kinds[0] != kinds[1] or _refines(was, now):
        return False
    # In "worker 1 is slow" and "worker 2 is slow", the number is the subject.
    has_verb = has_changed or _among(frame, COPULAS | SINGLE) or frame[-1].lower().endswith("s")
    if (
        _among(rest, COPULAS)
        or (_among(rest, SINGLE) and not has_verb)
        or not (has_verb or _among(frame, frozenset(["use"])))
    ):
        return (
            has_verb is False
            and kinds[0] == "amount"
            and frame[-1] in PREPOSITIONS
            and not rest[1:]
        )
    if kinds[0] in ("amount", "time"):
        return frame[-1] != "for" or kinds[0] == "amount"
    if _stem(frame[-1]) == "use":  # One can use many things, but one for each purpose.
        return rest[:1] in (["for"], ["as"]) or bool(ANNOUNCING.search(new))
    is_single = _among(_verb(frame), COPULAS | SINGLE) and _stem(frame[-1]) != "has"
    return frame[-1] != "for" and (has_changed or is_single)


def _verb(frame: list[str]) -> list[str]:
    return [word for word in frame if word not in PREPOSITIONS][-1:]


def _is_many(frame: list[str]) -> bool:
    return "can" in frame or _among(_verb(frame), MANY)


def _was_changed_to(before: list[str], after: list[str]) -> bool:
    """ "We bumped the pool to 24 threads": other words, the same things, and another amount."""
    if "to" not in after or not _among(after, CHANGES) or _among(before, MANY | NEGATIONS):
        return False
    grammar = PREPOSITIONS | COPULAS | SINGLE | CHANGES
    old, new = (
        [word for word in words if not _among([word], grammar)] for words in (before, after)
    )
    was, now = ([word for word in words if _kind([word]) == "amount"] for words in (old, new))
    things = [{_stem(word) for word in words if word not in (*was, *now)} for words in (old, new)]
    return len(was) == 1 and bool(now) and now[-1] != was[0] and things[0] == things[1] != set()


def _shared(one: list[str], other: list[str]) -> int:
    pairs = zip(map(_stem, one), map(_stem, other), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def _after_verb(words: list[str]) -> list[str]:
    while words[1:] and _among(words[:1], COPULAS | SINGLE | PREPOSITIONS):
        words = words[1:]
    return words


def _kind(value: list[str]) -> str:
    """amount, time or name. Anything else may be another fact altogether, and is no value."""
    if all(_among([word], TIMES) for word in value):
        return "time"
    is_amount = [word[0].isdigit() or word.lower() in NUMBERS for word in value]
    if any(is_amount) and all(
        number or _among([word], UNITS) for word, number in zip(value, is_amount, strict=True)
    ):
        return "amount"
    is_name = len(value) <= 3 and all(not (word.isalpha() and word.islower()) for word in value)
    return (
        "name"
        if is_name
        or (
            len(value) == 1
            and value[0] not in PREPOSITIONS
            and not value[0].endswith(("ed", "ing"))
        )
        else ""
    )


def _refines(was: list[str], now: list[str]) -> bool:
    old, new = ("".join(value).lower() for value in (was, now))
    return new.startswith(f"{old}.") or old.startswith(f"{new}.")


def _gives_up(before: list[str], new: str) -> bool:
    """Whether `new` names the old value as given up, and is about the same thing."""
    found = GIVEN_UP.search(new) or re.match(
        r"(?i)(\S+) (?:was|is|has been) (?:renamed|replaced) ", new
    )
    if not found or _among(before, NEGATIONS):
        return False
    grammar = PREPOSITIONS | COPULAS | SINGLE | CHANGES | NEGATIONS | {"use", "support"}
    old, named = (
        {_stem(w) for w in words if not _among([w], grammar)}
        for words in (before, _tokens(found[1]))
    )
    lead = _tokens(new[: found.start()])
    subject = {_stem(w) for w in takewhile(lambda word: not _among([word], grammar), lead)}
    purpose = re.search(r"(?i)\b(?:for|in) (.+)", new[found.end() :])
    scope = (
        subject | {_stem(word) for word in _tokens(purpose[1] if purpose else "")} - PREPOSITIONS
    )
    # The old value must end the old claim or follow "use". Elsewhere it is that claim's subject.
    is_value = (
        not named.isdisjoint(map(_stem, before[-2:] if before[2:] else before[-1:]))
        or (_stem(before[0]) == "use" and _stem(before[1]) in named)
        if before[1:]
        else False
    )
    return bool(named) and named <= old and is_value and scope <= old
