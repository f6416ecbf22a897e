"""Data extension: the values of some properties, for entities that are already matched."""

import math
import re
from contextlib import suppress
from datetime import datetime
from itertools import chain
from typing import Any

from pydantic import BaseModel, Field

from kg_loaders.graph import Entity, KnowledgeGraph, Relation, Value
from kg_loaders.names import in_language
from kg_loaders.prefixes import PREFIXES
from kglink.server.catalogue import DESCRIPTION, LABEL, SAME_AS
from kglink.server.ids import to_iri
from kglink.server.reconcile.queries import Reference
from sampling.verbalise import readable_names

_WHOLE = re.compile(r"int|long|short|\w*[iI]nteger")


class Extension(BaseModel):
    ids: list[str]
    properties: list[Reference] = Field(max_length=100)


def extend(asked: Extension, lang: str | None, kg: KnowledgeGraph) -> dict[str, Any]:
    predicates = {own.id: to_iri(own.id) for own in asked.properties}
    names = readable_names(kg, predicates.values(), lang)
    ids = list(dict.fromkeys(asked.ids))
    iris = [to_iri(id) for id in ids]
    rows = {}
    for id, entity, relations in zip(ids, kg.entities(iris), kg.relations(iris), strict=True):
        near = {iri: relations.get(Relation(iri), ()) for iri in predicates.values()}
        labels = readable_names(kg, chain(*near.values()), lang)
        rows[id] = {
            name: [{"id": iri, "name": labels[iri]} for iri in near[predicate]]
            + [_cell(value) for value in (_values(entity, predicate, lang) if entity else ())]
            for name, predicate in predicates.items()
        }
    meta = [{"id": name, "name": names[predicate]} for name, predicate in predicates.items()]
    return {"meta": meta, "rows": rows}


def _values(entity: Entity, predicate: str, lang: str | None) -> list[Value]:
    """Of texts in several languages, those in the one that fits best."""
    apart = {
        LABEL: [entity.label(lang)],
        DESCRIPTION: [entity.description(lang)],
        SAME_AS: entity.same_as,
    }
    if predicate in apart:
        return [Value(text) for text in apart[predicate] if text]
    values = entity.values.get(predicate, ())
    best = in_language({v.tag[1:]: v.tag for v in values if v.tag.startswith("@")}, lang)
    return [value for value in values if value.tag == best or not value.tag.startswith("@")]


def _cell(value: Value) -> dict[str, Any]:
    """A year or a month stays text, since a date would claim a day."""
    datatype = value.tag.removeprefix(PREFIXES["xsd"])
    with suppress(ValueError):
        if _WHOLE.fullmatch(datatype):
            return {"int": int(value.text)}
        if datatype in ("decimal", "double", "float") and math.isfinite(float(value.text)):
            return {"float": float(value.text)}
        if datatype in ("date", "dateTime"):
            moment = datetime.fromisoformat(value.text.removeprefix("+"))
            return {"date": moment.isoformat() + ("" if moment.tzinfo else "Z")}
    return {"str": value.text}
