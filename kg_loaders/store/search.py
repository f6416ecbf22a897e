"""Finds entities by name across a store's layers."""

import math
from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import itemgetter

import numpy as np

from kg_loaders.graph import Match, NameKind
from kg_loaders.names import key, words
from kg_loaders.store.layer import Layer
from kg_loaders.store.schema import KIND_WEIGHTS, digest

_CACHED_MATCHES = 100_000
_MOST_WORDS = 32
_NAMES_AN_ENTITY = 3  # an entity may be found by several names, so more names are asked for


class NameSearch:
    def __init__(self, layers: Sequence[Layer]) -> None:
        self._layers = layers
        self._cache: dict[int, dict[str, Sequence[Match]]] = {}  # by limit, then by name
        self._cached = 0

    def exact(self, names: Sequence[str], limit: int) -> list[Sequence[Match]]:
        if self._cached > _CACHED_MATCHES:
            self._cache, self._cached = {}, 0  # a new dictionary: other threads may be reading
        cache = self._cache.setdefault(limit, {})
        if missing := [name for name in dict.fromkeys(names) if name not in cache]:
            found = self._by_keys([*map(key, missing)], limit)
            cache.update(zip(missing, found, strict=True))
            self._cached += len(found) + sum(map(len, found))
        return [cache[name] for name in names]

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
        wanted = key(name)
        hits = [
            (distance, layer, slot)
            for layer in self._layers
            for distance, slot in layer.text.near(wanted, _NAMES_AN_ENTITY * limit)
        ]
        return _best(hits, limit)

    def by_words(self, name: str, limit: int) -> Sequence[Match]:
        wanted = [*dict.fromkeys(words(name))][:_MOST_WORDS]
        if not wanted:
            return ()
        runs = [layer.text.with_words(wanted) for layer in self._layers]
        names = sum(len(layer.text) for layer in self._layers)
        counts = {word: sum(len(found[word]) for found in runs) for word in wanted}
        idf = {word: math.log((names + 1) / (count + 0.5)) for word, count in counts.items()}
        hits = [
            (score, layer, slot)
            for layer, found in zip(self._layers, runs, strict=True)
            for score, slot in layer.text.best(found, idf, _NAMES_AN_ENTITY * limit)
        ]
        return _best(hits, limit)


def _best(hits: Iterable[tuple[float, Layer, int]], limit: int) -> tuple[Match, ...]:
    """The entities that bear the slots' names in whole: by least cost, then the likeliest."""
    first: dict[str, Match] = {}
    for _, equals in groupby(sorted(hits, key=itemgetter(0)), itemgetter(0)):
        matches = [
            match
            for _, layer, slot in equals
            for match in layer.names.matches(slot, limit, NameKind.ALIAS)
        ]
        for match in sorted(matches, key=_unlikeliness):
            first.setdefault(match.iri, match)
        if len(first) >= limit:
            break
    return tuple(first.values())[:limit]


def _unlikeliness(match: Match) -> float:
    return -match.prior * KIND_WEIGHTS[match.kind]
