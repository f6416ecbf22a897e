"""How well a candidate goes with the candidates of the text's other mentions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kg_loaders.graph import NameKind, Triple
from kglink.arrays import group_leads, group_maxima, group_sums, join, numbered
from kglink.batch import Batch

JOINED = ("joined_to_any", "joined_lead")
COMPANY = ("company", "joined", "shared_neighbours", "same_topic", "repeated")

_CONTEXT_NAMES = 8
_LEAST_SCORE = 0.03  # of a candidate that counts as company


class Edges(NamedTuple):
    """The triples that join a candidate to one of a separate mention, or to the context."""

    triples: list[list[Triple]]  # for each document, those among its candidates
    row: np.ndarray  # for each edge, the candidate
    triple: list[Triple]
    likely: np.ndarray  # the probability that the other end is a name in the text
    score: np.ndarray  # and that it is the entity that is meant


def edges(batch: Batch, among: np.ndarray) -> Edges:
    """`among` marks the candidates to look at."""
    own, mentions = batch.candidates, batch.mentions
    given = [_in_context(batch, document.context) for document in batch.documents]
    places: list[dict[str, list[int]]] = [{} for _ in batch.documents]
    groups = []
    for rows, by_iri, more in zip(batch.by_document, places, given, strict=True):
        looked_at = [row for row in rows if among[row]]
        for row in looked_at:
            by_iri.setdefault(own.iri[row], []).append(row)
        spans = own.mention[looked_at]
        apart = looked_at and (more or mentions.end[spans].min() <= mentions.start[spans].max())
        groups.append({*by_iri, *more} if apart else set())
    found, among_candidates = [], []
    for triples, by_iri, more in zip(batch.kg.connections(groups), places, given, strict=True):
        among_candidates.append([t for t in triples if t.subject in by_iri and t.object in by_iri])
        for triple in triples:
            for near, far in (triple.subject, triple.object), (triple.object, triple.subject):
                others = [*by_iri.get(far, ()), *[-1] * (far in more)]
                found += [(row, other, triple) for row in by_iri.get(near, ()) for other in others]
    row, other = np.array([edge[:2] for edge in found], int).reshape(-1, 2).T
    kept = (other < 0) | ~mentions.overlap(own.mention[row], own.mention[other])
    row, other = row[kept], other[kept]
    loose = np.where(own.retriever[other] == "exact", 1, 0.5)
    likely = np.where(other < 0, 1, loose * mentions.probability[own.mention[other]])
    triples = [edge[2] for edge, keep in zip(found, kept, strict=True) if keep]
    return Edges(among_candidates, row, triples, likely, np.where(other < 0, 1, own.score[other]))


def joined_features(batch: Batch, joining: Edges) -> np.ndarray:
    """A row of JOINED for each candidate."""
    joined = group_maxima(joining.likely, joining.row, len(batch.candidates), 0)
    lead = group_leads(joined, batch.candidates.mention, len(batch.mentions), 0)
    return np.column_stack([joined, lead])


def company_features(
    batch: Batch, joining: Edges, neighbours: Sequence[frozenset[str]], vectors: np.ndarray
) -> np.ndarray:
    """A row of COMPANY for each candidate. The others count by their scores so far."""
    own, count = batch.candidates, len(batch.candidates)
    document, (entity, _) = batch.mentions.document[own.mention], numbered(own.iri)
    company = np.flatnonzero(own.score >= _LEAST_SCORE)
    i, j = join(document, document[company])
    apart = ~batch.mentions.overlap(own.mention[i], own.mention[company[j]])
    i, j = i[apart], company[j[apart]]
    same = entity[i] == entity[j]
    repeated = group_maxima(own.score[j] * same, i, count, 0)
    i, j = i[~same], j[~same]
    pairs = zip(i.tolist(), j.tolist(), strict=True)
    shared = np.array([len(neighbours[a] & neighbours[b]) for a, b in pairs]).clip(0, 3) / 2
    alike = np.zeros(len(i))
    for rows in filter(None, batch.by_document):
        near = slice(*i.searchsorted([rows.start, rows.stop]))
        alike[near] = (vectors[rows] @ vectors[rows].T)[i[near] - rows.start, j[near] - rows.start]
    total = group_sums(own.score[j], i, count)
    columns = (
        total.clip(0, 3) / 2,
        group_sums(np.sqrt(joining.score), joining.row, count).clip(0, 2),
        group_sums(shared * own.score[j], i, count).clip(0, 2),
        3 * group_sums(alike * own.score[j], i, count) / (total + 0.2),
        repeated,
    )
    return np.column_stack(columns)


def _in_context(batch: Batch, context: str) -> set[str]:
    """What the parts of a context name. An endpoint is not told of them."""
    if not (context and batch.kg.indexed):
        return set()
    found = batch.kg.find(context[:1000].split(", ")[:_CONTEXT_NAMES], limit=3)
    return {match.iri for matches in found for match in matches if match.kind < NameKind.PART}
