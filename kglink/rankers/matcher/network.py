"""The ranking model of sections 2.1 and 2.2: three grains of similarity under an MLP.

Pooling gives one number for each token, but the MLP takes a fixed number of inputs. So each
pooled vector is given by `QUANTILES` evenly spaced ranks, from its least value to its greatest.
"""

from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from array_api_compat import array_namespace

from kg_loaders.names import words
from kglink.arrays import Array, Padded, Weights, beside, convolve, take, unit

QUANTILES = 8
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


class Matrices(NamedTuple):
    """A batch of similarity matrices, and how many rows and columns of each are not padding."""

    values: Array
    rows: np.ndarray
    columns: np.ndarray

    @property
    def transposed(self) -> "Matrices":
        return Matrices(self.values.mT, self.columns, self.rows)


def cosines(first: Padded, second: Padded) -> Matrices:
    """S_ij = cosine(first_i, second_j): the equation of S^c, S^w and S^rk."""
    return Matrices(unit(first.values) @ unit(second.values).mT, first.lengths, second.lengths)


def row_max(matrices: Matrices) -> Padded:
    """z_i = max_j S_ij. A matrix with no column gives an empty vector."""
    xp = array_namespace(matrices.values)
    pooled = xp.max(_masked(matrices, -1.0), axis=-1)
    return Padded(pooled, matrices.rows * (matrices.columns > 0))


def row_mean(matrices: Matrices, counts: np.ndarray) -> Padded:
    """z_i = 1/M Σ_jk S^k_ij, where each of `matrices` is M (`counts`) matrices side by side."""
    divisors = beside(matrices.values, np.maximum(counts, 1).astype(np.float32))
    pooled = _masked(matrices, 0.0).sum(-1) / divisors[:, None]
    return Padded(pooled, matrices.rows * (matrices.columns > 0))


def quantiles(pooled: Padded) -> Array:
    """Vectors of any length as (vectors, QUANTILES). An empty one gives zeros."""
    xp = array_namespace(pooled.values)
    ordered = xp.sort(xp.where(pooled.mask, pooled.values, xp.inf), axis=-1)
    last = np.maximum(pooled.lengths - 1, 0)
    ranks = np.rint(np.outer(last, np.linspace(0, 1, QUANTILES))).astype(np.int64)
    picked = xp.take_along_axis(ordered, beside(ordered, ranks), axis=1)
    return xp.where(beside(picked, pooled.lengths[:, None] > 0), picked, 0.0)


def _masked(matrices: Matrices, filler: float) -> Array:
    real = Padded(matrices.values.mT, matrices.columns).mask[:, None]
    return array_namespace(real).where(real, matrices.values, filler)


def gather(table: Array, rows: Sequence[Sequence[int]], least: int = 1) -> Padded:
    """The sequences of `table`'s rows, padded to at least `least` positions."""
    lengths = np.array([len(own) for own in rows])
    index = np.zeros((len(rows), max(least, lengths.max())), np.int64)
    for padded, own in zip(index, rows, strict=True):
        padded[: len(own)] = own
    return Padded(take(table, index), lengths)


def _characters(table: Array, names: Sequence[str]) -> Padded:
    spelt = (f" {' '.join(words(name))[:LONGEST_NAME]} " for name in names)
    return gather(table, [[ord(c) % ALPHABET for c in name] for name in spelt], max(WIDTHS))


def _joined(pooled: Sequence[Padded]) -> Array:
    return array_namespace(pooled[0].values).concat([quantiles(z) for z in pooled], axis=1)
