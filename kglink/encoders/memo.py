"""Keeps what a model computed from a text on disk, under a hash of the two."""

import sqlite3
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

import numpy as np
from tqdm import tqdm
from xxhash import xxh3_128_digest

from kg_loaders.home import cache_folder

Key = TypeVar("Key", bound=str | tuple[str | None, ...])

MAX_ROWS = 500_000  # beyond which the oldest are forgotten
_CHUNK = 512


def stored(
    model: str, keys: Sequence[Key], compute: Callable[[list[Key]], Iterable[bytes]]
) -> list[bytes]:
    """A row for each key. A cache that cannot be read or written costs time and nothing else."""
    hashes = {key: xxh3_128_digest(ascii((model, key)).encode()) for key in keys}
    rows: dict[bytes, bytes] = {}
    with suppress(sqlite3.Error, OSError), closing(_connect()) as database:
        for digest in hashes.values():
            rows.update(database.execute("SELECT hash, row FROM memo WHERE hash = ?", [digest]))
    missing = [key for key, digest in hashes.items() if digest not in rows]
    starts = range(0, len(missing), _CHUNK)
    for start in tqdm(starts, "Encoding", disable=None, delay=3) if len(starts) > 1 else starts:
        chunk = missing[start : start + _CHUNK]
        new = dict(zip(map(hashes.__getitem__, chunk), compute(chunk), strict=True))
        rows |= new
        with suppress(sqlite3.Error, OSError), closing(_connect()) as database, database:
            database.executemany("INSERT OR IGNORE INTO memo VALUES (?, ?)", new.items())
            oldest = "rowid <= (SELECT max(rowid) FROM memo) - ?"
            database.execute(f"DELETE FROM memo WHERE {oldest}", [MAX_ROWS])
    return [rows[hashes[key]] for key in keys]


def remembered(
    model: str, keys: Sequence[Key], compute: Callable[[list[Key]], Iterable[np.ndarray]]
) -> np.ndarray:
    """`stored`, for rows of numbers of one length."""
    rows = stored(model, keys, lambda new: (r.astype(np.float32).tobytes() for r in compute(new)))
    return np.array([np.frombuffer(row, np.float32) for row in rows])


def identity(model: str) -> str:
    """A hub model's name, or a path with the size and age of its files, which training changes."""
    path = Path(model)
    files = sorted(path.iterdir()) if path.is_dir() else [path] * path.exists()
    stamps = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return f"{path.resolve()} {stamps}" if stamps else model


def _connect() -> sqlite3.Connection:
    cache_folder().mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(cache_folder() / "memo.sqlite", timeout=10)
    database.execute("PRAGMA synchronous = NORMAL")
    database.execute("CREATE TABLE IF NOT EXISTS memo (hash BLOB UNIQUE, row BLOB)")
    return database
