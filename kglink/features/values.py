"""Property values in `context=`, such as a birth year or an identifier, as odds on candidates."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from math import prod

from kg_loaders.graph import Entity, KnowledgeGraph, Match, NameKind
from kg_loaders.names import ANY_LANGUAGE, key
from kg_loaders.prefixes import expand
from kglink.document import Document, Mention, Option
from sampling.verbalise import readable_names

IDENTIFIES, AGREES, DISAGREES = 1e6, 20.0, 0.2  # set by judgement, not learnt
_OPTIONS = 20
_NEIGHBOURS = 50  # of one predicate, beyond which they are not compared
_LEAST_SCORE = 1e-3  # what an identified entity starts from, however unlike its name is
_DATE = re.compile(r"\+?(-?\d{4})(?:[-/](\d\d?)(?:[-/](\d\d?))?)?(?:[T ]\d\d:.*|Z|\.0)?")
_NUMBER = re.compile(r"[+-]?(?:0|[1-9]\d*)(?:\.\d+)?")


def weigh_values(documents: Sequence[Document], kg: KnowledgeGraph) -> None:
    for document in (document for document in documents if document.values):
        decided = set(identified(document.values, kg))
        if document.given and len(document.mentions) == 1:
            document.mentions[0].add(_options(sorted(decided), kg))
        for mention in document.mentions:
            best = sorted(mention.options, key=lambda option: -option.score)[:_OPTIONS]
            iris = [option.match.iri for option in best]
            odds = {
                iri: prod(_odds(name, texts, own) for name, texts in document.values.items())
                for iri, own in zip(iris, _properties(iris, kg), strict=True)
            }
            _rescore(mention, odds | dict.fromkeys(decided, IDENTIFIES))


def agree(one: str, other: str) -> bool:
    """Dates agree as far as both are precise, numbers by value, and names as names do."""
    if (a := _DATE.fullmatch(one)) and (b := _DATE.fullmatch(other)):
        parts = zip(a.groups("0"), b.groups("0"), strict=True)
        return all(int(x) == int(y) or not (int(x) and int(y)) for x, y in parts)
    if _NUMBER.fullmatch(one) and _NUMBER.fullmatch(other):
        return float(one) == float(other)
    return expand(one) == other or key(one) == key(other) != ""


def identified(values: Mapping[str, Sequence[str]], kg: KnowledgeGraph) -> Iterator[str]:
    """The entities that alone bear a code: a value that has a digit, and is no date."""
    for predicate, texts in values.items():
        codes = [t for t in texts if len(t) > 3 and re.search(r"\d", t) and not _DATE.fullmatch(t)]
        if codes and re.match(r"(https?|urn):\S+$", predicate):
            yield from (iris[0] for iris in kg.with_value(predicate, codes) if len(iris) == 1)


def _options(iris: list[str], kg: KnowledgeGraph) -> Iterator[Option]:
    for iri, label in zip(iris, kg.labels(iris), strict=True):
        yield Option(Match(iri, label or iri, NameKind.LABEL, ANY_LANGUAGE, 0, 0), "value")


def _properties(iris: list[str], kg: KnowledgeGraph) -> Iterator[dict[str, list[str]]]:
    """Each entity's values and neighbours, under both the IRI and the name of their predicate."""
    for entity, relations in zip(kg.entities(iris), kg.relations(iris), strict=True):
        own = {p: [v.text for v in values] for p, values in (entity or Entity("")).values.items()}
        for relation, neighbours in relations.items():
            if not relation.inverse and len(neighbours) <= _NEIGHBOURS:
                names = readable_names(kg, islice(neighbours, _NEIGHBOURS), None)
                own.setdefault(relation.predicate, []).extend([*names, *names.values()])
        yield own | {key(name): own[iri] for iri, name in readable_names(kg, own, None).items()}


def _odds(name: str, texts: Sequence[str], own: Mapping[str, list[str]]) -> float:
    """A value under a name that the entity has no property of may agree with any property."""
    known = own.get(name) or own.get(key(name))
    values = known or ([] if ":" in name else [value for each in own.values() for value in each])
    if any(agree(text, value) for text in texts for value in values):
        return AGREES
    return DISAGREES if known else 1.0


def _rescore(mention: Mention, odds: Mapping[str, float]) -> None:
    """Bayes' rule over the mention's options and the chance that none is right."""
    factors = [odds.get(option.match.iri, 1.0) for option in mention.options]
    weights = [
        factor * max(option.score, _LEAST_SCORE * (factor == IDENTIFIES))
        for option, factor in zip(mention.options, factors, strict=True)
    ]
    if all(factor == 1 for factor in factors):
        return
    total = sum(weights) + max(1e-6, 1 - sum(option.score for option in mention.options))
    for option, factor, weight in zip(mention.options, factors, weights, strict=True):
        seen = {"score before the context's values": option.score, "odds from them": factor}
        option.score = round(weight / total, 6)
        option.evidence = replace(option.evidence, features={**option.evidence.features, **seen})
