"""The records of a graph's best-known entities."""

from collections.abc import Iterator

from kg_loaders.graph import Entity, KnowledgeGraph

_ENTITIES_A_READ = 1000


def prominent_entities(kg: KnowledgeGraph, count: int) -> Iterator[Entity]:
    iris = [match.iri for match in kg.prominent(count)]
    for start in range(0, len(iris), _ENTITIES_A_READ):
        yield from filter(None, kg.entities(iris[start : start + _ENTITIES_A_READ]))
