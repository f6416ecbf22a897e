"""Hashes that two keys share if they are within an edit or two of each other.

A key is cut into parts, and an edit spoils only one. A short key has three parts and a hash for
each way to leave one out; a long key has four, and a hash for each way to leave two out. A query
tries every place to which edits can have shifted the other parts. The hashes are linear in the
code points, so a matrix product gives all of them.
"""

from collections.abc import Iterator
from functools import cache
from itertools import combinations, product

import numpy as np

from kg_loaders.store.schema import digest

LONG_KEY = 8  # between keys of at least this many characters, two edits are forgiven
LONGEST_KEY = 64
_WEIGHTS = np.array([digest(f"position {index}") for index in range(LONGEST_KEY)], np.uint64)


def forgiven(length: int, other: int) -> int:
    return 2 if min(length, other) >= LONG_KEY else 1


def code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le"), "<u4").astype(np.uint64)


def of_keys(keys: np.ndarray) -> np.ndarray:
    """The signatures to index, for rows of code points of one length."""
    weights, salts = _matrix(keys.shape[1], False)
    return (keys @ weights + salts) >> 32


def of_query(key: str) -> np.ndarray:
    """The signatures to look up."""
    weights, salts = _matrix(len(key), True)
    return (code_points(key) @ weights + salts) >> 32


@cache
def _matrix(length: int, is_query: bool) -> tuple[np.ndarray, np.ndarray]:
    found: set[tuple[int, tuple]] = set()
    for indexed in range(max(1, length - 2), min(LONGEST_KEY, length + 2) + 1):
        found.update(_alignments(indexed, length, forgiven(indexed, length) if is_query else 0))
    weights = np.zeros((length, len(found)), np.uint64)
    for column, (_, pairs) in enumerate(sorted(found)):
        for indexed_position, position in pairs:
            weights[position, column] = _WEIGHTS[indexed_position]
    return weights, np.array([salt for salt, _ in sorted(found)], np.uint64)


def _alignments(indexed: int, length: int, edits: int) -> Iterator[tuple[int, tuple]]:
    """Each signature's salt, and where its characters are in the indexed key and in this one."""
    spoilt = forgiven(indexed, indexed)
    parts = np.array_split(np.arange(indexed), spoilt + 2)
    for left_out in combinations(range(len(parts)), spoilt):
        for growths in product(range(-edits, edits + 1), repeat=spoilt):
            if sum(growths) != length - indexed or sum(map(abs, growths)) > edits:
                continue
            growth = dict(zip(left_out, growths, strict=True))
            if any(len(parts[part]) + more < 0 for part, more in growth.items()):
                continue
            pairs = tuple(
                (position, position + sum(more for at, more in growth.items() if at < part))
                for part, positions in enumerate(parts)
                if part not in growth
                for position in positions.tolist()
            )
            yield digest(f"{indexed} {left_out}"), pairs
