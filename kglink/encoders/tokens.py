"""Static vectors of tokens: the encoder's input embeddings, which cost no pass through it."""

import threading
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from itertools import chain

import numpy as np

from kglink.encoders.encoder import Encoder, Tokenizer
from kglink.encoders.pooled import unit


@cache
def word_cutter(tokenizer: Tokenizer) -> Callable[[str], list[int]]:
    """Gives a word's token ids. A graph's texts repeat their words, so it remembers them."""
    return lru_cache(60_000)(lambda word: tokenizer.encode(word, add_special_tokens=False).ids)


class TokenVectors:
    """Unit vectors, converted as they are first needed."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        # Filled from the top, in the order of first use: the pages below cost no memory.
        self._vectors = np.empty(encoder.embeddings.shape, np.float32)
        self._rows, self._filled = np.full(len(self._vectors), -1), 0
        self._lock, self._cut = threading.Lock(), word_cutter(encoder.tokenizer)
        # A vocabulary lists its tokens from the commonest to the rarest.
        ranks = np.log(np.arange(len(self._vectors), dtype=np.float32) + 1)
        self.rarity = ((ranks - 4) / 6).clip(0.02, 1)

    def __getitem__(self, ids: np.ndarray) -> np.ndarray:
        return self._vectors[self._places(ids)]

    def _places(self, ids: np.ndarray) -> np.ndarray:
        with self._lock:
            if len(new := ids[self._rows[ids] < 0]):
                new = np.unique(new)
                rows = np.arange(self._filled, self._filled + len(new))
                vectors = self._encoder.embeddings[new].astype(np.float32)
                self._vectors[rows] = unit(vectors)
                self._rows[new], self._filled = rows, self._filled + len(new)
        return self._rows[ids]

    def ids(self, texts: Sequence[str], most: int) -> list[np.ndarray]:
        """The distinct tokens of each text, whose words are cut one by one."""
        tokens = (chain.from_iterable(map(self._cut, text.split())) for text in texts)
        return [np.array(list(dict.fromkeys(ids))[:most], np.int32) for ids in tokens]

    def means(self, texts: Sequence[np.ndarray]) -> np.ndarray:
        """Each text's unit mean, weighted by rarity; zero for no tokens."""
        rows = self._places(np.concatenate(texts))
        own = np.split(rows, np.cumsum([len(ids) for ids in texts[:-1]], dtype=int))
        totals = [self.rarity[i] @ self._vectors[r] for i, r in zip(texts, own, strict=True)]
        return unit(np.array(totals))
