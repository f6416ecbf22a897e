"""`/nif`: NIF 2.0 in Turtle, as GERBIL sends and expects it."""

from dataclasses import replace
from typing import Any
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool

from kg_loaders.errors import KglinkError
from kglink.exports import to_turtle
from kglink.nif import read_nif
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
    try:
        contexts = read_nif(body.decode("utf-8-sig"), "The body")
    except KglinkError as error:
        raise malformed(str(error)) from error
    if not contexts:
        raise malformed("The body has no text. Send a nif:Context with a nif:isString.")
    if len({context.iri.partition("#")[0] for context in contexts}) < len(contexts):
        raise malformed("Two contexts belong to one document. Send them one at a time.")
    return [
        {"id": iri, "text": text, "mentions": sorted({(p.start, p.end) for p in phrases}) or None}
        for iri, text, phrases, _ in contexts
    ]


def _turtle(result: Result) -> str:
    def named(link: Link) -> Link:
        return link if link.iri else replace(link, iri=_NO_ENTITY + quote(link.mention, safe=""))

    whole = replace(result, links=tuple(map(named, result)))
    return to_turtle(whole, str(result.id))
