"""Reads a layer's nodes back as facts, so that they can be built into a newer layer."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from kg_loaders.facts import Extract, Role
from kg_loaders.store.layer import Layer
from kg_loaders.store.manifest import LayerRecord
from kg_loaders.store.schema import OUTSIDE, POPULARITY, State


def export(folder: Path, record: LayerRecord, nodes: np.ndarray, updated: np.ndarray) -> Extract:
    """`updated` tells for each node whether the user's new sources speak of it."""
    layer = Layer(folder, record)
    facts: list[Any] = []
    for node, is_updated in zip(nodes.tolist(), updated.tolist(), strict=True):
        subject = layer.iris[node]
        facts += ((subject, *fact) for fact in _facts(layer, node))
        if layer.states[node] == State.OUTSIDE and not is_updated:
            facts.append((subject, OUTSIDE, "", "", ""))
    return Extract(facts, len(nodes))


def _facts(layer: Layer, node: int) -> Iterator[tuple[int, str, str, str]]:
    if layer.states[node] == State.REDIRECT:
        yield Role.REDIRECT, "", layer.iris[layer.targets[node]], ""
    if layer.states[node] == State.VOCABULARY:
        yield Role.VOCABULARY, "", "", ""
    labels = layer.labels.items(node)
    for lang, text in dict.fromkeys(zip(labels[::2], labels[1::2], strict=True)):
        yield Role.LABEL, "", text, lang
    for (role, predicate, tag), text in dict.fromkeys(layer.texts(node)):
        yield role, predicate, text, tag
    for field, objects in layer.outgoing.runs(node):
        role, predicate, _ = layer.field(field)
        yield from ((role, predicate, iri, "") for iri in layer.iris_of(objects))
    for role, counts in ((Role.SITELINKS, layer.sitelinks), (POPULARITY, layer.popularities)):
        if counts[node]:
            yield role, "", str(counts[node]), ""
