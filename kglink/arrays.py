"""Operations on columns. Those that networks use take NumPy arrays and torch tensors alike."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from array_api_compat import array_namespace, device
from xxhash import xxh3_64

Array = Any  # NumPy's when linking, torch's when training
Weights = Mapping[str, Array]


def beside(array: Array, values: np.ndarray) -> Array:
    """`values`, in the library and on the device of `array`."""
    if isinstance(array, np.ndarray):
        return values
    dtype = array.dtype if values.dtype.kind == "f" else None
    return array_namespace(array).asarray(values, dtype=dtype, device=device(array))


def take(table: Array, rows: np.ndarray) -> Array:
    """`table[rows]`. In torch, its gradient is quicker than indexing's, and repeatable."""
    if isinstance(table, np.ndarray):
        return table[rows]
    return table.index_select(0, beside(table, rows.ravel())).reshape(rows.shape + table.shape[1:])


def side_by_side(*parts: Array) -> Array:
    return array_namespace(parts[0]).concat(parts, axis=-1)


def relu(x: Array) -> Array:
    return x.clip(0, None)


def sigmoid(x: Array) -> Array:
    return (1 + array_namespace(x).tanh(x / 2)) / 2


def unit(vectors: Array) -> Array:
    """Rows of length 1. A row of zeros stays one."""
    return vectors / (vectors * vectors).sum(-1)[..., None].clip(1e-18) ** 0.5


class Padded(NamedTuple):
    """Sequences of different lengths. What lies past a sequence's length means nothing."""

    values: Array  # (sequences, positions, ...)
    lengths: np.ndarray

    @property
    def mask(self) -> Array:
        return beside(self.values, np.arange(self.values.shape[1]) < self.lengths[:, None])


def convolve(sequences: Padded, filters: Array, bias: Array) -> Padded:
    """One vector for each window. `filters` is (width, inputs, outputs); padding reads as zero."""
    xp = array_namespace(filters)
    width, values = len(filters), sequences.values * sequences.mask[..., None]
    count = values.shape[1] - width + 1
    windows = xp.concat([values[:, i : i + count] for i in range(width)], axis=-1)
    flat = windows.reshape(-1, windows.shape[-1]) @ filters.reshape(-1, filters.shape[-1])
    lengths = np.maximum(sequences.lengths - width + 1, 1)
    return Padded(flat.reshape(len(values), count, -1) + bias, lengths)


def range_sums(x: Array, first: np.ndarray, stop: np.ndarray) -> Array:
    """The sum of `x[first:stop]` for each range."""
    xp = array_namespace(x)
    running = xp.concat([0 * x[:1], x]).cumsum(0)
    return take(running, stop) - take(running, first)


def range_means(x: Array, first: np.ndarray, stop: np.ndarray) -> Array:
    return range_sums(x, first, stop) * beside(x, 1 / (stop - first).clip(1))[:, None]


def group_sums(values: Array, groups: np.ndarray, count: int) -> Array:
    if isinstance(values, np.ndarray):
        return np.bincount(groups, values, count).astype(float, copy=False)
    return values.new_zeros(count).index_add(0, beside(values, groups), values)


def group_maxima(values: Array, groups: np.ndarray, count: int, least: float) -> Array:
    if not isinstance(values, np.ndarray):
        start = values.new_full((count,), least)
        return start.scatter_reduce(0, beside(values, groups), values, "amax")
    maxima = np.full(count, least, float)
    np.maximum.at(maxima, groups, values.astype(float, copy=False))
    return maxima


def group_ranks(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each value's place in its group, from 0 for the greatest. Ties go to the earlier."""
    order = np.lexsort((-values, groups))
    ranks = np.empty(len(order), int)
    ranks[order] = np.arange(len(order)) - groups[order].searchsorted(groups[order])
    return ranks


def group_leads(values: np.ndarray, groups: np.ndarray, count: int, least: float) -> np.ndarray:
    """How far each value lies above the greatest of the others in its group."""
    best = group_ranks(values, groups) == 0
    first = group_maxima(values, groups, count, least)
    second = group_maxima(values[~best], groups[~best], count, least)
    return values - np.where(best, second[groups], first[groups])


def ranges(first: np.ndarray, stop: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ranges end to end: for each item, the number of its range, and the item."""
    sizes = stop - first
    owners = np.repeat(np.arange(len(sizes)), sizes)
    return owners, np.arange(len(owners)) + (first - (sizes.cumsum() - sizes))[owners]


def join(left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every pair of positions (i, j) with `left[i] == right[j]`, in the order of i."""
    order = np.argsort(right, kind="stable")
    i, j = ranges(right[order].searchsorted(left), right[order].searchsorted(left, "right"))
    return i, order[j]


def numbered(items: Iterable[Hashable]) -> tuple[np.ndarray, list[Any]]:
    """A number for each item, equal for equal ones, and the distinct items by number."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(item, len(numbers)) for item in items], int), [*numbers]


def objects(items: Iterable[Any]) -> np.ndarray:
    """A column of strings, tuples or other objects."""
    return np.fromiter(items, object)


def under(weights: Weights, name: str, dtype: type | None = None) -> dict[str, Array]:
    """The weights whose names begin with `name` and a dot, without that."""
    own = {k.removeprefix(f"{name}."): v for k, v in weights.items() if k.startswith(f"{name}.")}
    return {key: array.astype(dtype) for key, array in own.items()} if dtype else own


def digest(weights: Mapping[str, np.ndarray]) -> str:
    hashed = xxh3_64()
    for name in sorted(weights):
        hashed.update(np.ascontiguousarray(weights[name]).ravel().view(np.uint8).data)
    return hashed.hexdigest()
