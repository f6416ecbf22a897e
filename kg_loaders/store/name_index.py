"""A layer's exact index: from the hash of a name's key to the entities that bear the name."""

from collections.abc import Container
from pathlib import Path

import numpy as np

from kg_loaders.graph import Match, NameKind
from kg_loaders.store.columns import Strings, numbers
from kg_loaders.store.schema import KIND_WEIGHTS

_KINDS = tuple(NameKind)


class NameIndex:
    """Each key has a slot, and each slot a run of postings, the likeliest first."""

    def __init__(self, folder: Path, hidden: Container[int]) -> None:
        self.keys = np.asarray(numbers(folder / "keys.u64"))
        self._starts = numbers(folder / "postings.u64")
        self._nodes = numbers(folder / "posting-nodes.u32")
        self._kinds = numbers(folder / "posting-kinds.u8")
        self._languages = numbers(folder / "posting-languages.u32")
        self._names = Strings(folder / "posting-names")
        self._iris = Strings(folder / "iris")
        self._degrees = numbers(folder / "degrees.f64")
        self._popularities = numbers(folder / "popularities.f64")
        self._hidden = hidden

    def slots(self, hashes: np.ndarray) -> list[tuple[int, int]]:
        """The position and the slot of each hash that the index has."""
        if not len(self.keys):
            return []
        slots = self.keys.searchsorted(hashes)
        found = (self.keys.take(slots, mode="clip") == hashes).nonzero()[0]
        return list(zip(found.tolist(), slots[found].tolist(), strict=True))

    def likeliest(self, count: int) -> list[str]:
        """Whole names, by the prior of their likeliest bearers."""
        first = np.asarray(self._starts)[:-1].astype(np.int64)
        nodes, kinds = np.asarray(self._nodes)[first], np.asarray(self._kinds)[first]
        priors = 1 + np.asarray(self._degrees)[nodes] + np.asarray(self._popularities)[nodes]
        weights = priors * np.array([*KIND_WEIGHTS.values()])[kinds] * (kinds < NameKind.PART)
        order = np.argsort(-weights, kind="stable")[: min(count, np.count_nonzero(weights))]
        return [self._names[posting] for posting in first[order].tolist()]

    def matches(self, slot: int, limit: int, worst: int = NameKind.PART) -> list[Match]:
        """This is the linker's hottest loop, so it reads the columns without helpers."""
        iris, iri_at = self._iris.data, self._iris.offsets
        names, name_at = self._names.data, self._names.offsets
        nodes, kinds, languages = self._nodes, self._kinds, self._languages
        degrees, popularities, hidden = self._degrees, self._popularities, self._hidden
        new = tuple.__new__
        found: list[Match] = []
        for posting in range(self._starts[slot], self._starts[slot + 1]):
            if len(found) >= limit:
                break
            node = nodes[posting]
            if kinds[posting] <= worst and node not in hidden:
                fields = (
                    iris[iri_at[node] : iri_at[node + 1]].decode(),
                    names[name_at[posting] : name_at[posting + 1]].decode(),
                    _KINDS[kinds[posting]],
                    languages[posting],
                    degrees[node],
                    popularities[node],
                )
                found.append(new(Match, fields))
        return found
