"""Finds entities by name across a store's layers."""

from collections.abc import Callable, Iterable, Sequence
from itertools import zip_longest

import numpy as np

from kg_loaders.graph import Match, NameKind
from kg_loaders.names import key, words
from kg_loaders.store.layer import Layer
from kg_loaders.store.schema import KIND_WEIGHTS, digest

LONG_NAME = 9  # characters of a key, from which two edits are forgiven
_LONGEST_FUZZY = 200
_CACHED_MATCHES = 100_000


class NameSearch:
    def __init__(self, layers: Sequence[Layer]) -> None:
        self._layers = layers
        self._cache: dict[tuple[str, int], Sequence[Match]] = {}
        self._cached = 0

    def exact(self, names: Sequence[str], limit: int) -> list[Sequence[Match]]:
        if self._cached > _CACHED_MATCHES:
            self._cache, self._cached = {}, 0  # a new dictionary: other threads may be reading
        cache = self._cache
        missing = [name for name in names if (name, limit) not in cache]
        if missing:
            found = self._by_keys([key(name) for name in missing], limit)
            cache.update(zip([(name, limit) for name in missing], found, strict=True))
            self._cached += len(found) + sum(map(len, found))
        return [cache[name, limit] for name in names]

    def _by_keys(self, keys: Sequence[str], limit: int) -> list[Sequence[Match]]:
        hashes = np.array([digest(text) for text in keys], np.uint64)
        found: list[Sequence[Match]] = [()] * len(keys)
        for layer in self._layers:
            for index, slot in layer.names.slots(hashes):
                matches = layer.names.matches(slot, limit)
                if found[index]:
                    matches = sorted([*found[index], *matches], key=_unlikeliness)[:limit]
                found[index] = tuple(matches)
        return found

    def fuzzy(self, name: str, limit: int) -> Sequence[Match]:
        """Exact matches, then those at one edit; two are tried only if there is none of either."""
        wanted = key(name)
        if not 0 < len(wanted) <= _LONGEST_FUZZY:
            return ()
        exact = self._by_keys([wanted], limit)[0]
        whole = [match for match in exact if match.kind != NameKind.PART]
        near = self._near(wanted, 1, limit)
        if not whole and not near and len(wanted) >= LONG_NAME:
            near = self._near(wanted, 2, limit)
        return _distinct([*exact, *near], limit)

    def _near(self, wanted: str, distance: int, limit: int) -> list[Match]:
        found = self._in_slots(lambda layer, n: layer.text.near(wanted, distance, n), limit)
        return sorted((match for matches in found for match in matches), key=_unlikeliness)

    def by_words(self, name: str, limit: int) -> Sequence[Match]:
        wanted = words(name)
        found = self._in_slots(lambda layer, n: layer.text.sharing(wanted, n), limit)
        if len(found) == 1:
            return _distinct(found[0], limit)
        # BM25 scores of different layers do not compare, so their best take turns.
        merged = [match for turn in zip_longest(*found) for match in turn if match]
        merged.sort(key=lambda match: -len(set(wanted).intersection(words(match.name))))
        return _distinct(merged, limit)

    def _in_slots(self, slots: Callable[[Layer, int], list[int]], limit: int) -> list[list[Match]]:
        """For each layer, the entities that bear the chosen names in whole."""
        return [
            [
                match
                for slot in slots(layer, 2 * limit)  # an entity may be found by several names
                for match in layer.names.matches(slot, limit)
                if match.kind != NameKind.PART
            ]
            for layer in self._layers
        ]


def _unlikeliness(match: Match) -> float:
    return -match.prior * KIND_WEIGHTS[match.kind]


def _distinct(matches: Iterable[Match], limit: int) -> tuple[Match, ...]:
    first: dict[str, Match] = {}
    for match in matches:
        first.setdefault(match.iri, match)
    return tuple(first.values())[:limit]
