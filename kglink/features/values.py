"""Property values in `context=`, such as a birth year or an identifier, as odds on candidates."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import lru_cache
from math import prod

from kg_loaders.graph import Entity, KnowledgeGraph, Match, NameKind, Value
from kg_loaders.names import ANY_LANGUAGE, key
from kg_loaders.prefixes import PREFIXES, expand
from kglink.document import Document, Mention, Option
from sampling.verbalise import readable_names

IDENTIFIES, AGREES, DISAGREES = 1e6, 20.0, 0.2  # set by judgement, not learnt
_OPTIONS = 20
_NEIGHBOURS = 50  # of one predicate, beyond which they are not compared
_LEAST_SCORE = 1e-3  # what an identified entity starts from, however unlike its name is
_DATE = re.compile(r"\+?(-?\d{4})(?:[-/](\d\d?)(?:[-/](\d\d?))?)?(?:[T ]\d\d:.*|Z|\.0)?")
_NUMERIC = re.compile(rf"{PREFIXES['xsd']}(decimal|double|float|int|long|short|\w*[iI]nteger)")
_NUMBER = re.compile(r"[+-]?(?:0|[1-9]\d*)(?:\.\d+)?")
_key = lru_cache(256)(key)  # each value meets each of a candidate's


def weigh_values(documents: Sequence[Document], kg: KnowledgeGraph) -> None:
    weighed: dict[int, dict[str, float]] = {}  # the windows of a long text share their values
    for document in (document for document in documents if document.values):
        decided = sorted({*identified(document.values, kg)})
        if document.given and len(document.mentions) == 1:
            document.mentions[0].add(_whatever_the_name(decided, document.values, kg))
        odds = weighed.setdefault(id(document.values), dict.fromkeys(decided, IDENTIFIES))
        for mention in document.mentions:
            best = sorted(mention.options, key=lambda option: -option.score)[:_OPTIONS]
            iris = [option.match.iri for option in best]
            new = [iri for iri in iris if iri not in odds]
            for iri, own in zip(new, _properties(new, kg), strict=True):
                odds[iri] = prod(_odds(name, texts, own) for name, texts in document.values.items())
            _rescore(mention, {iri: odds[iri] for iri in [*iris, *decided]})


def agree(one: str, other: str) -> bool:
    """Dates agree as far as both are precise, numbers by value, and names as names do."""
    if (a := _DATE.fullmatch(one)) and (b := _DATE.fullmatch(other)):
        parts = zip(a.groups("0"), b.groups("0"), strict=True)
        return all(int(x) == int(y) or not (int(x) and int(y)) for x, y in parts)
    if _NUMBER.fullmatch(one) and _NUMBER.fullmatch(other):
        return Decimal(one) == Decimal(other)
    if (date := _DATE.fullmatch(other)) and _spells(one, *map(int, date.groups("0"))):
        return True
    return expand(one) == other or _key(one) == _key(other) != ""


def _spells(text: str, year: int, month: int, day: int) -> bool:
    """Whether a text such as "7.11.1867" or "Nov 7, 1867" may be that date, in whatever order."""
    numbers = [int(n) for n in re.findall(r"\d+", re.sub(r"\d+:[\d:]+", "", text[:40]))]
    if year not in numbers or not (month or len(numbers) == 3):
        return False
    return not day or {*numbers} <= {year, month, day}


def identified(values: Mapping[str, Sequence[str]], kg: KnowledgeGraph) -> Iterator[str]:
    """The entities that alone bear a code: a value that has a digit, and is no date."""
    for predicate, texts in values.items():
        codes = [t for t in texts if len(t) > 3 and re.search(r"\d", t) and not _DATE.fullmatch(t)]
        if codes and re.match(r"(https?|urn):\S+$", predicate):
            yield from (iris[0] for iris in kg.with_value(predicate, codes) if len(iris) == 1)


def _whatever_the_name(
    iris: list[str], values: Mapping[str, Sequence[str]], kg: KnowledgeGraph
) -> Iterator[Option]:
    """Not those that only a quantity names: some other town has just that population."""
    for entity in filter(None, kg.entities(iris)):
        shared = [v for p in values for v in entity.values.get(p, ()) if v.text in values[p]]
        if not shared or not all(map(_is_quantity, shared)):
            match = Match(entity.iri, entity.label(), NameKind.LABEL, ANY_LANGUAGE, 0, 0)
            yield Option(match, "value")


def _is_quantity(value: Value) -> bool:
    """A long whole number is rather a code, such as an EAN, that a table typed as a number."""
    return bool(_NUMERIC.fullmatch(value.tag)) and not re.fullmatch(r"\d{8,}", value.text)


def _properties(iris: list[str], kg: KnowledgeGraph) -> Iterator[dict[str, list[str]]]:
    """Each entity's values and neighbours, under both the IRI and the name of their predicate."""
    for entity, relations in zip(kg.entities(iris), kg.relations(iris), strict=True):
        own = {p: [v.text for v in values] for p, values in (entity or Entity("")).values.items()}
        for relation, neighbours in relations.items():
            if not relation.inverse and len(neighbours) <= _NEIGHBOURS:
                names = readable_names(kg, neighbours, None)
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
    if all(factor == 1 for factor in factors):
        return
    weights = [
        factor * max(option.score, _LEAST_SCORE * (factor == IDENTIFIES))
        for option, factor in zip(mention.options, factors, strict=True)
    ]
    total = sum(weights) + max(1e-6, 1 - sum(option.score for option in mention.options))
    for option, factor, weight in zip(mention.options, factors, weights, strict=True):
        seen = {"score before the context's values": option.score, "odds from them": factor}
        option.score = round(weight / total, 6)
        option.evidence = replace(option.evidence, features={**option.evidence.features, **seen})
