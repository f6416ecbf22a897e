"""The words of a graph's names, as the pivots between a mention's language and the graph's."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from kg_loaders.graph import KnowledgeGraph
from kg_loaders.names import WORD, key
from kglink.caching import Memo
from kglink.encoders.pooled import unit
from kglink.encoders.word_vectors import WordVectors

NAMES, WORDS = 100_000, 20_000  # the most prominent names, and their most frequent words


class Vocabulary:
    def __init__(self, names: Iterable[str], vectors: WordVectors) -> None:
        named = [WORD.findall(name) for name in names]
        spellings: dict[str, str] = {}
        self._counts: Counter[str] = Counter()
        for word, count in Counter(word for own in named for word in own).most_common():
            spellings.setdefault(key(word), word)
            self._counts[key(word)] += count
        self._names = len(named)
        self.mean_length = self._counts.total() / len(named) if self._counts else 1
        self.words = [word for word, _ in self._counts.most_common(WORDS) if word.isalpha()]
        self.rows = {word: row for row, word in enumerate(self.words)}
        self._vectors = vectors
        self.frequencies = np.log([self._counts[word] for word in self.words])
        if self.words:
            matrix = vectors([spellings[word] for word in self.words], "en")
            self._centre = matrix.mean(0)  # near which the words lie that the vectors hardly know
            self._matrix = unit(matrix - self._centre)

    def cosines(self, words: Sequence[str], lang: str | None) -> np.ndarray:
        """A row for each of `words`, and a column for each word of the vocabulary."""
        if not self.words or not words:
            return np.zeros((len(words), len(self.words)))
        vectors = self._vectors(words, lang)
        return unit(vectors - self._centre * vectors.any(1, keepdims=True)) @ self._matrix.T

    def rarity(self, word: str) -> float:
        """BM25's inverse document frequency."""
        return math.log(1 + (self._names + 1) / (self._counts[word] + 0.5))


_vocabularies: Memo[tuple[str, WordVectors], Vocabulary] = Memo(4)


def vocabulary(kg: KnowledgeGraph, vectors: WordVectors) -> Vocabulary:
    def survey(_: object) -> list[Vocabulary]:
        return [Vocabulary((match.name for match in kg.prominent(NAMES)), vectors)]

    return _vocabularies.get([(kg.version, vectors)], survey)[0]
