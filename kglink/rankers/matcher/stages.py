"""The matcher's parts of the pipeline."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kg_loaders.graph import KnowledgeGraph
from kglink.candidates.search import search
from kglink.document import Document
from kglink.encoders.pooled import unit
from kglink.explanation import Evidence, Similarity
from kglink.mentions.tagger import Tagger
from kglink.rankers.matcher import candidates, network, readings
from kglink.rankers.matcher.arrays import Weights, sigmoid
from kglink.rankers.matcher.network import Pair
from kglink.rankers.matcher.pairs import describe
from kglink.rankers.matcher.reader import Reader, directions
from kglink.rankers.matcher.sentence import SUPPORT, Sentence, decide, sentence

DOCUMENTS_A_RUN = 32
_PAIRS_A_RUN = 64
_BY_WORDS = 3
_EXPLAINED = 2  # candidates of a mention: those that `Link.explain` shows

Vectors = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Search:
    """Everything up to the pairs of texts that the network compares."""

    search_limit: int
    always_fuzzy: bool
    survivors: int
    triples: int
    words: int
    joint: bool  # whether a mention's widenings and narrowings are mentions in their own right

    def find_mentions(
        self, tagger: Tagger, documents: Sequence[Document], kg: KnowledgeGraph
    ) -> None:
        if not self.joint:
            tagger(documents, kg)
            return
        for tagging in tagger.tag(documents):
            tagging.document.mentions = readings.readings(tagging)

    def find_candidates(self, documents: Sequence[Document], kg: KnowledgeGraph) -> None:
        open_ = [d for d in documents if self.joint and not d.given]
        fixed = [d for d in documents if d.given or not self.joint]
        queries = candidates.queries(documents) + candidates.adjusted(fixed)
        search(queries, kg, "exact", self.search_limit)
        if not (self.always_fuzzy and kg.indexed):
            queries = list(filter(candidates.is_unknown, queries))
        search(queries, kg, "fuzzy", self.search_limit)
        search(filter(candidates.is_unknown, candidates.queries(open_)), kg, "words", _BY_WORDS)
        for document in open_:
            readings.share_out(document)

    def pairs(self, documents: Sequence[Document], kg: KnowledgeGraph) -> list[list[Pair]]:
        candidates.prune(documents, kg, self.survivors)
        return describe(documents, kg, self.triples, self.words)


class Weighed(NamedTuple):
    pairs: Sequence[Pair]
    vectors: Vectors
    sentence: Sentence


@dataclass(frozen=True)
class Scorer:
    search: Search
    reader: Reader
    weights: Weights  # the network's
    decision: Mapping[str, float]  # the weight of each cue of the sentence-level decision

    def __call__(self, documents: Sequence[Document], kg: KnowledgeGraph) -> None:
        for first in range(0, len(documents), DOCUMENTS_A_RUN):
            run = documents[first : first + DOCUMENTS_A_RUN]
            for document, weighed in zip(run, self.weigh(run, kg), strict=True):
                if weighed:
                    self._decide(document, weighed)

    def weigh(self, documents: Sequence[Document], kg: KnowledgeGraph) -> Iterator[Weighed | None]:
        """Prunes and matches each document's candidates. None where it has none."""
        every = self.search.pairs(documents, kg)
        graph = self.reader.cached_vectors(t for pairs in every for p in pairs for t in p.texts[1:])
        for document, pairs in zip(documents, every, strict=True):
            if not pairs:
                yield None
                continue
            vectors = graph | self._text(document, pairs[0].text)
            matches = match(self.weights, pairs, token_features(vectors, pairs))
            yield Weighed(pairs, vectors, sentence(document, matches.tolist(), kg.top_prior))

    def _text(self, document: Document, text: str) -> dict[str, np.ndarray]:
        if text == document.readable:  # the tagger may have encoded it already
            return {text: directions(self.reader.read([document])[0])}
        return self.reader.vectors([text])

    def _decide(self, document: Document, weighed: Weighed) -> None:
        pairs, vectors, said = weighed
        scores, support = decide(self.decision, said)
        cues = {**said.cues, SUPPORT: support}
        shown = {"match score": sigmoid(cues["match"])} | {
            name: cues[name] for name in self.decision if name != "bias"
        }
        first = 0
        for mention in document.mentions:
            order = sorted(
                enumerate(mention.options, first),
                key=lambda found: (-scores[found[0]], found[1].match.iri),
            )
            for rank, (i, option) in enumerate(order):
                features = {name: float(values[i]) for name, values in shown.items()}
                matrices = tuple(self._matrices(pairs[i], vectors)) if rank < _EXPLAINED else ()
                option.score = float(scores[i])
                option.evidence = Evidence(features, pairs[i].triples, similarities=matrices)
            first += len(order)

    def _matrices(self, pair: Pair, vectors: Vectors) -> Iterator[Similarity]:
        """S^w and each S^rk."""
        rows, text = self.reader.tokens(pair.text), unit(vectors[pair.text].astype(np.float32))
        titled = [("description", pair.description), *(("triple", t) for t in pair.triples)]
        for title, other in titled:
            if columns := self.reader.tokens(other):
                values = (text @ unit(vectors[other].astype(np.float32)).T).astype(float)
                yield Similarity(title, rows, columns, values.round(3).tolist())


def token_features(vectors: Vectors, pairs: Sequence[Pair]) -> dict[str, np.ndarray]:
    """`network.token_features`, for any number of pairs in bounded memory."""
    runs = [network.token_features(vectors, pairs[run]) for run in _runs(len(pairs))]
    return {grain: np.concatenate([run[grain] for run in runs]) for grain in runs[0]}


def match(weights: Weights, pairs: Sequence[Pair], tokens: Vectors) -> np.ndarray:
    """`network.logits`, likewise."""
    return np.concatenate(
        [
            network.logits(weights, pairs[run], {grain: f[run] for grain, f in tokens.items()})
            for run in _runs(len(pairs))
        ]
    )


def _runs(count: int) -> list[slice]:
    return [slice(first, first + _PAIRS_A_RUN) for first in range(0, count, _PAIRS_A_RUN)]
