"""A ranker is a short list of parts for the one pipeline. Each part reads a batch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from kglink.batch import Batch, Mentions, Scores
from kglink.candidates.retrievers import Retriever

Detector = Callable[[Batch], Mentions]
"""The spans of the documents whose mentions are not given."""

Scorer = Callable[[Batch], Scores]
"""It is only ever shown a batch that has candidates."""


@dataclass(frozen=True)
class Preranker:
    """A cheap scorer, which decides what the reranker gets to see."""

    score: Scorer
    survivors: Callable[
        [Batch], np.ndarray | int
    ]  # for each mention, once its candidates have scores


@dataclass(frozen=True)
class Ranker:
    detector: Detector
    retrievers: Sequence[Retriever]
    reranker: Scorer
    threshold: float  # the least score that makes a link, unless the user chooses
    preranker: Preranker | None = None
    most_candidates: int | None = None  # that a mention gets from the retrievers
    joint: bool = True  # whether its logits weigh overlapping spans against each other
    calibrated: bool = True  # whether scores were fitted to how often links are right
    reads_documents: bool = True  # whether the rest of a document may change a mention's link
    for_terms: "Ranker | None" = None  # takes its place on a thesaurus, an ontology or a catalogue
