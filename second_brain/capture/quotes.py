"""Stage two: checking a model's candidates against what was really said, and by whom."""

from collections.abc import Collection, Mapping, Sequence

from second_brain import user_text
from second_brain.capture import extract
from second_brain.records import Change, Record
from second_brain.store.sessions import Session
from second_brain.store.transcript import Turn
from second_brain.text import clean, essence, one_line, shorten

MAX_CANDIDATES = 12
MAX_TEXT_CHARS = 1000
MIN_QUOTE_CHARS = 12


def check(
    candidates: Sequence[Mapping[str, str]],
    turns: Sequence[Turn],
    session: Session,
    pages: Collection[str],
) -> list[Change]:
    """No quote, no fact. An id counts only if it is among the `pages` that the model was shown."""
    changes = []
    for candidate in candidates[:MAX_CANDIDATES]:
        quote, text, title = (one_line(clean(candidate[key])) for key in ("quote", "text", "title"))
        turn = next((turn for turn in turns if quote in one_line(turn.text)), None)
        if turn is None or len(quote) < MIN_QUOTE_CHARS or not text:
            continue
        replaced = candidate["supersedes"] if candidate["supersedes"] in pages else ""
        if not replaced and _is_selection(quote, text, turn):
            record = Record(quote, kind=candidate["kind"], quote=quote)
            changes.append(extract.in_own_words(record, turn, session))
            continue
        record = Record(
            shorten(text, MAX_TEXT_CHARS),
            title=shorten(title, 80),
            kind=candidate["kind"],
            method="inferred",
            quote=shorten(quote, MAX_TEXT_CHARS),
        )
        record = extract.sourced(record, turn, session)
        is_addition = candidate["page"] in pages and not replaced
        changes.append(
            Change("append", record, candidate["page"])
            if is_addition
            else Change("add", record, replaced)
        )
    return changes


def _is_selection(quote: str, text: str, turn: Turn) -> bool:
    """Whether the model only points at whole sentences of the person's, and adds little to them."""
    if turn.speaker not in ("typed", "sdk") or not user_text.is_short(turn.text):
        return False
    sentences = list(map(one_line, user_text.own_sentences(turn.text)))
    runs = (" ".join(sentences[a:b]) for b in range(len(sentences) + 1) for a in range(b))
    if quote.endswith("?") or quote not in runs:
        return False
    said, concluded = (set(essence(words).split()) for words in (quote, text))
    return len(concluded & said) * 2 > len(concluded)
