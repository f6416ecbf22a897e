"""Two passes: names and priors rank every candidate, then context judges the survivors."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from kg_loaders.graph import KnowledgeGraph
from kglink.document import Document
from kglink.features import names
from kglink.rankers.default.contexts import Contexts, with_options
from kglink.rankers.default.judge import Judge


def first_features(documents: Sequence[Document], kg: KnowledgeGraph) -> np.ndarray:
    top_prior = kg.top_prior
    rows = chain.from_iterable(names.name_features(d, top_prior) for d in documents)
    return np.fromiter(chain.from_iterable(rows), float).reshape(-1, len(names.COLUMNS))


@dataclass(frozen=True)
class QuickScorer:
    """The first pass alone."""

    judge: Judge

    def __call__(self, documents: Sequence[Document], kg: KnowledgeGraph) -> None:
        if documents := with_options(documents):
            self.judge(documents, first_features(documents, kg)).settle(documents)


@dataclass(frozen=True)
class FullScorer:
    first: Judge
    contexts: Contexts
    second: Judge

    def __call__(self, documents: Sequence[Document], kg: KnowledgeGraph) -> None:
        if documents := with_options(documents):
            features = first_features(documents, kg)
            self.first(documents, features)
            documents, features, triples = self.contexts(documents, kg, features)
        if documents:
            self.second(documents, features).settle(documents, triples)
