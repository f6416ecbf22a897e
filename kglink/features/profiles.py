"""What the graph says about a candidate, in a form that is quick to compare with a text."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from kg_loaders.graph import Entity, KnowledgeGraph, Triple
from kg_loaders.names import WORD, key, without_qualifier, words
from kglink.encoders.tokens import TokenVectors
from sampling.neighbours import sample_triples
from sampling.verbalise import readable_names

TRIPLES = 12
_DESCRIPTION_LENGTH = 240
_TOKENS = 48


@dataclass(frozen=True, slots=True)
class Profile:
    """Its name is left out of each other part: all its namesakes share that."""

    name: str  # its label, without a qualifier
    description: np.ndarray  # token ids
    kinds: np.ndarray  # of its types' and predicates' names
    neighbours: np.ndarray  # of its sampled neighbours' names
    words: str  # all those words, folded, each between spaces
    linked: frozenset[str]  # its sampled neighbours, types apart
    triples: tuple[str, ...]  # the sample, verbalised

    def __bool__(self) -> bool:
        return not self.words.isspace()


def profiles(kg: KnowledgeGraph, iris: Sequence[str], tokens: TokenVectors) -> list[Profile]:
    entities = [e or Entity(iri) for iri, e in zip(iris, kg.entities(iris), strict=True)]
    samples = sample_triples(kg, iris, [()] * len(iris), TRIPLES)
    terms = chain(*(chain(*sample) for sample in samples), *(e.types[:4] for e in entities))
    names = readable_names(kg, terms, None)
    return [_profile(e, sample, names, tokens) for e, sample in zip(entities, samples, strict=True)]


def _profile(
    entity: Entity, sample: list[Triple], names: dict[str, str], tokens: TokenVectors
) -> Profile:
    label = entity.label()
    name = without_qualifier(label)
    own = set(words(name))
    about = [label[len(name) :], entity.description(), entity.abstracts.get("en", "")]
    about = WORD.findall(" ".join(dict.fromkeys(about))[:_DESCRIPTION_LENGTH])
    others = (o if s == entity.iri else s for s, _, o in sample)
    linked = [iri for iri in dict.fromkeys(others) if iri not in entity.types]
    kinds = [*entity.types[:4], *(triple.predicate for triple in sample)]
    parts = (
        " ".join(word for word in about if key(word) not in own),
        " ".join(dict.fromkeys(names[iri] for iri in kinds)),
        " ".join(word for iri in linked for word in names[iri].split() if key(word) not in own),
    )
    description, kind_ids, neighbours = tokens.ids(parts, _TOKENS)
    folded = f" {' '.join(words(' '.join(parts)))} "
    triples = tuple(" ".join(names[term] for term in triple) for triple in sample[:5])
    return Profile(name, description, kind_ids, neighbours, folded, frozenset(linked), triples)
