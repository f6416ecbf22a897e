"""Similarity matrices, and the pooling of section 2.1.4.

Pooling gives one number for each token, but the MLP takes a fixed number of inputs. So each
pooled vector is given by `QUANTILES` evenly spaced ranks, from its least value to its greatest.
"""

from typing import NamedTuple

import numpy as np
from array_api_compat import array_namespace

from kglink.encoders.pooled import unit
from kglink.rankers.matcher.arrays import Array, Padded, beside

QUANTILES = 8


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
