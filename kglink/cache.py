"""The cache of what models compute: in memory, as rows on disk, and as files of arrays.

A cache that cannot be read or written costs time and nothing else.
"""

import os
import sqlite3
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Generic, TypeVar

import numpy as np
from cachetools import LRUCache
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file
from tqdm import tqdm
from xxhash import xxh3_128_digest

from kg_loaders.errors import KglinkError
from kg_loaders.home import cache_folder
from kglink.arrays import digest

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")
Key = TypeVar("Key", bound=str | tuple[str | None, ...])

FILE = "memo.sqlite"
MAX_ROWS = 500_000  # beyond which the oldest are forgotten, apart from those that are kept
_CHUNK = 512


class MemoryCache(Generic[K, V]):
    """Remembers the last `size` values, and computes all that are missing in one call."""

    def __init__(self, size: int) -> None:
        self._values: LRUCache[K, V] = LRUCache(size)
        self._lock = threading.Lock()

    def get(self, keys: Sequence[K], compute: Callable[[list[K]], Sequence[V]]) -> list[V]:
        with self._lock:
            found = {key: self._values[key] for key in keys if key in self._values}
        if missing := [key for key in dict.fromkeys(keys) if key not in found]:
            computed = dict(zip(missing, compute(missing), strict=True))
            found |= computed
            with self._lock:
                self._values.update(computed)
        return [found[key] for key in keys]


@dataclass
class Tally:
    rows: int = 0  # that were asked for, whether or not they had to be computed


_keeping: ContextVar[Tally | None] = ContextVar("keeping", default=None)


def stored(
    model: str, keys: Sequence[Key], compute: Callable[[list[Key]], Iterable[bytes]]
) -> list[bytes]:
    """A row for each key, kept on disk under a hash of the model and the key."""
    hashes = {key: xxh3_128_digest(ascii((model, key)).encode()) for key in dict.fromkeys(keys)}
    if tally := _keeping.get():
        tally.rows += len(hashes)
    rows = _read(hashes.values())
    missing = [key for key, own in hashes.items() if own not in rows]
    starts = range(0, len(missing), _CHUNK)
    is_long = len(starts) > 1 and not tally
    for start in tqdm(starts, "Encoding", disable=None, delay=3) if is_long else starts:
        chunk = missing[start : start + _CHUNK]
        new = dict(zip(map(hashes.__getitem__, chunk), compute(chunk), strict=True))
        _write(new)
        rows |= new
    return [rows[hashes[key]] for key in keys]


def remembered(
    model: str, keys: Sequence[Key], compute: Callable[[list[Key]], Iterable[np.ndarray]]
) -> np.ndarray:
    """`stored`, for rows of numbers of one length."""
    rows = stored(model, keys, lambda new: (r.astype(np.float32).tobytes() for r in compute(new)))
    return np.array([np.frombuffer(row, np.float32) for row in rows])


def stored_arrays(
    model: str, key: str, compute: Callable[[], dict[str, np.ndarray]]
) -> dict[str, np.ndarray]:
    """For what is too large to be a row. It has a file of its own, which is checked when read."""
    name = xxh3_128_digest(ascii((model, key)).encode()).hex()
    file = cache_folder() / "arrays" / f"{name}.safetensors"
    with suppress(OSError, SafetensorError, KeyError, ValueError):
        arrays = load_file(file)
        if arrays.pop("digest").tobytes().decode() == digest(arrays):
            return arrays
    arrays = compute()
    with suppress(OSError, SafetensorError):
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # a graph may be private
        save_arrays(arrays | {"digest": np.frombuffer(digest(arrays).encode(), np.uint8)}, file)
    return arrays


def save_arrays(arrays: Mapping[str, np.ndarray], file: Path) -> None:
    """Replaces the file, wholly or not at all."""
    with TemporaryDirectory(dir=file.parent) as folder:
        draft = Path(folder) / file.name
        save_file({name: np.asarray(array, order="C") for name, array in arrays.items()}, draft)
        flush(draft)
        draft.replace(file)


def flush(file: Path) -> None:
    with file.open("rb+") as opened:
        os.fsync(opened.fileno())


@contextmanager
def keeping() -> Iterator[Tally]:
    """No row that is there by the end is ever forgotten. A cache that fails is then an error."""
    token = _keeping.set(tally := Tally())
    try:
        _write({})
        yield tally
    finally:
        _keeping.reset(token)


def identity(model: str) -> str:
    """A hub model's name, or a path with the size and age of its files, which training changes."""
    path = Path(model)
    files = sorted(path.iterdir()) if path.is_dir() else [path] * path.exists()
    stamps = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return f"{path.resolve()} {stamps}" if stamps else model


def _read(hashes: Iterable[bytes]) -> dict[bytes, bytes]:
    rows: dict[bytes, bytes] = {}
    with _forgiving(), closing(_connect()) as database:
        database.execute("BEGIN")  # or each row would take a lock of its own
        for own in hashes:
            rows.update(database.execute("SELECT hash, row FROM memo WHERE hash = ?", [own]))
    return rows


def _write(rows: Mapping[bytes, bytes]) -> None:
    """The database's `user_version` is the last row that is kept."""
    with _forgiving(), closing(_connect()) as database, database:
        database.execute("BEGIN IMMEDIATE")
        database.executemany("INSERT OR IGNORE INTO memo VALUES (?, ?)", rows.items())
        [[last]] = database.execute("SELECT ifnull(max(rowid), 0) FROM memo")
        if _keeping.get():
            database.execute(f"PRAGMA user_version = {last}")
        [[kept]] = database.execute("PRAGMA user_version")
        database.execute("DELETE FROM memo WHERE ? < rowid AND rowid <= ?", [kept, last - MAX_ROWS])


@contextmanager
def _forgiving() -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        if _keeping.get():
            raise KglinkError(
                f"Encodings cannot be kept in {cache_folder() / FILE} ({error}). Free some space, "
                "delete the file if it is damaged, or set KGLINK_CACHE to another folder."
            ) from error


def _connect() -> sqlite3.Connection:
    cache_folder().mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(cache_folder() / FILE, timeout=10)
    database.execute("PRAGMA synchronous = NORMAL")
    database.execute("CREATE TABLE IF NOT EXISTS memo (hash BLOB UNIQUE, row BLOB)")
    return database
