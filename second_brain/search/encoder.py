"""Turning text into vectors, with a model that runs on this machine.

numpy and onnxruntime are imported late, so that the tokenizer can be compiled meanwhile.
"""

import threading
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import tokenizers

from second_brain.errors import UserError
from second_brain.search.model import ENGLISH_ONLY, Model
from second_brain.search.terms import is_foreign

if TYPE_CHECKING:
    import numpy

    Vector = numpy.ndarray[tuple[int, ...], numpy.dtype[numpy.float32]]

MAX_TOKENS = 256

_loading = threading.Lock()
_loaded: dict[str, "Encoder"] = {}


class _Compiling(threading.Thread):
    """Compiles a tokenizer. That takes about as long as importing numpy and onnxruntime does.

    It is no `Future`, because `concurrent.futures` would add `logging` to a one-shot query.
    """

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        self.start()

    def run(self) -> None:
        self._outcome: tokenizers.CompiledTokenizer | Exception
        try:
            self._outcome = tokenizers.Tokenizer.from_file(str(self._path)).compile()
        except Exception as error:  # noqa: BLE001 - `result` raises it.
            self._outcome = error

    def result(self) -> tokenizers.CompiledTokenizer:
        self.join()
        if isinstance(self._outcome, Exception):
            raise self._outcome
        return self._outcome


class Encoder:
    def __init__(self, model: Model) -> None:
        compiling = _Compiling(model.tokenizer)
        from second_brain.search import runtime

        self.key = model.key
        self._is_english = model.name in ENGLISH_ONLY
        try:
            self._session = runtime.open_session(model)
            self._tokenizer = compiling.result()
        except UserError:
            raise
        except Exception as error:  # Neither library has a base class for its errors.
            raise UserError(
                f"the model in {model.tokenizer.parent} does not load ({type(error).__name__}); "
                "delete that folder and run `sb setup`"
            ) from error
        self._inputs = [given.name for given in self._session.get_inputs()]
        # The same prompt is searched for in the wiki and in the catalog.
        self.encode_query = lru_cache(4)(self.encode)

    def can_read(self, text: str) -> bool:
        """Whether its vector means anything. An English model finds all other texts alike."""
        return not (self._is_english and is_foreign(text))

    def encode(self, text: str) -> "Vector":
        """The vector of one text.

        Texts are not batched, because in an int8 model the other texts of a batch change each
        vector.
        """
        from second_brain.search.numpy_import import np

        limit = tokenizers.Truncation(MAX_TOKENS)
        ids = np.array([self._tokenizer.encode(text, padding=None, truncation=limit).ids], np.int64)
        feed = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        states = self._session.run(None, {name: feed[name] for name in self._inputs})[0][0]
        mean = states.mean(axis=0) if states.ndim == 2 else states
        vector: Vector = (mean / (np.linalg.norm(mean) or 1)).astype(np.float32)
        return vector


def load(model: Model) -> Encoder:
    """The process keeps one model, the last that was asked for."""
    with _loading:
        if model.key not in _loaded:
            _loaded.clear()
            _loaded[model.key] = Encoder(model)
        return _loaded[model.key]
