"""Token vectors from a frozen encoder. Those of the graph's texts are kept on disk."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np
from xxhash import xxh3_64_intdigest, xxh3_128_digest

from kg_loaders.home import cache_folder
from kglink.document import Document, Span
from kglink.encoders.encoder import Encoder, Encoding, encodings

_MOST_CACHED = 250_000  # texts: about a gigabyte with the default encoder
_TEXTS_A_RUN = 1024


@dataclass(frozen=True, eq=False)
class Reader:
    encoder: Encoder
    lower_case: bool  # for a model that never saw a capital in training

    def shown(self, text: str) -> str:
        """What the encoder is shown, at the same offsets as `text`."""
        return "".join(c.lower()[0] for c in text) if self.lower_case else text

    def encode(self, texts: Sequence[str]) -> list[Encoding]:
        return self.encoder.encode([self.shown(text) for text in texts])

    def read(self, documents: Sequence[Document]) -> list[Encoding]:
        return encodings(documents, cast(Encoder, self))

    def tokens(self, text: str) -> list[str]:
        offsets = self.encoder.tokenizer.encode(self.shown(text)).offsets
        return [text[slice(*offsets[i])].strip() for i in text_tokens(offsets)]

    def vectors(self, texts: Iterable[str]) -> dict[str, np.ndarray]:
        unique, found = list(dict.fromkeys(texts)), {}
        for first in range(0, len(unique), _TEXTS_A_RUN):
            run = unique[first : first + _TEXTS_A_RUN]
            found.update(zip(run, map(directions, self.encode(run)), strict=True))
        return found

    def cached_vectors(self, texts: Iterable[str]) -> dict[str, np.ndarray]:
        """Equal to `vectors`. For a graph's texts, which recur; never for the user's."""
        keys = {text: xxh3_128_digest(self.shown(text).encode(), self._model) for text in texts}
        width, found = self.encoder.embeddings.shape[1], {}
        with _UNUSABLE_CACHE, _cache() as cache:
            for text, key in keys.items():
                for (data,) in cache.execute("SELECT data FROM vectors WHERE key = ?", [key]):
                    found[text] = np.frombuffer(data, np.int8).reshape(-1, width)
        if new := self.vectors(text for text in keys if text not in found):
            with _UNUSABLE_CACHE, _cache() as cache:
                rows = [(keys[text], vectors.tobytes()) for text, vectors in new.items()]
                cache.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)
                oldest = "DELETE FROM vectors WHERE rowid <= (SELECT max(rowid) FROM vectors) - ?"
                cache.execute(oldest, [_MOST_CACHED])
        return found | new

    @cached_property
    def _model(self) -> int:
        """Tells encoders apart by what they compute, since a name or a folder can be reused."""
        return xxh3_64_intdigest(self.encoder.encode(["Marie Curie"])[0].states.tobytes())


def text_tokens(offsets: Sequence[Span]) -> list[int]:
    """The positions of the tokens that stand for some of the text: not the special ones."""
    return [position for position, (start, end) in enumerate(offsets) if start < end]


def directions(encoding: Encoding) -> np.ndarray:
    """The last layer at a byte a number. Only cosines are taken, so no scale need be kept."""
    states = encoding.states[text_tokens(encoding.offsets)]
    return np.rint(127 * states / np.abs(states).max(1, keepdims=True)).astype(np.int8)


_UNUSABLE_CACHE = suppress(OSError, sqlite3.Error)  # read-only, full or damaged: only time is lost


@contextmanager
def _cache() -> Iterator[sqlite3.Connection]:
    cache_folder().mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(cache_folder() / "token-vectors.sqlite")) as cache, cache:
        cache.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB UNIQUE, data BLOB)")
        yield cache
