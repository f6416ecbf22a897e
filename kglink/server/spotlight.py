"""`/rest/annotate`: the JSON of DBpedia Spotlight, in which every value is a string."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from kg_loaders.graph import KnowledgeGraph
from kg_loaders.prefixes import PREFIXES, expand
from kglink.results import Link, Result
from kglink.server.batcher import Choices
from kglink.server.replies import Json, malformed
from kglink.server.service import FormRoute, Served

router = APIRouter(route_class=FormRoute)

_TYPE_PREFIXES = {
    "DBpedia:": PREFIXES["dbo"],
    "Schema:": PREFIXES["schema"],
    "Wikidata:": PREFIXES["wd"],
}


class Parameters(BaseModel):
    text: str | None = None
    confidence: float = Field(0, ge=0, le=1, description="Raises the ranker's own threshold.")
    support: int = Field(0, description="The least count of sitelinks and incoming triples.")
    types: str = Field("", description="Joined by commas: DBpedia:Place, Wikidata:Q5, or IRIs.")
    policy: Literal["whitelist", "blacklist"] = "whitelist"
    sparql: str = Field("", description="Refused.")
    url: str = Field("", description="Refused.")


@router.get("/rest/annotate")
@router.post("/rest/annotate")
async def annotate(asked: Annotated[Parameters, Query()], service: Served) -> Json:
    """Takes a query string or a form, and always answers in JSON."""
    if asked.sparql or asked.url:
        raise malformed("This server fetches no url and runs no sparql. Send text, and types.")
    if asked.text is None:
        raise malformed("There is no text. Send text=..., in the address or a URL-encoded form.")
    # Clients send 0 by default, which in Spotlight does not mean that every guess is wanted.
    threshold = max(asked.confidence, service.linker.ranker.threshold)
    [result] = await service.batcher.link([{"text": asked.text}], Choices(threshold=threshold))
    names = ("text", "confidence", "support", "types", "sparql", "policy")
    reply: dict[str, Any] = {f"@{name}": str(getattr(asked, name)) for name in names}
    if resources := await run_in_threadpool(_resources, result, asked, service.kg):
        reply["Resources"] = resources
    return Json(reply)


def _resources(result: Result, asked: Parameters, kg: KnowledgeGraph) -> list[dict[str, str]]:
    listed = {_type_name(expand(name.strip())).lower() for name in asked.types.split(",")} - {""}
    resources = []
    for link, support in zip(result, _supports(result, kg), strict=True):
        types = sorted({_type_name(iri) for above in kg.superclasses(link.types) for iri in above})
        is_listed = not listed.isdisjoint(map(str.lower, types))
        if support >= asked.support and (not listed or is_listed == (asked.policy == "whitelist")):
            resources.append(_resource(link, support, types))
    return resources


def _resource(link: Link, support: int, types: list[str]) -> dict[str, str]:
    second = link.candidates[1].score if len(link.candidates) > 1 else 0.0
    return {
        "@URI": str(link.iri),
        "@support": str(support),
        "@types": ",".join(types),
        "@surfaceForm": link.mention,
        "@offset": str(link.start),
        "@similarityScore": str(link.score),
        "@percentageOfSecondRank": str(second / (link.score or 1)),
    }


def _supports(result: Result, kg: KnowledgeGraph) -> list[int]:
    found = kg.find([str(link.label) for link in result])
    return [
        next((int(match.degree) for match in matches if match.iri == link.iri), 0)
        for link, matches in zip(result, found, strict=True)
    ]


def _type_name(iri: str) -> str:
    fitting = ((name, own) for name, own in _TYPE_PREFIXES.items() if iri.startswith(own))
    return next((name + iri.removeprefix(own) for name, own in fitting), iri)
