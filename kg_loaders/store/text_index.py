"""A layer's fuzzy and word search, over its distinct names.

Names are numbered from the most prominent. Each index is one sorted array whose items hold a
32-bit hash and then a name's number, so the first items of a hash are its likeliest names.
"""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from kg_loaders.store import signatures
from kg_loaders.store.columns import Strings, numbers
from kg_loaders.store.schema import digest

# Only so many names are tried for one hash, which keeps searches quick in graphs of any size.
_NAMES_A_SIGNATURE = 200
_NAMES_A_WORD = 1_000
_NUMBER = np.uint64(0xFFFFFFFF)
_K1, _B, _USUAL_WORDS = 1.2, 0.75, 2.5  # of BM25


def word_hash(word: str) -> int:
    return digest(word) >> 32


def _runs(index: np.ndarray, hashes: np.ndarray) -> list[np.ndarray]:
    starts = index.searchsorted(hashes << 32).tolist()
    ends = index.searchsorted(hashes << 32 | _NUMBER).tolist()
    return [index[start:end] for start, end in zip(starts, ends, strict=True)]


def _first_numbers(runs: list[np.ndarray], limit: int) -> np.ndarray:
    found = np.sort(np.concatenate([run[:limit] for run in runs]) & _NUMBER)
    return found[np.concatenate(([True], found[1:] != found[:-1]))[: len(found)]]


class TextIndex:
    """Finds names as slots of the exact index."""

    def __init__(self, folder: Path) -> None:
        self._spellings = Strings(folder / "spellings")  # words, joined by spaces
        self._slots = numbers(folder / "spelling-slots.u32")
        self._lengths = np.asarray(numbers(folder / "spelling-lengths.u8"))  # in words
        self._signatures = np.asarray(numbers(folder / "signatures.u64"))
        self._words = np.asarray(numbers(folder / "words.u64"))

    def __len__(self) -> int:
        return len(self._slots)

    def near(self, key: str, limit: int) -> list[tuple[int, int]]:
        """The distances and slots of the nearest keys, and among equals the most prominent."""
        if not 0 < len(key) <= signatures.LONGEST_KEY:
            return []
        runs = _runs(self._signatures, signatures.of_query(key))
        tried = _first_numbers(runs, _NAMES_A_SIGNATURE).tolist()
        data, offsets = self._spellings.data, self._spellings.offsets
        spellings = b"\n".join([data[offsets[name] : offsets[name + 1]] for name in tried])
        keys = spellings.replace(b" ", b"").decode().split("\n") if tried else []
        hits = process.extract(key, keys, scorer=Levenshtein.distance, score_cutoff=2, limit=None)
        return [
            (int(distance), self._slots[tried[index]])
            for other, distance, index in hits
            if distance <= signatures.forgiven(len(key), len(other))
        ][:limit]

    def with_words(self, words: list[str]) -> dict[str, np.ndarray]:
        """Each word's items: one for each name that has it."""
        hashes = np.array([word_hash(word) for word in words], np.uint64)
        return dict(zip(words, _runs(self._words, hashes), strict=True))

    def best(
        self, runs: Mapping[str, np.ndarray], idf: Mapping[str, float], limit: int
    ) -> list[tuple[float, int]]:
        """The negated BM25 scores and the slots of the best names."""
        tried = _first_numbers([*runs.values()], _NAMES_A_WORD)
        scores = np.zeros(len(tried))
        for word, run in runs.items():
            if len(run) > _NAMES_A_WORD:
                items = run[0] & ~_NUMBER | tried
                scores[run.take(run.searchsorted(items), mode="clip") == items] -= idf[word]
            else:
                scores[tried.searchsorted(run & _NUMBER)] -= idf[word]
        scores /= 1 + _K1 * (1 - _B + _B / _USUAL_WORDS * self._lengths[tried])
        top = scores.argsort(kind="stable")[:limit]
        return [
            (score, self._slots[name])
            for score, name in zip(scores[top].tolist(), tried[top].tolist(), strict=True)
            if not runs.keys().isdisjoint(self._spellings[name].split())  # else hashes collided
        ]
