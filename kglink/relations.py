"""Which of a linked entity's properties a question asks about."""

from dataclasses import dataclass

from kg_loaders.graph import Entity, KnowledgeGraph
from kglink.encoders.loading import Pooled
from kglink.results import Link, Result
from sampling.verbalise import readable_names

_TRIPLE_SHARE = 0.5  # of a score; the rest comes from the property's name alone


@dataclass(frozen=True, slots=True)
class RankedRelation:
    entity: str
    predicate: str
    label: str
    inverse: bool  # the entity is the triple's object
    score: float  # a cosine, good for ranking only
    example: str  # one of its triples, verbalised


def rank_relations(result: Result, kg: KnowledgeGraph, embed: Pooled) -> list[RankedRelation]:
    ranked = [own for link in result if link.iri for own in _of(link, result.text, kg, embed)]
    return sorted(ranked, key=lambda relation: (-relation.score, relation.predicate))


def _of(link: Link, text: str, kg: KnowledgeGraph, embed: Pooled) -> list[RankedRelation]:
    """The entity's name is left out of both sides, where it would outweigh all else."""
    iri = str(link.iri)
    [entity], [relations] = kg.entities([iri]), kg.relations([iri])
    firsts = {relation: neighbours[0] for relation, neighbours in relations.items() if neighbours}
    values = (entity or Entity(iri)).values
    names = readable_names(kg, [*(r.predicate for r in firsts), *firsts.values(), *values], None)
    facts = [(r.predicate, r.inverse, names[other]) for r, other in firsts.items()]
    facts += [(predicate, False, own[0].text[:80]) for predicate, own in values.items()]
    if not facts:
        return []

    def sentence(subject: str, predicate: str, inverse: bool, other: str) -> str:
        return " ".join([subject, names[predicate], other][:: -1 if inverse else 1])

    [asked] = embed.afresh([f"{text[: link.start][-200:]}X{text[link.end : link.end + 200]}"])
    forms = [form for fact in facts for form in (names[fact[0]], sentence("X", *fact))]
    scores = (embed(forms) @ asked).reshape(-1, 2) @ (1 - _TRIPLE_SHARE, _TRIPLE_SHARE)
    return [
        RankedRelation(
            iri, p, names[p], inverse, score, sentence(str(link.label), p, inverse, other)
        )
        for (p, inverse, other), score in zip(facts, scores.round(4).tolist(), strict=True)
    ]
