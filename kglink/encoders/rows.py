"""A large table in a `.npy` file, of which few rows are ever needed."""

import os
import weakref
from pathlib import Path
from typing import Any, Protocol

import numpy as np


class Rows(Protocol):
    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, rows: Any, /) -> np.ndarray:
        """The rows at an array of positions."""


def open_rows(file: Path) -> Rows:
    mapped = np.load(file, mmap_mode="r")
    return _ReadRows(file, mapped) if hasattr(os, "pread") else mapped


class _ReadRows:
    """A memory map would take in 64 KB around each row, and so soon hold the whole table."""

    def __init__(self, file: Path, layout: np.memmap) -> None:
        self.shape, self._type = layout.shape, layout.dtype
        self._start, self._size = layout.offset, layout.strides[0]
        self._file = os.open(file, os.O_RDONLY)
        weakref.finalize(self, os.close, self._file)

    def __getitem__(self, rows: Any) -> np.ndarray:
        starts = self._start + self._size * np.asarray(rows, np.int64)
        data = b"".join([os.pread(self._file, self._size, at) for at in starts.ravel().tolist()])
        return np.frombuffer(data, self._type).reshape(*starts.shape, self.shape[1])
