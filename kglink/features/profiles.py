"""What the graph says about a candidate, as the texts that are compared with a user's."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from kg_loaders.graph import Entity, KnowledgeGraph, Triple
from kg_loaders.names import without_qualifier
from kglink.arrays import unit
from kglink.encoders.static import StaticEmbeddings
from sampling.neighbours import sample_triples
from sampling.verbalise import readable_names

POOL = 16  # triples of an entity that a text can choose from, besides those to its other mentions
_DESCRIPTION_LENGTH = 280
_TYPES = 4


class Fact(NamedTuple):
    """A triple of an entity, in words."""

    triple: Triple
    predicate: str
    neighbour: str


class Profile(NamedTuple):
    """The name is left out of each other part: all its namesakes share that."""

    name: str  # the label, without a qualifier
    description: str  # the qualifier, the description and the abstract
    types: str  # the names of its classes
    facts: tuple[Fact, ...]
    label: str  # with its qualifier

    @property
    def parts(self) -> tuple[str, str, str]:
        """Its description, what kind of thing it is, and its neighbours."""
        predicates = dict.fromkeys(fact.predicate for fact in self.facts)
        neighbours = " ".join(dict.fromkeys(fact.neighbour for fact in self.facts))
        kinds = " ".join([self.types, *predicates])
        return self.description, kinds, _without(neighbours, self.name)


def profiles(kg: KnowledgeGraph, iris: Sequence[str]) -> list[Profile]:
    entities = [e or Entity(iri) for iri, e in zip(iris, kg.entities(iris), strict=True)]
    samples = sample_triples(kg, iris, [()] * len(iris), POOL)
    terms = chain(*(chain(*sample) for sample in samples), *(e.types[:_TYPES] for e in entities))
    names = readable_names(kg, terms, None)
    return [_profile(e, sample, names) for e, sample in zip(entities, samples, strict=True)]


def fact(iri: str, triple: Triple, names: dict[str, str]) -> Fact:
    neighbour = triple.object if triple.subject == iri else triple.subject
    return Fact(triple, names[triple.predicate], names[neighbour])


def summaries(described: Sequence[Profile], static: StaticEmbeddings) -> np.ndarray:
    """(profiles, 3, width): the direction of each of their parts; zero for an empty one."""
    parts = [part for profile in described for part in profile.parts]
    return unit(static.topics(parts)).reshape(-1, 3, static.width)


def _profile(entity: Entity, sample: list[Triple], names: dict[str, str]) -> Profile:
    label = entity.label()
    name = without_qualifier(label)
    about = label[len(name) :].strip(" ,()"), entity.description(), entity.abstracts.get("en", "")
    description = _without(" ".join(dict.fromkeys(about))[:_DESCRIPTION_LENGTH], name)
    types = " ".join(names[iri] for iri in entity.types[:_TYPES])
    facts = tuple(fact(entity.iri, t, names) for t in sample if t.object not in entity.types)
    return Profile(name, description, types, facts, label)


def _without(text: str, name: str) -> str:
    own = set(name.lower().split())
    return " ".join(word for word in text.split() if word.lower().strip(',."()') not in own)
