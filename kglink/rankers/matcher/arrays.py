"""Batches of sequences, on NumPy (to link) and on torch (to train) alike."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from array_api_compat import array_namespace, device

Array = Any  # a NumPy array or a torch tensor
Weights = Mapping[str, Array]


class Padded(NamedTuple):
    """Sequences of different lengths. What lies past a sequence's length means nothing."""

    values: Array  # (sequences, positions, ...)
    lengths: np.ndarray

    @property
    def mask(self) -> Array:
        return beside(self.values, np.arange(self.values.shape[1]) < self.lengths[:, None])


def beside(array: Array, values: np.ndarray) -> Array:
    """`values`, in the library and on the device of `array`."""
    return array_namespace(array).asarray(values, device=device(array))


def gather(table: Array, rows: Sequence[Sequence[int]], least: int = 1) -> Padded:
    """The sequences of `table`'s rows, padded to at least `least` positions."""
    lengths = np.array([len(own) for own in rows])
    index = np.zeros((len(rows), max(least, lengths.max())), np.int64)
    for padded, own in zip(index, rows, strict=True):
        padded[: len(own)] = own
    return Padded(table[beside(table, index)], lengths)


def convolve(sequences: Padded, filters: Array, bias: Array) -> Padded:
    """One vector for each window. `filters` is (width, inputs, outputs); padding reads as zero."""
    xp = array_namespace(filters)
    width, values = len(filters), sequences.values * sequences.mask[..., None]
    count = values.shape[1] - width + 1
    windows = xp.concat([values[:, i : i + count] for i in range(width)], axis=-1)
    flat = windows.reshape(-1, windows.shape[-1]) @ filters.reshape(-1, filters.shape[-1])
    lengths = np.maximum(sequences.lengths - width + 1, 1)
    return Padded(flat.reshape(len(values), count, -1) + bias, lengths)


def sigmoid(values: Array) -> Array:
    return (1 + array_namespace(values).tanh(values / 2)) / 2
