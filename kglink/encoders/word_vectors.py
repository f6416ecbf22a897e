"""Static word vectors in which a word lies near its translations."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Protocol

import numpy as np

from kglink.caching import Memo
from kglink.encoders.pooled import Pooled
from kglink.encoders.vec_files import VecFiles

_KEPT = 100_000  # words in memory


class WordVectors(Protocol):
    def __call__(self, words: Sequence[str], lang: str | None, /) -> np.ndarray:
        """A unit vector for each of at least one word; zeros for a word that has none."""


class EncodedWords:
    """Each word as a multilingual encoder reads it alone."""

    def __init__(self, pooled: Pooled) -> None:
        self._pooled = pooled
        self._known: Memo[str, np.ndarray] = Memo(_KEPT)

    def __call__(self, words: Sequence[str], lang: str | None = None) -> np.ndarray:
        return np.array(self._known.get(words, lambda new: list(self._pooled(new))))


def open_word_vectors(source: str, device: str) -> WordVectors:
    """`source` is a fastText `.bin`, a `.vec` file whose path may hold `{lang}`, or an encoder."""
    if source.endswith(".vec"):
        return VecFiles(source)
    if source.endswith(".bin"):
        from kglink.encoders.subwords import Subwords

        return Subwords(Path(source))
    return _encoded_words(Pooled(source, device))


_encoded_words = lru_cache(maxsize=2)(EncodedWords)  # rankers share what is derived from them
