"""Static word vectors in which a word lies near its translations."""

import glob
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import BinaryIO, Protocol

import numpy as np
from filelock import FileLock
from tqdm import tqdm
from xxhash import xxh3_64_intdigest, xxh3_128_hexdigest

from kg_loaders.errors import KglinkError
from kg_loaders.home import cache_folder
from kglink.arrays import unit
from kglink.cache import MemoryCache, identity
from kglink.encoders.loading import Pooled

_GREATEST = 1e100  # its square is finite
_KEPT = 100_000  # words in memory


class WordVectors(Protocol):
    def __call__(self, words: Sequence[str], lang: str | None, /) -> np.ndarray:
        """A unit vector for each of at least one word; zeros for a word that has none."""


class EncodedWords:
    """Each word as a multilingual encoder reads it alone."""

    def __init__(self, pooled: Pooled) -> None:
        self._pooled = pooled
        self._known: MemoryCache[str, np.ndarray] = MemoryCache(_KEPT)

    def __call__(self, words: Sequence[str], lang: str | None = None) -> np.ndarray:
        return np.array(self._known.get(words, lambda new: list(self._pooled(new))))


def open_word_vectors(source: str, device: str) -> WordVectors:
    """`source` is a fastText `.bin`, a `.vec` file whose path may hold `{lang}`, or an encoder."""
    if source.endswith(".vec"):
        return VecFiles(source)
    if source.endswith(".bin"):
        from kglink.encoders.subwords import Subwords

        return Subwords(Path(source))
    return _encoded_words(Pooled(source, device))


_encoded_words = lru_cache(maxsize=2)(EncodedWords)  # rankers share what is derived from them


class VecFiles:
    """fastText's aligned vectors: a `.vec` file a language, converted once and then mapped.

    `pattern` is like `wiki.{lang}.align.vec`. Without `{lang}`, one file serves them all.
    """

    def __init__(self, pattern: str) -> None:
        before, marker, after = pattern.partition("{lang}")
        found = glob.glob(glob.escape(before) + "*" * bool(marker) + glob.escape(after))  # noqa: PTH207
        if not found:
            raise KglinkError(f"No file is named like {pattern}. Check the word vectors' path.")
        self._tables = {
            path[len(before) : len(path) - len(after)]: _table(Path(path), identity(path))
            for path in sorted(found)
        }
        if len({table.width for table in self._tables.values()}) > 1:
            raise KglinkError(f"The vectors in {pattern} differ in width. Use aligned ones.")

    def __call__(self, words: Sequence[str], lang: str | None) -> np.ndarray:
        """Looks in the word's own language, then in English, then in the others."""
        own = (lang or "").partition("-")[0]
        order = sorted(self._tables, key=lambda tag: (tag != own, tag != "en"))
        vectors = np.zeros((len(words), self._tables[order[0]].width), np.float32)
        for tag in reversed(order):
            self._tables[tag].fill(vectors, [word.lower() for word in words])
            self._tables[tag].fill(vectors, words)
        return vectors


class _Table:
    def __init__(self, folder: Path) -> None:
        self._hashes, self._rows = np.load(folder / "index.npy", mmap_mode="r")
        self._vectors = np.load(folder / "vectors.npy", mmap_mode="r")
        self.width = self._vectors.shape[1]

    def fill(self, vectors: np.ndarray, words: Sequence[str]) -> None:
        hashes = np.array([_hash(word) for word in words], np.uint64)
        places = self._hashes.searchsorted(hashes).clip(max=len(self._hashes) - 1)
        found = self._hashes[places] == hashes
        vectors[found] = self._vectors[self._rows[places[found]]]


@cache
def _table(path: Path, version: str) -> _Table:
    folder = cache_folder() / "vectors" / xxh3_128_hexdigest(ascii(version).encode())
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "index.npy").exists():
        with FileLock(folder / "lock"):
            if not (folder / "index.npy").exists():
                _convert(path, folder)
    return _Table(folder)


def _convert(path: Path, folder: Path) -> None:
    converted = folder / "vectors.npy"
    try:
        with converted.open("wb") as file:
            hashes = _copy(path, file)
    except BaseException:
        converted.unlink(missing_ok=True)  # it may hold gigabytes
        raise
    unique, rows = np.unique(np.array(hashes, np.uint64), return_index=True)
    np.save(folder / "draft.npy", np.stack([unique, rows.astype(np.uint64)]))
    (folder / "draft.npy").replace(folder / "index.npy")


def _copy(path: Path, file: BinaryIO) -> list[int]:
    """Writes the unit vectors in NumPy's format, and returns the hashes of their words."""
    lines, hashes = _lines(path), []
    try:
        count, width = map(int, next(lines, "").split())
        header = {"descr": "<f2", "fortran_order": False, "shape": (count, width)}
        np.lib.format.write_array_header_1_0(file, header)
        for line in tqdm(lines, f"Converting {path.name}", count, disable=None):
            word, *numbers = line.split(" ")
            vector = np.array(numbers, float)
            if not 0 < len(vector) == width or not abs(vector).max() < _GREATEST:
                raise ValueError(f"{word[:40]!r} needs {width} finite numbers")
            file.write(unit(vector).astype("<f2").tobytes())
            hashes.append(_hash(word))
        if not 0 < len(hashes) == count:
            raise ValueError(f"it promises {count} words")
    except ValueError as error:
        raise KglinkError(
            f"{path} is not a whole .vec file (after {len(hashes)} words: {error!s:.100}). "
            "It needs a line with the count and the width, then a line for each word. "
            "Download it again."
        ) from error
    return hashes


def _lines(path: Path) -> Iterator[str]:
    from kg_loaders.readers.files import text_lines, unpacked

    with unpacked(path) as (content, _):
        yield from filter(None, (line.rstrip(" \r\n") for line in text_lines(content, str(path))))


def _hash(word: str) -> int:
    return xxh3_64_intdigest(word.encode(errors="replace"))
