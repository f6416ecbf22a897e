"""Proposes the spans of a text that may be names."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kg_loaders.graph import KnowledgeGraph
from kglink.document import Document
from kglink.encoders.encoder import Encoder, encodings
from kglink.mentions.spans import Weights, Words, span_logits, spans_of, word_rows, word_states

_TEXTS_A_RUN = 32  # keeps the arrays in the processor's cache
_UNINDEXED_FLOOR = 0.05  # each span then costs a request, and leaves the machine


@dataclass(frozen=True)
class SpanFinder:
    """The spans may overlap: the ranker chooses among them, knowing what the graph holds."""

    weights: Weights  # float64, so that rounding hides what a batch changes
    encoder: Encoder | None
    floor: float  # the least probability of a span that is proposed

    def __call__(self, documents: Sequence[Document], kg: KnowledgeGraph) -> None:
        documents = [document for document in documents if document.words]
        if self.encoder:
            encodings(documents, self.encoder)
        for first in range(0, len(documents), _TEXTS_A_RUN):
            run = documents[first : first + _TEXTS_A_RUN]
            for document, probabilities in zip(run, self._probabilities(run), strict=True):
                self._propose(document, probabilities, kg.indexed)

    def _probabilities(self, documents: Sequence[Document]) -> list[np.ndarray]:
        rows = [word_rows(document, spelt=not self.encoder) for document in documents]
        states = None
        if self.encoder:
            states = list(map(word_states, documents, encodings(documents, self.encoder)))
        logits = span_logits(self.weights, Words.of(rows, states))
        probabilities = (1 / (1 + np.exp(-logits.clip(-30, 30)))).round(7)
        return np.split(
            probabilities, np.cumsum([len(spans_of(len(r))) for r in rows[:-1]], dtype=int)
        )

    def _propose(self, document: Document, probabilities: np.ndarray, indexed: bool) -> None:
        words = document.words
        spans = spans_of(len(words))
        floor = self.floor if indexed else max(self.floor, _UNINDEXED_FLOOR)
        likely = np.flatnonzero(probabilities >= floor)
        most = 4 + len(words) if indexed else 1 + round(probabilities.sum())
        if len(likely) > most:
            likely = np.sort(likely[np.argsort(-probabilities[likely], kind="stable")[:most]])
        document.mentions = [
            document.mention(words[first][0], words[last][1], probability)
            for (first, last), probability in zip(
                spans[likely].tolist(), probabilities[likely].tolist(), strict=True
            )
        ]
