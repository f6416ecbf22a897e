"""Candidates by meaning, for names that no spelling reaches: "dänischen" lies near "Denmark"."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Protocol

import numpy as np
from tqdm import trange

from kg_loaders.graph import KnowledgeGraph, NameKind
from kg_loaders.names import key, without_qualifier
from kglink.arrays import unit
from kglink.batch import Batch, Candidates, Hit
from kglink.cache import MemoryCache, stored_arrays

NAMES = 1_000_000  # labels, aliases and translations, those of the most prominent entities first
_FAMOUS = 30_000  # only these compete with a name that a detected mention spells out
_INITIALLED = 60_000
_LIST, _PROBES = 600, 16  # names in a list of the index, and lists that a search reads
_NEAREST, _BEARERS = 8, 2  # names for a mention, and entities for a name
_LEAST_LIKENESS = 0.45
_MARGIN = 0.2  # names that fit this much worse than the best are left out
_PROMINENCE = 0.015  # likeness that a name loses as its rank grows e-fold
_AT_ONCE = 20_000

_indexes: MemoryCache[tuple[str, str], "VectorIndex"] = MemoryCache(12)


class NameEmbeddings(Protocol):
    digest: str
    width: int

    def names(self, texts: Sequence[str]) -> np.ndarray: ...


class VectorIndex:
    """An inverted file: int8 vectors in lists by their nearest centroid, with the names' ranks."""

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._vectors, self._ranks = arrays["vectors"], arrays["ranks"]
        self._centroids, self._starts = arrays["centroids"], arrays["starts"].tolist()
        self._text, self._offsets = arrays["names"], arrays["offsets"]

    @staticmethod
    def build(names: Sequence[str], embeddings: NameEmbeddings) -> dict[str, np.ndarray]:
        vectors = np.zeros((len(names), embeddings.width), np.int8)
        for first in trange(0, len(names), _AT_ONCE, desc="Indexing names", disable=None, delay=2):
            vectors[first : first + _AT_ONCE] = np.rint(
                127 * embeddings.names(names[first : first + _AT_ONCE])
            )
        centroids = _k_means(vectors, len(names) // _LIST if len(names) > _FAMOUS else 1)
        lists = _nearest(vectors, centroids)
        ranks = np.argsort(lists, kind="stable").astype(np.int32)
        spelt = [name.encode() for name in names]
        return {
            "vectors": vectors[ranks],
            "ranks": ranks,
            "centroids": centroids,
            "starts": lists[ranks].searchsorted(np.arange(len(centroids) + 1)),
            "names": np.frombuffer(b"".join(spelt), np.uint8),
            "offsets": np.cumsum([0, *map(len, spelt)]),
        }

    def name(self, rank: int) -> str:
        return self._text[self._offsets[rank] : self._offsets[rank + 1]].tobytes().decode()

    @cached_property
    def by_initials(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for name in map(self.name, range(min(_INITIALLED, len(self._ranks)))):
            if len(initials := [word[0] for word in name.split() if word[0].isupper()]) > 1:
                names["".join(initials).lower()].append(name)
        return names

    def vectors(self, ranks: np.ndarray) -> np.ndarray:
        return self._vectors.take(self._rows[ranks], 0) * np.float32(1 / 127)

    def near(self, vector: np.ndarray, probes: int, most: int = NAMES) -> tuple[np.ndarray, ...]:
        """The ranks, under `most`, and the likeness of close names. No batch can change them."""
        lists = np.argsort(-(self._centroids @ vector))[:probes].tolist()
        rows = np.concatenate([np.arange(self._starts[i], self._starts[i + 1]) for i in lists])
        rows = rows[self._ranks[rows] < most] if most < len(self._ranks) else rows
        likeness = self._vectors.take(rows, 0).astype(np.float32) @ (vector / 127)
        close = likeness >= _LEAST_LIKENESS
        return self._ranks[rows[close]], likeness[close]

    def search(self, vector: np.ndarray, famous: bool) -> list[tuple[float, float, str]]:
        """The worth, likeness and text of the best names, of which the prominent are worth more."""
        ranks, likeness = self.near(vector, _PROBES, _FAMOUS if famous else NAMES)
        worth = likeness - _PROMINENCE * np.log(ranks + 100, dtype=np.float32)
        best = np.argsort(-worth, kind="stable")[:_NEAREST]
        return [(float(worth[i]), float(likeness[i]), self.name(ranks[i])) for i in best]

    @cached_property
    def _rows(self) -> np.ndarray:
        return np.argsort(self._ranks)


@dataclass(frozen=True)
class DenseSearch:
    """Entities with a name whose vector is near a mention's."""

    embeddings: NameEmbeddings
    vectors: Callable[[Batch], np.ndarray]  # each mention's, in the space of names
    mentions: Callable[[Batch], np.ndarray]  # a mask of those to look up
    name: str = "meaning"  # a search by meaning also spells out initials
    indexed: Callable[[str], bool] = bool  # which names are worth a place in the index

    def __call__(self, batch: Batch) -> Candidates:
        rows = np.flatnonzero(self.mentions(batch)).tolist() if batch.kg.indexed else []
        if not rows:
            return Candidates.of()
        indexes, vectors = self._open(batch.kg), self.vectors(batch).astype(np.float32)
        famous = batch.is_named & ~batch.given
        found: list[tuple[int, str, str, float]] = []
        for row in rows:
            spelt_out = (n for i in indexes for n in i.by_initials.get(key(batch.texts[row]), ()))
            found += [
                (row, name, "initials", 0.0)
                for name in [*spelt_out][: 3 * (self.name == "meaning")]
            ]
            near = [hit for i in indexes for hit in i.search(vectors[row], famous[row])]
            near = sorted(near, reverse=True)[:_NEAREST]
            found += [(row, n, self.name, like) for w, like, n in near if w >= near[0][0] - _MARGIN]
        # Through `find`, so that a view of the graph hides here what it hides from all searches.
        bearers = batch.kg.find([name for _, name, _, _ in found], limit=_BEARERS)
        return Candidates.of(
            Hit(row, match, retriever, batch.texts[row], round(likeness, 5))
            for (row, _, retriever, likeness), matches in zip(found, bearers, strict=True)
            for match in matches
            if match.kind < NameKind.PART
        )

    def _open(self, kg: KnowledgeGraph) -> list[VectorIndex]:
        """A store has an index for each layer, so that `kglink add` indexes only what it adds."""
        whole = {kg.version: lambda count: [match.name for match in kg.prominent(count)]}
        lists = kg.name_lists() if hasattr(kg, "name_lists") else whole

        def build(part: str) -> dict[str, np.ndarray]:
            names = dict.fromkeys(
                map(without_qualifier, filter(self.indexed, lists[part](3 * NAMES // 2)))
            )
            return VectorIndex.build([*names][:NAMES], self.embeddings)

        def load(keys: list[tuple[str, str]]) -> list[VectorIndex]:
            return [VectorIndex(stored_arrays(*own, partial(build, own[1]))) for own in keys]

        model = f"{self.name} {self.embeddings.digest} {NAMES} {_LIST}"
        return _indexes.get([(model, part) for part in lists], load)


def _k_means(vectors: np.ndarray, count: int) -> np.ndarray:
    if count == 1:
        return np.zeros((1, vectors.shape[1]), np.float32)
    sample = np.random.default_rng(0).choice(vectors, min(len(vectors), 40 * count), replace=False)
    centroids = unit(sample[:count].astype(np.float32))
    for _ in range(4):
        np.add.at(centroids, _nearest(sample, centroids), sample.astype(np.float32))
        centroids = unit(centroids)
    return centroids


def _nearest(vectors: np.ndarray, centroids: np.ndarray) -> np.ndarray:
    runs = np.array_split(vectors, 1 + len(vectors) // 2000)
    return np.concatenate([(run.astype(np.float32) @ centroids.T).argmax(1) for run in runs])
