"""How likely a sentence of the person's is to outlast its task.

Two logistic regressions read its words and its vector: one for anything lasting, and one for a
standing rule. `scripts/train_classifier.py` fits them. Without the embedding model that they were
fitted on, a second pair of them reads the words alone.
"""

import json
import math
import re
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from second_brain import user_text
from second_brain.store.conversations.transcript import Turn

if TYPE_CHECKING:
    from second_brain.search.encoder import Encoder

WEIGHTS = Path(__file__).with_name("classifier.json")
UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # Each character is a token.
TOKEN = re.compile(rf"`[^`]*`|[{UNSPACED}]|[^\W_{UNSPACED}]+(?:[._/:@-]+[a-z0-9]+)*|[?,:!]")
# Feature values are damped, or a long sentence would get an extreme score from its length alone.
DAMPING, LEAST_FEATURES = 0.35, 8
SHAPE_VALUE = 0.7


class Prompt(NamedTuple):
    """What is known of the prompt that a sentence is in."""

    is_long: bool = False
    is_choice: bool = False  # The person picked it from the agent's options.

    @classmethod
    def of(cls, turn: Turn) -> "Prompt":
        return cls(not user_text.is_short(turn.text), turn.via == "choice")


class Scores(NamedTuple):
    lasting: float
    rule: float
    # The share of its words that are in the vocabulary. It is low in other languages.
    familiarity: float


def tokens(sentence: str) -> list[str]:
    """The sentence's tokens.

    Every name and number becomes a placeholder, so the weights hold none.
    """
    found = []
    for token in TOKEN.findall(re.sub("['’]", "", sentence.lower()).replace("？", "?")):
        if token[0].isdigit():
            found.append("<number>")
        elif len(token) > 1 and re.search(r"[`._/:@\d]", token):
            found.append("<name>")
        else:
            found.append(token)
    return found


def features(sentence: str, prompt: Prompt) -> dict[str, float]:
    words = tokens(sentence)
    pairs = map(" ".join, pairwise(["^", *words, "$"]))
    long_words = [word for word in words if len(word) > 4 and word.isalpha()]
    # Endings and beginnings let two forms of a word, or two words in one mood, share a feature.
    present = {*words, *pairs, *(f"-{w[-3:]}" for w in long_words)}
    present |= {f"{word[:5]}-" for word in long_words if not word.isascii()}
    size = min(7, int(1.5 * math.log2(len(sentence.encode()) + 1)) - 4)
    shape = {
        f"#size {size}": True,
        "#long prompt": prompt.is_long,
        "#choice": prompt.is_choice,
        "#question": user_text.has_question_mark(sentence),
    }
    value = max(len(present), LEAST_FEATURES) ** -DAMPING
    return dict.fromkeys(present, value) | {name: SHAPE_VALUE for name in shape if shape[name]}


def score(sentence: str, prompt: Prompt, encoder: "Encoder | None") -> Scores:
    weights, found = _weights(), features(sentence, prompt)
    # The embedding model reads English, and its vector of another script is only noise.
    is_latin = len(sentence.encode()) < 1.5 * len(sentence)
    is_read = encoder and is_latin and reads_vectors(encoder)
    vector = encoder.encode(sentence).tolist() if encoder and is_read else []
    odds = []
    for name in ("lasting", "rule"):
        head = weights["heads"][f"{name}, with vectors" if vector else name]
        known = (
            head["words"][_feature_positions()[f]] * v
            for f, v in found.items()
            if f in _feature_positions()
        )
        meaning = (weight * value for weight, value in zip(head["vector"], vector, strict=True))
        odds.append(head["bias"] + math.fsum(known) + math.fsum(meaning))
    words = [word for word in tokens(sentence) if word.isalpha()]
    familiarity = sum(
        w in _feature_positions() or f"{w[:5]}-" in _feature_positions() for w in words
    ) / (len(words) or 1)
    return Scores(_probability(odds[0]), _probability(odds[1]), familiarity)


def reads_vectors(encoder: "Encoder") -> bool:
    return bool(encoder.key.startswith(f"{_weights()['model']}@"))


def version(encoder: "Encoder | None") -> str:
    """Names the weights in use. Scores from different versions cannot be compared."""
    return f"{_weights()['version']} {bool(encoder and reads_vectors(encoder))}"


def _probability(odds: float) -> float:
    return 1 / (1 + math.exp(-odds))


@cache
def _weights() -> dict[str, Any]:
    return dict(json.loads(WEIGHTS.read_bytes()))


@cache
def _feature_positions() -> dict[str, int]:
    return {name: place for place, name in enumerate(_weights()["vocabulary"])}
