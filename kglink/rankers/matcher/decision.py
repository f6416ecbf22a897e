"""The sentence-level decision: from the matcher's scores to each candidate's logit.

Candidates of separate mentions that a triple joins support each other.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from array_api_compat import array_namespace

from kg_loaders.graph import NameKind, Triple
from kg_loaders.names import words
from kglink.arrays import Array, group_maxima, group_sums, join, take
from kglink.batch import Batch
from kglink.decoding import Softmax
from kglink.rankers.matcher.search import promises

TEXT_CUES = ("bias", "match", "mention", "mention odds", "several words")
JOINT_CUES = ("other mentions", "within a name")
PRIOR_CUES = (
    *("prominence", "prior share", "most promising"),
    *("alias", "part of name", "inexact", "other span"),
)
SUPPORT = "support"
_ROUNDS = 2
_SURE = 0.002  # no tagger's probability is taken to be nearer to 0 or 1


class Cues(NamedTuple):
    """What the decision weighs of a batch's candidates."""

    values: Mapping[str, Array]
    softmax: Softmax
    joined: tuple[np.ndarray, np.ndarray]  # the pairs of candidates that support each other

    @classmethod
    def of(cls, batch: Batch, matches: np.ndarray, triples: Sequence[Sequence[Triple]]) -> "Cues":
        mention = batch.candidates.mention
        columns = np.ones(len(mention)), matches, *(cue[mention] for cue in _mention_cues(batch))
        names = TEXT_CUES + JOINT_CUES + PRIOR_CUES
        values = dict(zip(names, np.array([*columns, *_prior_cues(batch)], float), strict=True))
        return cls(values, Softmax.of(batch), _joined(batch, triples))


def decide(weights: Mapping[str, Array], cues: Cues) -> tuple[Array, Array]:
    """Each candidate's logit, and its support: the probability of the likeliest that it joins."""
    logits = own = sum(weights[name] * cue for name, cue in cues.values.items() if name in weights)
    support, (i, j) = 0 * own, cues.joined
    for _ in range(_ROUNDS if SUPPORT in weights else 0):
        support = group_maxima(
            take(probabilities(logits, cues), j), i, len(cues.softmax.mention), 0
        )
        logits = own + weights[SUPPORT] * support
    return logits, support


def probabilities(logits: Array, cues: Cues) -> Array:
    return cues.softmax(array_namespace(logits).exp(logits.clip(-200, 200)))


def _joined(batch: Batch, triples: Sequence[Sequence[Triple]]) -> tuple[np.ndarray, np.ndarray]:
    own, pairs = batch.candidates, []
    for rows, found in zip(batch.by_document, triples, strict=True):
        ends = {pair for s, _, o in found if s != o for pair in ((s, o), (o, s))}
        pairs += [(i, j) for i in rows if ends for j in rows if (own.iri[i], own.iri[j]) in ends]
    i, j = np.array(pairs, int).reshape(-1, 2).T
    apart = ~batch.mentions.overlap(own.mention[i], own.mention[j])
    return i[apart], j[apart]


def _mention_cues(batch: Batch) -> tuple[np.ndarray, ...]:
    own, count = batch.mentions, len(batch.mentions)
    tagged = own.probability.clip(_SURE, 1 - _SURE)
    i, j = join(own.document, own.document)
    around = (own.start[j] <= own.start[i]) & (own.end[i] <= own.end[j]) & (i != j)
    return (
        tagged,
        np.log(tagged / (1 - tagged)),
        np.array([len(words(text)) > 1 for text in batch.texts]),
        group_sums(own.probability[j] * ~own.overlap(i, j), i, count).clip(0, 1),
        ~batch.given & (group_sums(around & batch.is_named[j], i, count) > 0),
    )


def _prior_cues(batch: Batch) -> tuple[np.ndarray, ...]:
    """They do not depend on the size of the graph or the scale of its popularity."""
    own, promised, count = batch.candidates, promises(batch), len(batch.mentions)
    return (
        (np.log1p(own.prior) / np.log1p(max(batch.kg.top_prior, 1))).clip(0, 1),
        np.log(promised / group_sums(promised, own.mention, count)[own.mention]),
        promised == group_maxima(promised, own.mention, count, 0)[own.mention],
        own.kind == NameKind.ALIAS,
        own.kind == NameKind.PART,
        own.retriever != "exact",
        own.query != batch.texts[own.mention],
    )
