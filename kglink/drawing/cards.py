"""What the views say about an entity and about a whole graph."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from kg_loaders.graph import Entity, KnowledgeGraph
from kg_loaders.names import in_language
from kg_loaders.store import Store
from sampling.verbalise import readable_names

_ROWS, _VALUES = 14, 6  # of a card's table, and of one of its rows


class Card(NamedTuple):
    iri: str
    label: str
    description: str
    types: Sequence[str] = ()
    facts: Mapping[str, Sequence[str]] = {}


def brief(entity: Entity, lang: str | None = None) -> Card:
    return Card(entity.iri, entity.label(lang), entity.description(lang))


def card(entity: Entity, kg: KnowledgeGraph, lang: str | None = None) -> Card:
    """An entity's names, with its first few values and neighbours."""
    [relations] = kg.relations([entity.iri])
    outgoing = ((r.predicate, iris) for r, iris in relations.items() if not r.inverse)
    edges = {
        predicate: others
        for predicate, iris in islice(outgoing, _ROWS)
        if (others := [iri for iri in islice(iris, _VALUES + 1) if iri not in entity.types])
    }
    values = dict(islice(entity.values.items(), _ROWS // 2))
    names = readable_names(kg, chain(entity.types, values, edges, *edges.values()), lang)
    labels = [name for name in dict.fromkeys(entity.labels.values()) if name != entity.label(lang)]
    facts: dict[str, list[str]] = defaultdict(list)
    facts["also known as"] += [*(in_language(entity.aliases, lang) or ()), *labels]
    for predicate, own in values.items():
        facts[names[predicate]] += [value.text for value in own]
    for predicate, iris in edges.items():
        facts[names[predicate]] += [names[iri] for iri in iris]
    shown = {name: _first(own) for name, own in islice(facts.items(), _ROWS)}
    return brief(entity, lang)._replace(types=[names[iri] for iri in entity.types], facts=shown)


def graph_name(kg: KnowledgeGraph) -> str:
    """Without its place on this machine."""
    return urlsplit(kg.source).hostname or Path(kg.source).name.partition(".")[0]


def overview(kg: KnowledgeGraph) -> dict[str, Sequence[str]]:
    """Asks nothing of an endpoint."""
    if not isinstance(kg, Store):
        return {"endpoint": [kg.source]}
    info = kg.info()
    return {
        "store": [graph_name(kg)],
        "size": [f"{info[name]:,} {name}" for name in ("entities", "triples", "predicates")],
        "languages": _first(info["languages"], 20),
        "most prominent": [match.name for match in kg.prominent(8)],
    }


def _first(texts: Sequence[str], count: int = _VALUES) -> list[str]:
    return [*texts[:count], *["…"] * (len(texts) > count)]
