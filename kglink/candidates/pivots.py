"""PivotsCR (Liu et al., 2021): translate a mention word by word, and search for the phrases."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from heapq import nlargest

import numpy as np
import snowballstemmer

from kg_loaders.graph import KnowledgeGraph, Match
from kg_loaders.names import WORD, key, words
from kglink.arrays import unit
from kglink.batch import Batch, Candidates, Hit
from kglink.cache import MemoryCache
from kglink.encoders.word_vectors import WordVectors

NEIGHBOURS, BEAM, PHRASES, HITS = 10, 20, 10, 25
_IN_THE_BAG = 4  # pivots of each word
_LONGEST = 12  # words of a mention
_TEMPERATURE = 0.1  # of the softmax over cosines
_FREQUENCY = 0.05  # favours frequent words, as CSLS does: rare names are near every unknown word
_K1, _B = 1.2, 0.75  # BM25's usual constants
NAMES, WORDS = 100_000, 20_000  # the most prominent names, and their most frequent words


class Vocabulary:
    """The words of a graph's names: the pivots between a mention's language and the graph's."""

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


_vocabularies: MemoryCache[tuple[str, WordVectors], Vocabulary] = MemoryCache(4)


def vocabulary(kg: KnowledgeGraph, vectors: WordVectors) -> Vocabulary:
    def survey(_: object) -> list[Vocabulary]:
        return [Vocabulary((match.name for match in kg.prominent(NAMES)), vectors)]

    return _vocabularies.get([(kg.version, vectors)], survey)[0]


@dataclass(frozen=True)
class Pivots:
    vectors: WordVectors

    def __call__(self, batch: Batch) -> Candidates:
        rows = range(len(batch.mentions) if batch.kg.indexed else 0)
        return Candidates.of(hit for row in rows for hit in self._hits(batch, row))

    def _hits(self, batch: Batch, mention: int) -> list[Hit]:
        """score(e) = max over phrases p of score(p) · softmax(BM25 among p's hits)(e)."""
        (document, start, end), known = batch.spans[mention], vocabulary(batch.kg, self.vectors)
        own = WORD.findall(document.readable[start:end])[:_LONGEST]
        cosines = known.cosines(own, document.lang)
        positions = [neighbours(word, row, known) for word, row in zip(own, cosines, strict=True)]
        best = phrases(positions)
        if len(positions) > 1:  # for a name that no one phrase translates well
            bag = " ".join(word for choices in positions for word in list(choices)[:_IN_THE_BAG])
            best[bag] = max(best.values())
        found = batch.kg.find(list(best), "words", HITS)
        scored = [
            Hit(mention, match, "pivot", phrase, score * float(share))
            for (phrase, score), hits in zip(best.items(), found, strict=True)
            for match, share in zip(hits, _softmax(bm25(phrase, hits, known)), strict=True)
        ]
        return sorted(scored, key=lambda hit: (-hit.similarity, -hit.match.prior))


def neighbours(word: str, cosines: np.ndarray, known: Vocabulary) -> dict[str, float]:
    """The word itself, as a name may not translate, and its nearest words: one for each stem."""
    fits = (cosines + _FREQUENCY * known.frequencies) * (cosines > 0)
    nearest = np.argpartition(-fits, range(min(len(fits), 2 * NEIGHBOURS)))[: 2 * NEIGHBOURS]
    scored = [(known.words[row], fits[row]) for row in nearest if fits[row]]
    scored.insert(0, (key(word), scored[0][1] if scored else 1))
    by_stem: dict[str, tuple[str, float]] = {}
    for (pivot, _), share in zip(
        scored, _softmax([cosine / _TEMPERATURE for _, cosine in scored]), strict=True
    ):
        by_stem.setdefault(_stem(pivot), (pivot, float(share)))
    return dict(list(by_stem.values())[:NEIGHBOURS])


def phrases(positions: Sequence[dict[str, float]]) -> dict[str, float]:
    """The best choices of one word for each position, with their mean scores."""
    beam = [("", 0.0)] if positions else []
    for choices in positions:
        longer = ((f"{p} {w}", total + s) for p, total in beam for w, s in choices.items())
        beam = nlargest(BEAM, longer, key=lambda phrase: phrase[1])
    return {phrase.strip(): total / len(positions) for phrase, total in beam[:PHRASES]}


def bm25(phrase: str, hits: Sequence[Match], known: Vocabulary) -> list[float]:
    """A graph gives its hits no scores, so they are scored here, by the vocabulary's counts."""
    rarities = {word: known.rarity(word) for word in phrase.split()}
    return [
        sum(rarity for word, rarity in rarities.items() if word in name)
        * (_K1 + 1)
        / (1 + _K1 * (1 - _B + _B * len(name) / known.mean_length))
        for name in (words(hit.name) for hit in hits)
    ]


def _softmax(scores: Sequence[float]) -> np.ndarray:
    weights = np.exp(np.array(scores) - max(scores, default=0))
    return weights / weights.sum()


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    return snowballstemmer.stemmer("english").stemWord(word)  # a stemmer serves one thread
