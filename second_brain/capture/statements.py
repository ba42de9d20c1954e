"""Find what a person states for the long term, with no model.

A sentence needs a cue in its own words, outside quotation marks and inline code. `openings` and
`remarks` know the cues. Here sentences are taken in turn, with their lists and their neighbours.
"""

import re
from typing import NamedTuple

from second_brain.capture import momentary, openings, remarks
from second_brain.user_text import mask_quoted, own_spans


class Statement(NamedTuple):
    text: str
    quote: str
    kind: str
    personal: bool


_LONGEST_SENTENCE = 500
_LONGEST_LIST = 10

_CONTINUES = re.compile(
    r"(?:because|since|otherwise|unless|except|that'?s (?:because|why)|the reason|reason:|"
    r"(?:it|they|that|this) (?!is still|should|was)(?:\w+s|are|will|would|broke|can)|"
    r"use .{1,60} instead)\b"
)
_ANY_PROJECT = re.compile(r"\b(?:(?:all(?: of)? my|every|any|across) (?:project|repo)s?|call me)\b")
_THIS_PROJECT = re.compile(rf"{openings.PROJECT}|\b(?:here|we|our)\b")


def find_statements(prompt: str) -> list[Statement]:
    """What the prompt states that is worth keeping, in the person's exact words."""
    text, spans = own_spans(prompt)
    found: list[Statement] = []
    listed = taken = 0
    heading: str | None = None  # The kind that the line above a list gives its items.
    for index, (start, end) in enumerate(spans):
        if start < taken or end - start > _LONGEST_SENTENCE:
            continue
        words = _words(text[start:end])
        before = text[spans[index - 1][1] : start] if index else ""
        gap = r"\s++(?:[-*•]|\d++[.)]) ++" + (r"|\s++" if listed > _LONGEST_LIST else "")
        listed = listed - 1 if listed and re.fullmatch(gap, before) else 0
        is_heading = openings.REMEMBER.fullmatch(words) and re.match(
            r"\s++(?:[-*•]|\d++[.)]) ", text[end:]
        )
        if words.endswith(":") or is_heading:
            heading = remarks.kind_of(words)
            is_kept = heading or openings.REMEMBER.match(words, openings.skip_filler(words, 0))
            listed = _LONGEST_LIST + 1 if is_kept else 0
            continue
        after, last = _next_sentence(text, spans, index)
        asked_after = bool(openings.REMEMBER_AFTER.match(after))
        previous = _words(text[slice(*spans[index - 1])]) if index else ""
        corrected = bool(openings.CORRECTION.fullmatch(previous))
        reading = openings.read(words, asked=asked_after or listed > 0, corrected=corrected)
        if listed and heading and heading != "note" and not words.endswith("?"):
            reading = (heading, 0, len(words))
        if not (asked_after or listed) and _is_momentary(words, reading, previous):
            continue
        if reading is None:
            if remark := _remark(text, spans, index, taken):
                found.append(remark[0])
                taken = remark[1]
            continue
        kind, first, stop = reading
        continues = stop == len(words) and _CONTINUES.match(after) and not after.endswith("?")
        taken = last if continues or asked_after else end
        kept = text[start + first : last if continues else start + stop]
        personal = _is_personal(kind, words[first:stop])
        found.append(Statement(kept, text[start:taken], kind, personal))
    return list(dict.fromkeys(found))


def _is_momentary(words: str, reading: openings.Reading | None, previous: str) -> bool:
    said = words[openings.skip_filler(words, 0) :]
    kind = reading[0] if reading else remarks.kind_of(said, previous)
    return kind is not None and momentary.is_momentary(kind, said)


def _remark(
    text: str, spans: list[tuple[int, int]], index: int, taken: int
) -> tuple[Statement, int] | None:
    """A whole sentence with a cue inside it, and where what was taken ends."""
    start, end = spans[index]
    words = _words(text[start:end])
    previous = _words(text[slice(*spans[index - 1])]) if index else ""
    kind = remarks.kind_of(words[openings.skip_filler(words, 0) :], previous)
    if (
        not kind
        or words.endswith("?")
        or (openings.QUESTION.match(words) and kind != "lesson")
        or openings.DOUBT.search(words)
    ):
        return None
    if remarks.is_only_a_cue(words):
        after, last = _next_sentence(text, spans, index)
        is_backward = (
            words.startswith(("that", "remember th", "keep th"))
            or not after
            or not remarks.is_statement(after)
        )
        if is_backward and index and spans[index - 1][0] >= taken:
            start = spans[index - 1][0]
        elif not is_backward:
            end = last
        else:
            return None
    elif remarks.is_half(words):
        after, last = _next_sentence(text, spans, index)
        end = last if after and remarks.is_other_half(after) else end
    elif remarks.is_afterthought(words) and index and spans[index - 1][0] >= taken:
        start = spans[index - 1][0]
    said = _words(text[start:end])
    if (
        kind in ("rule", "preference", "decision") and openings.PASSING.search(said)
    ) or openings.content_words(said) < 4:
        return None
    return Statement(text[start:end], text[start:end], kind, _is_personal(kind, said)), end


def _words(sentence: str) -> str:
    """The sentence as the cues see it, with every offset unchanged."""
    masked = mask_quoted(sentence).replace("’", "'").replace("İ", "i")
    return re.sub(r"\s", " ", masked.lower())


def _next_sentence(text: str, spans: list[tuple[int, int]], index: int) -> tuple[str, int]:
    """The sentence that directly follows in the same paragraph, and where it ends."""
    end = spans[index][1]
    for start, last in spans[index + 1 : index + 2]:
        gap = text[end:start]
        if not gap.strip() and gap.count("\n") < 2 and last - start <= _LONGEST_SENTENCE:
            return _words(text[start:last]), last
    return "", end


def _is_personal(kind: str, said: str) -> bool:
    if _ANY_PROJECT.search(said):
        return True
    return kind == "preference" and not _THIS_PROJECT.search(said)
