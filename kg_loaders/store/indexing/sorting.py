"""Sorts more numbers than fit in memory. On plain numbers, NumPy is ten times as fast as DuckDB."""

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

RUN_ITEMS = 1 << 20
_BUCKETS = 1 << 12
_BUCKET_STARTS = np.arange(_BUCKETS, dtype=np.uint64) << 52


class ItemSorter:
    """For 64-bit items that start with a hash, and so spread evenly over buckets."""

    def __init__(self, scratch: BinaryIO) -> None:
        self._scratch = scratch
        self._pending = [np.empty(0, np.uint64)]
        self._runs: list[np.ndarray] = []  # where in the file each run's buckets start and end

    def append(self, items: np.ndarray) -> None:
        self._pending.append(items)
        if sum(map(len, self._pending)) >= RUN_ITEMS:
            self._write_run()

    def ranges(self) -> Iterator[np.ndarray]:
        """All items, in unsorted parts. Those of one part are smaller than those of the next."""
        self._write_run()
        step = max(1, _BUCKETS // len(self._runs))
        for first in range(0, _BUCKETS, step):
            last = min(first + step, _BUCKETS)
            yield np.concatenate([self._read(run[first], run[last]) for run in self._runs])

    def _write_run(self) -> None:
        run, self._pending = np.concatenate(self._pending), [np.empty(0, np.uint64)]
        run.sort()
        bounds = np.append(run.searchsorted(_BUCKET_STARTS), len(run))
        self._runs.append(self._scratch.tell() + run.itemsize * bounds)
        self._scratch.write(run.data)

    def _read(self, start: int, end: int) -> np.ndarray:
        self._scratch.seek(start)
        return np.frombuffer(self._scratch.read(end - start), np.uint64)
