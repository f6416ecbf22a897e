"""Reconciliation queries: each is one mention, with its properties as context."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain, islice
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator
from starlette.concurrency import run_in_threadpool

from kg_loaders.errors import KglinkError
from kg_loaders.graph import Entity, KnowledgeGraph
from kglink.candidates.restricted import Restricted, check_classes
from kglink.explanation import Evidence
from kglink.features.values import IDENTIFIES, identified
from kglink.results import Candidate
from kglink.server.batcher import Choices
from kglink.server.ids import to_iri
from kglink.server.service import Service
from sampling.verbalise import readable_names

_MOST = 100  # candidates of a query


class Reference(BaseModel):
    id: str


Cell = str | bool | int | float | Reference


class Property(BaseModel):
    pid: str
    v: Cell | list[Cell]


class Query(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    query: str | None = None
    type: str | Annotated[list[str], Field(max_length=100)] = []
    type_strict: Literal["any", "should", "all"] = "should"
    limit: int = Field(5, ge=0)
    properties: list[Property] = Field([], max_length=100)

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if self.query is None and not self.properties:
            raise ValueError("give a query or properties")
        return self

    @property
    def name(self) -> str:
        return (self.query or "").strip()

    @property
    def types(self) -> tuple[str, ...]:
        names = [self.type] if isinstance(self.type, str) else self.type
        return tuple(to_iri(name) for name in names if name)

    @property
    def values(self) -> dict[str, list[str]]:
        values: dict[str, list[str]] = defaultdict(list)
        for own in self.properties:
            values[to_iri(own.pid)] += map(_text, own.v if isinstance(own.v, list) else [own.v])
        return values


async def answer(queries: Mapping[str, Query], lang: str | None, service: Service) -> dict:
    service.batcher.check_batch(len(queries))
    by_types = defaultdict(list)
    for key, query in queries.items():
        if query.name:
            by_types[query.types].append(key)
    ranked: dict[str, Sequence[Candidate]] = {}
    for types, keys in by_types.items():
        try:
            check_classes(service.kg, types)
        except KglinkError:  # the protocol has no error for one query of a batch
            ranked |= dict.fromkeys(keys, ())
            continue
        records = [_record(queries[key], lang) for key in keys]
        top_k = min(_MOST, max(5, *(queries[key].limit for key in keys)))
        results = await service.batcher.link(records, Choices(types, top_k=top_k))
        ranked |= {key: result[0].candidates for key, result in zip(keys, results, strict=True)}

    def replies() -> dict:
        return {
            key: {"result": _result(query, ranked.get(key), lang, service)}
            for key, query in queries.items()
        }

    return await run_in_threadpool(replies)


def _text(cell: Cell) -> str:
    if isinstance(cell, Reference):
        return to_iri(cell.id)
    if isinstance(cell, bool):
        return str(cell).lower()
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).strip()


def _record(query: Query, lang: str | None) -> dict[str, Any]:
    whole = [(0, len(query.name))]
    return {"text": query.name, "mentions": whole, "context": query.values, "lang": lang}


def _result(
    query: Query, ranked: Sequence[Candidate] | None, lang: str | None, service: Service
) -> list[dict[str, Any]]:
    kg = service.kg
    candidates = _by_values(query, lang, kg) if ranked is None else ranked
    for own in query.types if query.type_strict == "all" else ():
        allowed = Restricted(kg, [own], None).allowed({c.iri for c in candidates})
        candidates = [candidate for candidate in candidates if candidate.iri in allowed]
    candidates = candidates[: query.limit]
    types = [entity.types if entity else () for entity in kg.entities([c.iri for c in candidates])]
    names = readable_names(kg, chain(*types), lang)
    return [
        {
            "id": candidate.iri,
            "name": candidate.label,
            "description": candidate.description,
            "score": candidate.score,
            "match": rank == 0 and _is_sure(candidate, service),
            "type": [{"id": iri, "name": names[iri]} for iri in own],
            "features": [
                {"id": name, "value": float(value)}
                for name, value in candidate.evidence.features.items()
            ],
        }
        for rank, (candidate, own) in enumerate(zip(candidates, types, strict=True))
    ]


def _is_sure(candidate: Candidate, service: Service) -> bool:
    """A score that is no probability warrants nothing, unless an identifier has decided."""
    trusted = service.linker.ranker.calibrated or IDENTIFIES in candidate.evidence.features.values()
    return trusted and candidate.score >= service.settings.match_score


def _by_values(query: Query, lang: str | None, kg: KnowledgeGraph) -> list[Candidate]:
    """With no name to go by: what an identifier names, or else all that have one of the values."""
    view: Any = Restricted(kg, query.types, None) if query.types else kg
    values = {predicate: own for predicate, own in query.values.items() if ":" in predicate}
    iris, chance, evidence = sorted({*identified(values, view)}), 1.0, {"identifier": IDENTIFIES}
    if not iris:
        bearers = (iri for item in values.items() for own in view.with_value(*item) for iri in own)
        iris, chance, evidence = list(dict.fromkeys(islice(bearers, _MOST))), 0.5, {}
    entities = (entity or Entity(iri) for iri, entity in zip(iris, kg.entities(iris), strict=True))
    return [
        Candidate(e.iri, e.label(lang), e.description(lang), chance / len(iris), Evidence(evidence))
        for e in entities
    ]
