"""`/reconcile` and the services that its manifest names."""

from typing import Annotated, Any, Literal
from urllib.parse import unquote

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse
from pydantic import TypeAdapter
from starlette.concurrency import run_in_threadpool

from kg_loaders.graph import Entity
from kglink.drawing.cards import card, graph_name
from kglink.drawing.views import render
from kglink.server import pages
from kglink.server.ids import to_iri
from kglink.server.reconcile import extension
from kglink.server.reconcile import queries as reconciliation
from kglink.server.replies import malformed
from kglink.server.service import FormRoute, Served, Service
from sampling.verbalise import readable_names

router = APIRouter(prefix="/reconcile", route_class=FormRoute)

_QUERIES = TypeAdapter(dict[str, reconciliation.Query])
_IRIS = "http://www.ietf.org/rfc/rfc3986"  # as a space of ids: they are whole IRIs
_SUGGESTED = 10


@router.get("")
@router.post("")
async def reconcile(
    request: Request,
    service: Served,
    queries: str | None = None,
    extend: str | None = None,
    lang: str | None = None,
) -> dict[str, Any]:
    """Answers `queries` or `extend`, both JSON in a form or a query string; else the manifest."""
    if queries is not None:
        return await reconciliation.answer(_QUERIES.validate_json(queries), lang, service)
    if extend is not None:
        asked = extension.Extension.model_validate_json(extend)
        service.batcher.check_batch(len(asked.ids))
        return await run_in_threadpool(extension.extend, asked, lang, service.kg)
    if request.method == "POST" and request.headers.get("content-length", "0") != "0":
        raise malformed("Send queries=JSON or extend=JSON, as a URL-encoded form.")
    return _manifest(str(request.url.replace(query="")), service)


@router.get("/suggest/{kind}")
def suggest(
    kind: Literal["entity", "type", "property"],
    service: Served,
    prefix: Annotated[str, Query(max_length=500)] = "",
    cursor: Annotated[int, Query(ge=0)] = 0,
) -> dict[str, Any]:
    """What a user may mean by the letters typed so far."""
    own = service.catalogue
    find = {"entity": own.entities, "type": own.types, "property": own.properties}[kind]
    return {"result": _described(find(prefix)[cursor:][:_SUGGESTED], service)}


@router.get("/properties")
def propose_properties(
    service: Served, type: str = "", limit: Annotated[int, Query(ge=0)] = 50
) -> dict[str, Any]:
    """The properties that are worth fetching for a type."""
    iris = service.catalogue.properties_of(to_iri(type))
    return {"type": type, "properties": _described(iris[:limit], service)}


@router.get("/entity", response_class=HTMLResponse)
def preview(id: str, request: Request, service: Served) -> HTMLResponse:
    """An entity's card."""
    # Some clients leave the "&", "+" and "%" of an IRI unescaped.
    raw = request.scope["query_string"].decode("latin-1").removeprefix("id=").removesuffix("&")
    entity = next(filter(None, service.kg.entities([unquote(raw), raw, to_iri(id)])), None)
    reply = pages.page("entity.html", card=entity and render("card", card(entity, service.kg)))
    reply.status_code = 200 if entity else 404
    return reply


def _manifest(url: str, service: Service) -> dict[str, Any]:
    def at(path: str) -> dict[str, str]:
        return {"service_url": url, "service_path": path}

    entity = url + "/entity?id={{id}}"
    return {
        "versions": ["0.2"],
        "name": f"kglink ({graph_name(service.kg)})",
        "identifierSpace": _IRIS,
        "schemaSpace": _IRIS,
        "defaultTypes": [],
        "batchSize": min(50, service.settings.limits.batch),
        "view": {"url": entity},
        "preview": {"url": entity, "width": 440, "height": 200},
        "suggest": {kind: at(f"/suggest/{kind}") for kind in ("entity", "type", "property")},
        "extend": {"propose_properties": at("/properties"), "property_settings": []},
    }


def _described(iris: list[str], service: Service) -> list[dict[str, str]]:
    names = readable_names(service.kg, iris, None)
    return [
        {"id": iri, "name": names[iri], "description": (entity or Entity(iri)).description()}
        for iri, entity in zip(iris, service.kg.entities(iris), strict=True)
    ]
