"""The ranking model of sections 2.1 and 2.2: three grains of similarity under an MLP."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from array_api_compat import array_namespace

from kg_loaders.names import words
from kglink.rankers.matcher.arrays import Array, Padded, Weights, convolve, gather
from kglink.rankers.matcher.pooling import QUANTILES, cosines, quantiles, row_max, row_mean

WIDTHS = (3, 4, 5)
ALPHABET = 512  # characters beyond it share the vectors of those within
LONGEST_NAME = 48  # characters
INPUTS = {
    "label": 2 * QUANTILES * len(WIDTHS),
    "description": 2 * QUANTILES,
    "relation": 2 * QUANTILES,
}
"""The grains, and how many of the MLP's inputs each one fills."""


class Pair(NamedTuple):
    """A mention and one of its candidates, as the texts that are compared."""

    text: str
    mention: str
    name: str
    description: str
    triples: tuple[str, ...]

    @property
    def texts(self) -> tuple[str, ...]:
        """Those that an encoder reads."""
        return self.text, self.description, *self.triples


def label_features(weights: Weights, pairs: Sequence[Pair]) -> Array:
    """[z^cr; z^cc] for each filter width: the character CNN of section 2.1.1."""
    mentions = _characters(weights["characters"], [pair.mention for pair in pairs])
    names = _characters(weights["characters"], [pair.name for pair in pairs])
    pooled = []
    for width in WIDTHS:
        layer = weights[f"cnn.{width}.filters"], weights[f"cnn.{width}.bias"]
        similarity = cosines(convolve(mentions, *layer), convolve(names, *layer))
        pooled += [row_max(similarity), row_max(similarity.transposed)]
    return _joined(pooled)


def token_features(states: Mapping[str, Array], pairs: Sequence[Pair]) -> dict[str, Array]:
    """[z^wr; z^wc] and [z^rr; z^rr'], given the token vectors of each of the pairs' texts."""
    texts = list({text: None for pair in pairs for text in pair.texts})
    vectors = [states[text] for text in texts]
    xp = array_namespace(vectors[0])
    padding = xp.zeros((1, vectors[0].shape[1]), dtype=vectors[0].dtype, device=vectors[0].device)
    table = xp.astype(xp.concat([padding, *vectors]), xp.float32)
    bounds = pairwise(accumulate(map(len, vectors), initial=1))
    rows = {text: range(*own) for text, own in zip(texts, bounds, strict=True)}

    text = gather(table, [rows[pair.text] for pair in pairs])
    description = cosines(text, gather(table, [rows[pair.description] for pair in pairs]))
    side_by_side = [[row for triple in pair.triples for row in rows[triple]] for pair in pairs]
    relation = cosines(text, gather(table, side_by_side))
    counts = np.array([len(pair.triples) for pair in pairs])
    return {
        "description": _joined([row_max(description), row_max(description.transposed)]),
        "relation": _joined([row_max(relation), row_mean(relation, counts)]),
    }


def logits(weights: Weights, pairs: Sequence[Pair], tokens: Mapping[str, Array]) -> Array:
    """b_2 + W_2 · ReLU(W_1 · F + b_1), whose sigmoid is the paper's score.

    W_1 is kept as one block for each grain, so a model without a grain simply lacks that block.
    """
    hidden = weights["hidden.bias"]
    for grain in (grain for grain in INPUTS if f"hidden.{grain}" in weights):
        features = label_features(weights, pairs) if grain == "label" else tokens[grain]
        hidden = hidden + features @ weights[f"hidden.{grain}"]
    return hidden.clip(0) @ weights["output.weights"] + weights["output.bias"]


def _characters(table: Array, names: Sequence[str]) -> Padded:
    spelt = (f" {' '.join(words(name))[:LONGEST_NAME]} " for name in names)
    return gather(table, [[ord(c) % ALPHABET for c in name] for name in spelt], max(WIDTHS))


def _joined(pooled: Sequence[Padded]) -> Array:
    return array_namespace(pooled[0].values).concat([quantiles(z) for z in pooled], axis=1)
