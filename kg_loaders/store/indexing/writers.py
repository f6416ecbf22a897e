"""Appends batches to the flat files that `columns` reads, in constant memory."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from kg_loaders.store.columns import TYPE_CODES, numbers
from kg_loaders.store.indexing.arrays import end_to_end
from kg_loaders.store.indexing.database import Database

_CHUNK = 1 << 20
_MOST_BITS = 24


class Files(ExitStack):
    """The files of a folder that are being written."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder = folder

    def create(self, name: str) -> BinaryIO:
        return self.enter_context((self._folder / name).open("wb"))

    def scratch(self) -> BinaryIO:
        return self.enter_context(tempfile.TemporaryFile(dir=self._folder))


class Numbers:
    def __init__(self, files: Files, name: str) -> None:
        self._stream = files.create(name)
        self._type = "<" + TYPE_CODES[Path(name).suffix]
        self.count = 0

    def append(self, items: Any) -> None:
        self._stream.write(np.ascontiguousarray(items, self._type).data)
        self.count += len(items)


class Offsets:
    """Where each group starts, for rows that arrive sorted by group. Groups may be empty."""

    def __init__(self, files: Files, stem: str) -> None:
        self._starts = Numbers(files, f"{stem}.u64")
        self._end = 0

    def append(self, groups: np.ndarray, bounds: np.ndarray | None = None) -> None:
        """`bounds` has each row's start and the last one's end; by default a row is one item."""
        if not len(groups):
            return
        bounds = np.arange(len(groups) + 1) if bounds is None else bounds
        for first in range(self._starts.count, int(groups[-1]) + 1, _CHUNK):
            wanted = np.arange(first, min(first + _CHUNK, groups[-1] + 1))
            self._starts.append(self._end + bounds[groups.searchsorted(wanted)])
        self._end += int(bounds[-1])

    def finish(self, groups: int) -> None:
        self.append(np.array([groups]), np.zeros(2, int))


class Texts:
    """One text for each group: its rows, end to end."""

    def __init__(self, files: Files, stem: str) -> None:
        self._data = files.create(f"{stem}.utf8")
        self._offsets = Offsets(files, stem)
        self.finish = self._offsets.finish

    def append(self, groups: np.ndarray, texts: pa.Array) -> None:
        if not len(texts):
            return
        data, bounds = end_to_end(texts)
        self._data.write(data)
        self._offsets.append(groups, bounds)


class NodeNumbers:
    """Turns hashes into node numbers. Both have the same order, so no join is needed."""

    def __init__(self, folder: Path) -> None:
        self._hashes = np.asarray(numbers(folder / "hashes.u64"))
        self.count = len(self._hashes)
        bits = min(self.count.bit_length(), _MOST_BITS) or 1
        self._shift = 64 - bits
        self._starts = self._hashes.searchsorted(np.arange(1 << bits, dtype="u8") << self._shift)

    def __call__(self, column: pa.Array) -> np.ndarray:
        """Hashes spread evenly, so their first bits lead to within a few steps of their nodes."""
        hashes = column.to_numpy()
        nodes = self._starts[(hashes >> self._shift).view(np.int64)]
        short = np.flatnonzero(self._hashes[nodes] < hashes)
        while len(short):
            nodes[short] += 1
            short = short[self._hashes[nodes[short]] < hashes[short]]
        return nodes


class Sorter:
    """Collects rows in a file, and gives them back in order."""

    def __init__(self, db: Database, file: Path) -> None:
        self._db, self._file = db, file
        self._writer: pq.ParquetWriter | None = None

    def append(self, **columns: Any) -> None:
        batch = pa.record_batch(columns)
        self._writer = self._writer or pq.ParquetWriter(
            self._file, batch.schema, use_dictionary=False, compression="none"
        )
        self._writer.write_batch(batch)

    def sorted(self, order: str) -> Iterator[pa.RecordBatch]:
        if self._writer:
            self._writer.close()
            self._db.view("unsorted", [str(self._file)])
            yield from self._db.batches(f"SELECT * EXCLUDE (place) FROM unsorted ORDER BY {order}")
            self._file.unlink()
