"""Keeps what a model computed from a text on disk, under a hash of the two."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
from tqdm import tqdm
from xxhash import xxh3_128_digest

from kg_loaders.errors import KglinkError
from kg_loaders.home import cache_folder

Key = TypeVar("Key", bound=str | tuple[str | None, ...])

FILE = "memo.sqlite"
MAX_ROWS = 500_000  # beyond which the oldest are forgotten, apart from those that are kept
_CHUNK = 512


@dataclass
class Tally:
    rows: int = 0  # that were asked for, whether or not they had to be computed


_keeping: ContextVar[Tally | None] = ContextVar("keeping", default=None)


def stored(
    model: str, keys: Sequence[Key], compute: Callable[[list[Key]], Iterable[bytes]]
) -> list[bytes]:
    """A row for each key. A cache that cannot be read or written costs time and nothing else."""
    hashes = {key: xxh3_128_digest(ascii((model, key)).encode()) for key in dict.fromkeys(keys)}
    if tally := _keeping.get():
        tally.rows += len(hashes)
    rows = _read(hashes.values())
    missing = [key for key, digest in hashes.items() if digest not in rows]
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
        for digest in hashes:
            rows.update(database.execute("SELECT hash, row FROM memo WHERE hash = ?", [digest]))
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
