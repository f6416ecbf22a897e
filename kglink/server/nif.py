"""`/nif`: NIF 2.0 in Turtle, as GERBIL sends and expects it."""

from dataclasses import replace
from typing import Any
from urllib.parse import quote

import pyoxigraph
from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool

from kglink.exports import NIF, to_nif
from kglink.results import Link, Result
from kglink.server.batcher import Choices
from kglink.server.replies import malformed
from kglink.server.service import Served

router = APIRouter()

_TURTLE = "application/x-turtle"
_NO_ENTITY = "http://aksw.org/notInWiki/"  # GERBIL's custom for a name that the graph lacks
_BODY = {"requestBody": {"required": True, "content": {_TURTLE: {"schema": {"type": "string"}}}}}


@router.post("/nif", response_class=Response, openapi_extra=_BODY)
async def nif(request: Request, service: Served) -> Response:
    """Links each `nif:Context`: the spans that come with it, or else the names found in it."""
    records = await run_in_threadpool(_records, await request.body())
    results = await service.batcher.link(records, Choices(top_k=0))
    turtle = await run_in_threadpool(lambda: "".join(map(_turtle, results)))
    return Response(turtle, media_type=f"{_TURTLE}; charset=UTF-8")


def _records(body: bytes) -> list[dict[str, Any]]:
    nodes: dict[str, dict[str, str]] = {}
    triple: Any
    try:
        for triple in pyoxigraph.parse(body, pyoxigraph.RdfFormat.TURTLE, lenient=True):
            if (predicate := triple.predicate.value).startswith(NIF):
                own = nodes.setdefault(triple.subject.value, {})
                own[predicate.removeprefix(NIF)] = triple.object.value
        spans: dict[str, set[tuple[int, int]]] = {}
        for node in nodes.values():
            if "referenceContext" in node and "isString" not in node:
                span = int(node["beginIndex"]), int(node["endIndex"])
                spans.setdefault(node["referenceContext"], set()).add(span)
    except SyntaxError as error:
        raise malformed(f"The body is not Turtle: {error.msg}.") from error
    except (AttributeError, KeyError, ValueError) as error:
        raise malformed("Each span needs a whole nif:beginIndex and nif:endIndex.") from error
    texts = {iri: node["isString"] for iri, node in nodes.items() if "isString" in node}
    if not texts:
        raise malformed("The body has no text. Send a nif:Context with a nif:isString.")
    if len({iri.partition("#")[0] for iri in texts}) < len(texts):
        raise malformed("Two contexts belong to one document. Send them one at a time.")
    return [
        {"id": iri, "text": text, "mentions": sorted(spans[iri]) if iri in spans else None}
        for iri, text in texts.items()
    ]


def _turtle(result: Result) -> str:
    def named(link: Link) -> Link:
        return link if link.iri else replace(link, iri=_NO_ENTITY + quote(link.mention, safe=""))

    whole = replace(result, links=tuple(map(named, result)))
    return to_nif(whole, str(result.id)).serialize(format="turtle")
