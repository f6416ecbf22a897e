"""A layer's triples in one direction, grouped by node and sorted by field and neighbour."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import numpy as np

from kg_loaders.store.columns import numbers

_FEW = 400  # neighbours that are quicker to scan than to search


class Edges:
    def __init__(self, folder: Path, direction: str) -> None:
        self._starts = numbers(folder / f"{direction}.u64")
        self._fields = numbers(folder / f"{direction}-fields.u32")
        self._neighbours = numbers(folder / f"{direction}-nodes.u32")

    def count(self, without: np.ndarray) -> int:
        """The number of edges, but for those of some nodes."""
        starts = np.asarray(self._starts)
        return len(self._neighbours) - int((starts[without + 1] - starts[without]).sum())

    def neighbours(self, node: int) -> np.ndarray:
        return np.asarray(self._neighbours[self._starts[node] : self._starts[node + 1]])

    def of(self, node: int) -> Iterator[tuple[int, int]]:
        """The field and the neighbour of each of a node's edges."""
        start, end = self._starts[node], self._starts[node + 1]
        return zip(self._fields[start:end], self._neighbours[start:end], strict=True)

    def having(self, fields: list[int]) -> list[int]:
        """The nodes that have an edge with one of the fields."""
        edges = np.flatnonzero(np.isin(self._fields, fields)).astype(np.uint64)
        return np.unique(np.searchsorted(self._starts, edges, "right") - 1).tolist()

    def runs(self, node: int) -> Iterator[tuple[int, Sequence[int]]]:
        """Each field of a node, with a view of its neighbours."""
        start, last = self._starts[node], self._starts[node + 1]
        while start < last:
            field = self._fields[start]
            end = bisect_right(self._fields, field, start, last)
            yield field, self._neighbours[start:end]
            start = end

    def between(self, nodes: set[int]) -> Iterator[tuple[int, int, int]]:
        """The node, field and neighbour of each edge that stays within `nodes`."""
        for node in nodes:
            start, end = self._starts[node], self._starts[node + 1]
            neighbours = self._neighbours[start:end]
            if end - start > _FEW:
                for field, run in self.runs(node):
                    yield from ((node, field, other) for other in _common(run, nodes))
            elif not nodes.isdisjoint(neighbours):
                for edge, other in enumerate(neighbours, start):
                    if other in nodes:
                        yield node, self._fields[edge], other


def _common(run: Sequence[int], nodes: set[int]) -> Collection[int]:
    if len(run) <= _FEW:
        return nodes.intersection(run)
    return [node for node in nodes if position(run, node) is not None]


def position(ordered: Sequence[int], item: int) -> int | None:
    index = bisect_left(ordered, item)
    return index if index < len(ordered) and ordered[index] == item else None
