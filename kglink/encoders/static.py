"""Static embeddings: a text's vector is the sum of its tokens', and costs no transformer pass.

Each token has two. Names that mean the same lie together, in any language, in the space of the
first. A text lies near the descriptions of the entities that it names in that of the second.
"""

import re
import threading
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain

import numpy as np
import regex
from anyascii import anyascii

from kglink.arrays import Array, Weights, digest, relu, unit
from kglink.encoders.encoder import Encoder

_WORD = regex.compile(r"[\w\p{M}]+")
_NOT_LATIN = regex.compile(r"[\p{L}--\p{Latin}]", regex.V1)
_NOT_PLAIN = re.compile("[^a-z0-9]+")
_GRAMS = (2, 3, 4)
_NAME_WORDS, _TOPIC_WORDS, _WORD_LENGTH = 12, 60, 40


def name_vectors(w: Weights, embeddings: Array, corrections: Array) -> Array:
    """The commonest tokens have a learnt correction each; it is zero for the rest."""
    return embeddings @ w["name"] + corrections


def topic_vectors(w: Weights, embeddings: Array) -> Array:
    hidden = relu(embeddings @ w["topic_hidden"] + w["topic_bias"])
    importance = 1 + (hidden @ w["importance"]).clip(-0.98, 3)
    return (embeddings @ w["topic"] + hidden @ w["topic_out"]) * importance


class Bags:
    """Cuts texts into bags of tokens. A graph's texts repeat their words, so it remembers them."""

    def __init__(self, encoder: Encoder) -> None:
        cut = encoder.word_ids
        self._written = lru_cache(100_000)(lambda word: cut(word[:_WORD_LENGTH]))
        # A vocabulary has most names whole with a capital, and most other words without.
        self._either = lru_cache(100_000)(lambda w: (*cut(w), *cut(w.capitalize())))

    def name(self, text: str) -> list[int]:
        words = _WORD.findall(text.lower())[:_NAME_WORDS]
        return [token for word in words for token in self._either(word[:_WORD_LENGTH])]

    def topic(self, text: str) -> list[int]:
        return [*chain.from_iterable(map(self._written, _WORD.findall(text)[:_TOPIC_WORDS]))]


class StaticEmbeddings:
    """Tokens' vectors are computed as they are first needed."""

    def __init__(self, encoder: Encoder, weights: Weights) -> None:
        self.bags, self.width = Bags(encoder), weights["name"].shape[1]
        self.digest = digest(weights)
        self._embeddings, self._weights = encoder.embeddings, weights
        # In float64, so that rounding hides what a batch changes.
        self._network = {k: v.astype(float) for k, v in weights.items() if "correct" not in k}
        count = encoder.embeddings.shape[0]
        # Filled from the top, in the order of first use: the pages below cost no memory.
        self._tables = np.empty((2, count, self.width), np.float32)
        self._rows, self._filled, self._lock = np.full((2, count), -1), [0, 0], threading.Lock()

    def names(self, texts: Sequence[str]) -> np.ndarray:
        """A unit vector for each name."""
        return unit(self._sums(0, [*map(self.bags.name, texts)]))

    def topics(self, texts: Sequence[str]) -> np.ndarray:
        """A vector for each text. Those of a text's parts add up to its own."""
        return self._sums(1, [*map(self.bags.topic, texts)])

    def token_topics(self, ids: np.ndarray) -> np.ndarray:
        return self._vectors(1, ids)

    def _sums(self, table: int, bags: list[list[int]]) -> np.ndarray:
        """Bags of one size are summed together."""
        sizes = np.array([*map(len, bags)], int)
        rows, starts = self._places(table, np.fromiter(chain(*bags), int)), sizes.cumsum() - sizes
        sums = np.zeros((len(bags), self.width), np.float32)
        for size in set(sizes.tolist()):
            own = np.flatnonzero(sizes == size)
            sums[own] = self._tables[table][rows[starts[own] + np.arange(size)[:, None]]].sum(0)
        return sums

    def _vectors(self, table: int, ids: np.ndarray) -> np.ndarray:
        return self._tables[table][self._places(table, ids)]

    def _places(self, table: int, ids: np.ndarray) -> np.ndarray:
        places = self._rows[table]
        with self._lock:
            if len(new := ids[places[ids] < 0]):
                new, first = np.unique(new), self._filled[table]
                rows = np.arange(first, first + len(new))
                self._tables[table][rows] = self._compute(table, new)
                places[new], self._filled[table] = rows, first + len(new)
        return places[ids]

    def _compute(self, table: int, ids: np.ndarray) -> np.ndarray:
        embeddings, w = self._embeddings[ids].astype(float), self._weights
        if table:
            return topic_vectors(self._network, embeddings)
        rows = w["corrected"].searchsorted(ids).clip(0, len(w["corrected"]) - 1)
        scales = w["corrections.scale"][rows] * (w["corrected"][rows] == ids)
        return name_vectors(self._network, embeddings, w["corrections"][rows] * scales[:, None])


class Transliterations:
    """Names that sound alike lie together, from any script to Latin: "Штерном" near "Stern"."""

    def __init__(self, weights: Weights) -> None:
        self.digest, self.width = digest(weights), weights["table"].shape[1]
        self._table = weights["table"]  # int8, on one scale

    def names(self, texts: Sequence[str]) -> np.ndarray:
        """A unit vector for each name."""
        rows, sums = (
            n_grams(texts, len(self._table)),
            np.zeros((len(texts), self.width), np.float32),
        )
        sizes = np.array([*map(len, rows)], int)
        for size in set(sizes.tolist()):
            own = np.flatnonzero(sizes == size)
            sums[own] = self._table[np.stack([rows[i] for i in own], 1)].sum(0, np.int16)
        return unit(sums)


def is_latin(text: str) -> bool:
    return text.isascii() or not _NOT_LATIN.search(text)


def n_grams(texts: Sequence[str], rows: int) -> list[np.ndarray]:
    """Each romanised text's character n-grams, hashed. Those of other scripts are kept apart."""
    plain = (f" {_NOT_PLAIN.sub(' ', anyascii(text[:40]).lower()).strip()[:60]} " for text in texts)
    spelt = [own if is_latin(text) else own.upper() for text, own in zip(texts, plain, strict=True)]
    codes = np.frombuffer("".join([*spelt, " " * max(_GRAMS)]).encode(), np.uint8).astype(np.uint64)
    grams = [sum(np.roll(codes, -i) << np.uint64(8 * i) for i in range(n)) for n in _GRAMS]
    hashed = (
        (np.stack(grams, 1) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(40)) % np.uint64(rows)
    ).astype(np.int32)
    ends = np.cumsum([*map(len, spelt)], dtype=int).tolist()
    # The last n-grams of a text would reach into the next.
    return [
        np.concatenate([hashed[start : max(start, end - n + 1), i] for i, n in enumerate(_GRAMS)])
        for start, end in zip([0, *ends], ends, strict=False)
    ]
