"""Plans a change to a store as copy on write.

The nodes that a change touches are hidden in their layers and written whole into a new one.
That layer also takes in the newest layers unless they are much larger, so layers stay few.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from kg_loaders.facts import POINTING, Role
from kg_loaders.store.indexing.export import export
from kg_loaders.store.indexing.extraction import Job, Shards
from kg_loaders.store.layer import Layer
from kg_loaders.store.schema import INCOMING, LINKING, NAMING, State

SMALL_LAYER = 500  # nodes; such a layer is always written again
GROWTH = 8  # a layer is kept if it is this many times as large as the one after it
_NODES_A_JOB = 10_000
_NONE = np.empty(0, np.uint64)


class Revision:
    """Arrays here are sorted: of IRIs' hashes, or of one layer's nodes."""

    def __init__(self, layers: Sequence[Layer], change: Shards) -> None:
        self._layers = layers
        self._read(change)
        touched = self._touched()
        size, depth = len(touched), len(layers)
        while depth and len(layers[depth - 1].hashes) < max(SMALL_LAYER, GROWTH * size):
            depth -= 1
            size += len(layers[depth].hashes)
        self.kept = layers[:depth]
        self._copied = [_described(layer, _nodes(layer, touched)) for layer in self.kept] + [
            _described(layer, np.arange(len(layer.hashes))) for layer in layers[depth:]
        ]
        self._hidden = [
            np.union1d(layer.hidden, nodes).astype("<u4")
            for layer, nodes in zip(self.kept, self._copied, strict=False)
        ]

    def _read(self, change: Shards) -> None:
        subjects, objects, leaving, targets = [_NONE], [_NONE], [_NONE], [_NONE]
        self._has_names = False
        for file in change.files("facts"):
            table = pq.ParquetFile(file).read(["s", "role", "o"])
            s, role, o = (column.to_numpy() for column in table.columns)
            subjects.append(np.unique(s))
            objects.append(np.unique(o[np.isin(role, LINKING)]))
            leaving.append(s[np.isin(role, (Role.EXCLUDED, Role.DEPRECATED, *POINTING))])
            targets.append(o[np.isin(role, POINTING)])
            self._has_names |= bool(np.isin(role, NAMING).any())
        self._subjects, self._objects, self._leaving, self._targets = (
            np.unique(np.concatenate(parts)) for parts in (subjects, objects, leaving, targets)
        )

    def concerns_an_entity(self) -> bool:
        """Whether the change names something, or speaks of something that the store has."""
        known = np.union1d(self._subjects, self._targets)
        return self._has_names or any(len(_nodes(layer, known)) for layer in self._layers)

    def _touched(self) -> np.ndarray:
        """The subjects, whoever points at one that leaves, and the redirects that come in play."""
        touched = [self._subjects, self._targets]
        for layer in self._layers:
            hashes = np.asarray(layer.hashes)
            leaving = _nodes(layer, self._leaving).tolist()
            touched += (hashes[layer.incoming.neighbours(node)] for node in leaving)
        pending = np.unique(np.concatenate([self._subjects, self._targets, self._objects]))
        for _ in self._layers:
            reached = [_NONE]
            for layer in self._layers:
                hashes, nodes = np.asarray(layer.hashes), _described(layer, _nodes(layer, pending))
                redirects = nodes[np.asarray(layer.states)[nodes] == State.REDIRECT]
                touched.append(hashes[redirects])
                reached.append(hashes[np.asarray(layer.targets)[redirects]])
            pending = np.unique(np.concatenate(reached))
            touched.append(pending)
        return np.unique(np.concatenate(touched))

    def jobs(self) -> Iterator[Job]:
        """The old facts of the new layer's nodes, and their in-degrees from the kept layers."""
        rewritten = [self._subjects]
        for layer, copied in zip(self._layers, self._copied, strict=True):
            for nodes in _chunks(copied):
                hashes = np.asarray(layer.hashes)[nodes]
                rewritten.append(hashes if self.kept else _NONE)
                updated = _contains(self._subjects, hashes)
                job = partial(export, layer.folder, layer.record, nodes, updated)
                yield Job("", job, (layer.folder.name, nodes, updated))
        everyone = np.unique(np.concatenate(rewritten))
        for hashes in _chunks(everyone if self.kept else _NONE):
            yield Job.of(self._incoming(hashes))

    def _incoming(self, hashes: np.ndarray) -> list[Any]:
        counts: dict[str, int] = {}
        for layer, hidden in zip(self.kept, self._hidden, strict=True):
            for node in _nodes(layer, hashes).tolist():
                if len(subjects := layer.incoming.neighbours(node)):
                    shown = len(subjects) - int(_contains(hidden, subjects).sum())
                    counts[layer.iris[node]] = counts.get(layer.iris[node], 0) + shown
        return [(iri, INCOMING, "", str(count), "") for iri, count in counts.items()]

    def write_hidden(self, folder: Path) -> None:
        for depth, hidden in enumerate(self._hidden):
            (folder / f"hidden-{depth}.u32").write_bytes(hidden.tobytes())


def _chunks(items: np.ndarray) -> Iterator[np.ndarray]:
    return (items[start : start + _NODES_A_JOB] for start in range(0, len(items), _NODES_A_JOB))


def _contains(ordered: np.ndarray, items: np.ndarray) -> np.ndarray:
    if not len(ordered):
        return np.zeros(len(items), bool)
    return ordered.take(ordered.searchsorted(items), mode="clip") == items


def _nodes(layer: Layer, hashes: np.ndarray) -> np.ndarray:
    known = np.asarray(layer.hashes)
    return known.searchsorted(hashes[_contains(known, hashes)])


def _described(layer: Layer, nodes: np.ndarray) -> np.ndarray:
    has_facts = np.asarray(layer.states)[nodes] != State.MENTIONED
    return nodes[has_facts & ~_contains(layer.hidden, nodes.astype(np.uint32))]
