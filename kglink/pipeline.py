"""The stages that every ranker's parts run in: detect, retrieve, prerank and rerank."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kglink.arrays import group_ranks, numbered
from kglink.batch import Batch, Candidates, Mentions, Scores
from kglink.candidates.known import taught, with_known
from kglink.candidates.retrievers import Retriever
from kglink.candidates.spelling import spelt_so
from kglink.decoding import Softmax, weights_of
from kglink.features.values import weighed
from kglink.mentions.boundaries import bounded
from kglink.rankers.parts import Detector, Preranker, Scorer


def detect(batch: Batch, detector: Detector) -> Batch:
    if all(document.given for document in batch.documents):
        return batch
    found = with_known(replace(batch, mentions=bounded(batch, detector(batch))))
    mentions = Mentions.concat([batch.mentions, found])
    return replace(batch, mentions=mentions[np.argsort(mentions.document, kind="stable")])


def retrieve(batch: Batch, retrievers: Sequence[Retriever], most: int | None = None) -> Batch:
    """The union of what they find. Each sees what the earlier ones found.

    An entity stays as the first of them found it. They take turns to fill a mention's `most`
    places, so that none crowds out another.
    """
    turns = [np.zeros(0, int)]
    for retriever in retrievers:
        if len(found := retriever(batch)):
            turns.append(group_ranks(np.zeros(len(found)), found.mention))
            batch = replace(batch, candidates=Candidates.concat([batch.candidates, found]))
    every = batch.candidates
    entities, distinct = numbered(zip(every.mention.tolist(), every.iri, strict=True))
    similarity = np.full(len(distinct), -np.inf)
    np.maximum.at(similarity, entities, every.similarity)
    union = replace(every[np.unique(entities, return_index=True)[1]], similarity=similarity)
    in_turn = entities[np.argsort(np.concatenate(turns), kind="stable")]
    places = np.unique(in_turn, return_index=True)[1]
    batch = replace(batch, candidates=_best(union, -places, most or len(union)))
    return replace(batch, candidates=batch.candidates[spelt_so(batch)])


def prerank(batch: Batch, preranker: Preranker | None, joint: bool = True) -> Batch:
    """Keeps each mention's best candidates, with the preranker's scores and features."""
    if not preranker or not len(batch.candidates):
        return batch
    scores = rerank(batch, preranker.score)
    chances = Softmax.of(batch, joint)(weights_of(scores.logits)).round(9)
    scored = replace(batch.candidates, score=chances, features=scores.features)
    limits = np.broadcast_to(
        preranker.survivors(replace(batch, candidates=scored)), len(batch.mentions)
    )
    limits = limits[scored.mention] * (scores.logits > -np.inf)
    return replace(batch, candidates=_best(scored, scores.logits.round(9), limits))


def rerank(batch: Batch, reranker: Scorer) -> Scores:
    if not len(batch.candidates):
        return Scores(np.zeros(0))
    return weighed(batch, taught(batch, reranker(batch)))


def _best(candidates: Candidates, worth: np.ndarray, limits: np.ndarray | int) -> Candidates:
    """By mention, the best first."""
    ranks = group_ranks(worth, candidates.mention)
    order = np.lexsort((ranks, candidates.mention))
    return candidates[order[(ranks < limits)[order]]]
