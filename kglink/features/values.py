"""Property values in `context=`, such as a birth year or an identifier, as odds on candidates."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from functools import lru_cache
from math import prod

import numpy as np

from kg_loaders.graph import Entity, KnowledgeGraph, Match, NameKind, Value
from kg_loaders.names import ANY_LANGUAGE, key
from kg_loaders.prefixes import PREFIXES, expand
from kglink.arrays import group_maxima, group_ranks
from kglink.batch import Batch, Candidates, Hit, Scores
from kglink.document import Document
from kglink.explanation import VALUES
from sampling.verbalise import readable_names

IDENTIFIES, AGREES, DISAGREES = 1e6, 20.0, 0.2  # set by judgement, not learnt
_COMPARED, _FETCHED = 100, 20  # candidates of a mention, in a store and on an endpoint
_NEIGHBOURS = 50  # of one predicate, beyond which they are not compared
_HANDICAP = 7  # the most by which an identified entity's logit starts behind the best
_DATE = re.compile(r"\+?(-?\d{4})(?:[-/](\d\d?)(?:[-/](\d\d?))?)?(?:[T ]\d\d:.*|Z|\.0)?")
_NUMERIC = re.compile(rf"{PREFIXES['xsd']}(decimal|double|float|int|long|short|\w*[iI]nteger)")
_NUMBER = re.compile(r"[+-]?(?:0|[1-9]\d*)(?:\.\d+)?")
_key = lru_cache(256)(key)  # each value meets each of a candidate's


def by_identifier(batch: Batch) -> Candidates:
    """A retriever: for a text's one given mention, what its values identify, under any name."""
    return Candidates.of(
        Hit(row, match, "value", "")
        for row, (document, _, _) in enumerate(batch.spans)
        if document.values and document.given and len(document.mentions) == 1
        for match in _whatever_the_name(_decided(batch, document), document.values, batch.kg)
    )


def weighed(batch: Batch, scores: Scores) -> Scores:
    """The scores, with each candidate's weight multiplied by the odds from the context's values."""
    if not any(document.values for document in batch.documents):
        return scores
    own, logits, odds = batch.candidates, scores.logits, np.ones(len(batch.candidates))
    compared = group_ranks(logits, own.mention) < (_COMPARED if batch.kg.indexed else _FETCHED)
    for document, rows in zip(batch.documents, batch.by_document, strict=True):
        if document.values:
            known = _known_odds(batch, document, own.iri[rows][compared[rows]])
            odds[rows] = [known.get(iri, 1.0) for iri in own.iri[rows]]
    # An identified entity leads by its odds, however unlike its name is.
    best = group_maxima(logits, own.mention, len(batch.mentions), 0)[own.mention]
    lifted = np.where(odds == IDENTIFIES, np.maximum(logits, best - _HANDICAP), logits)
    return scores.shifted(lifted + np.log(odds), VALUES, batch, odds)


def _decided(batch: Batch, document: Document) -> list[str]:
    """The windows of a long text share their values, and so this work."""
    key = "identified", id(document.values)
    return batch.once(key, lambda: sorted({*identified(document.values, batch.kg)}))


def _known_odds(batch: Batch, document: Document, iris: Iterable[str]) -> dict[str, float]:
    decided = dict.fromkeys(_decided(batch, document), IDENTIFIES)
    odds = batch.once(("odds", id(document.values)), lambda: decided)
    new = [iri for iri in dict.fromkeys(iris) if iri not in odds]
    for iri, own in zip(new, _properties(new, batch.kg), strict=True):
        odds[iri] = prod(_odds(name, texts, own) for name, texts in document.values.items())
    return odds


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
) -> Iterator[Match]:
    """Not those that only a quantity names: some other town has just that population."""
    for entity in filter(None, kg.entities(iris)):
        shared = [v for p in values for v in entity.values.get(p, ()) if v.text in values[p]]
        if not shared or not all(map(_is_quantity, shared)):
            yield Match(entity.iri, entity.label(), NameKind.LABEL, ANY_LANGUAGE, 0, 0)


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
