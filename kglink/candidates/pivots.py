"""PivotsCR (Liu et al., 2021): translate a mention word by word, and search for the phrases."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from heapq import nlargest

import numpy as np
import snowballstemmer

from kg_loaders.graph import KnowledgeGraph, Match
from kg_loaders.names import WORD, key, words
from kglink.candidates.union import Mentions
from kglink.candidates.vocabulary import Vocabulary, vocabulary
from kglink.document import Document, Mention, Option
from kglink.encoders.word_vectors import WordVectors

NEIGHBOURS, BEAM, PHRASES, HITS = 10, 20, 10, 25
_IN_THE_BAG = 4  # pivots of each word
_LONGEST = 12  # words of a mention
_TEMPERATURE = 0.1  # of the softmax over cosines
_FREQUENCY = 0.05  # favours frequent words, as CSLS does: rare names are near every unknown word
_K1, _B = 1.2, 0.75  # BM25's usual constants


@dataclass(frozen=True)
class Pivots:
    vectors: WordVectors

    def __call__(self, mentions: Mentions, kg: KnowledgeGraph) -> list[list[Option]]:
        if not kg.indexed:
            return [[] for _ in mentions]
        known = vocabulary(kg, self.vectors)
        return [self._options(document, mention, known, kg) for document, mention in mentions]

    def _options(
        self, document: Document, mention: Mention, known: Vocabulary, kg: KnowledgeGraph
    ) -> list[Option]:
        """score(e) = max over phrases p of score(p) · softmax(BM25 among p's hits)(e)."""
        own = WORD.findall(document.readable[mention.start : mention.end])[:_LONGEST]
        cosines = known.cosines(own, document.lang)
        positions = [neighbours(word, row, known) for word, row in zip(own, cosines, strict=True)]
        best = phrases(positions)
        if len(positions) > 1:  # for a name that no one phrase translates well
            bag = " ".join(word for choices in positions for word in list(choices)[:_IN_THE_BAG])
            best[bag] = max(best.values())
        found = kg.find(list(best), "words", HITS)
        options = [
            Option(match, "pivot", phrase, score=score * float(share))
            for (phrase, score), hits in zip(best.items(), found, strict=True)
            for match, share in zip(hits, _softmax(bm25(phrase, hits, known)), strict=True)
        ]
        return sorted(options, key=lambda option: (-option.score, -option.match.prior))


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
