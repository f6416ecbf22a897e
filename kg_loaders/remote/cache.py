"""Answers that were whole, kept as JSON in a sqlitedict: they expire, and the oldest give way."""

import hashlib
import json
import logging
import sqlite3
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock
from sqlitedict import SqliteDict

from kg_loaders.errors import KglinkError
from kg_loaders.home import cache_folder, offline
from kg_loaders.remote.settings import Settings

FORMAT = 1
_KEYS_A_READ = 500

Fetch = Callable[[list[str]], Iterable[Mapping[str, Any]]]
"""Answers some items, a part at a time. Each part is kept even if a later one fails."""

# Its thread logs a stack for each error that it passes on, as on a full disk.
logging.getLogger("sqlitedict").addHandler(logging.NullHandler())


class Cache:
    """`scope` holds all that decides the answers. It is stored only within the hashes of keys."""

    def __init__(self, settings: Settings, scope: object) -> None:
        if settings.cache is False:
            self._scratch = tempfile.TemporaryDirectory(prefix="kglink-")
            folder = Path(self._scratch.name)
        else:
            folder = cache_folder() / "remote" if settings.cache is True else Path(settings.cache)
        self.file = folder.expanduser() / "replies.sqlite"
        self.scope = _digest(FORMAT, scope)
        self._seconds, self._bytes = settings.cache_days * 86_400, settings.cache_megabytes * 1e6

    def answers(self, question: str, items: Iterable[str], fetch: Fetch) -> dict[str, Any]:
        """Each item's answer. Only those that are not at hand are fetched, each once."""
        keys = {item: _digest(self.scope, question, item) for item in items}
        stored = self._mending(self._read, list(keys.values())) if keys else {}
        found = {item: stored[key] for item, key in keys.items() if key in stored}
        if missing := [item for item in keys if item not in found]:
            for part in fetch(missing):
                found |= json.loads(json.dumps(part))  # as they will be when they are read back
                self._mending(self._write, {keys[item]: part[item] for item in part})
        return found

    def answer(self, question: str, fetch: Callable[[], Any]) -> Any:
        return self.answers(question, [""], lambda _: [{"": fetch()}])[""]

    def _read(self, db: SqliteDict, keys: list[str]) -> dict[str, Any]:
        oldest = 0 if offline() else time.time() - self._seconds  # an old answer beats none
        found = {}
        for first in range(0, len(keys), _KEYS_A_READ):
            some = keys[first : first + _KEYS_A_READ]
            query = f"SELECT key, value FROM replies WHERE key IN ({','.join('?' * len(some))})"
            for key, value in db.conn.select(query, some):
                written, answer = db.decode(value)
                if written > oldest:
                    found[key] = answer
        return found

    def _write(self, db: SqliteDict, answers: dict[str, Any]) -> None:
        db.update({key: (time.time(), answer) for key, answer in answers.items()})
        used = """SELECT (page_count - freelist_count) * page_size
            FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
        while db.conn.select_one(used)[0] > self._bytes and db:
            oldest = "SELECT rowid FROM replies ORDER BY rowid LIMIT ?"
            db.conn.execute(f"DELETE FROM replies WHERE rowid IN ({oldest})", [len(db) // 4 + 1])
        db.conn.select_one("COMMIT")  # `commit()` hangs for ever if it fails, as on a full disk

    def _mending(self, action: Callable[[SqliteDict, Any], Any], argument: Any) -> Any:
        """Starts a damaged cache afresh."""
        try:
            self.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(f"{self.file}.lock"):
                try:
                    with self._opened() as db:
                        return action(db, argument)
                except sqlite3.OperationalError:
                    raise
                except (sqlite3.DatabaseError, ValueError, TypeError):
                    self.file.unlink()
                    with self._opened() as db:
                        return action(db, argument)
        except (OSError, sqlite3.Error) as error:
            raise KglinkError(
                f"Cannot use the cache {self.file}: {error}. "
                "Check the free space and the access rights, or set KGLINK_CACHE to another folder."
            ) from None

    @contextmanager
    def _opened(self) -> Iterator[SqliteDict]:
        """Each use opens it anew: sqlitedict's thread would not survive a fork."""
        if not self.file.exists():
            self.file.touch(mode=0o600)  # the graph may be private
        SqliteDict.get_tablenames(str(self.file))  # so that damage shows here, not in that thread
        codec = {"encode": json.dumps, "decode": json.loads}
        with SqliteDict(str(self.file), "replies", outer_stack=False, **codec) as db:
            yield db


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]
