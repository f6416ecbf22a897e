"""What the routes share."""

from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import quote_from_bytes, unquote_to_bytes

from fastapi import Depends, Request, Response
from fastapi.routing import APIRoute
from starlette.datastructures import MutableHeaders

from kg_loaders.graph import KnowledgeGraph
from kglink.linker import Linker
from kglink.server.batcher import Batcher
from kglink.server.catalogue import Catalogue
from kglink.server.settings import Settings

Handler = Callable[[Request], Coroutine[Any, Any, Response]]


@dataclass(frozen=True)
class Service:
    linker: Linker
    settings: Settings
    batcher: Batcher
    catalogue: Catalogue

    @property
    def kg(self) -> KnowledgeGraph:
        return self.linker.kg.backend


async def _service(request: Request) -> Service:
    return request.app.state.service


Served = Annotated[Service, Depends(_service)]


class JsonRoute(APIRoute):
    """Reads a body as JSON whatever its declared type, as `curl -d` needs."""

    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()

        async def handle_as_json(request: Request) -> Response:
            MutableHeaders(scope=request.scope)["content-type"] = "application/json"
            return await handle(Request(request.scope, request.receive))

        return handle_as_json


class FormRoute(APIRoute):
    """Reads a posted form as further query parameters, so that one function serves GET and POST."""

    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()

        async def handle_as_query(request: Request) -> Response:
            form = quote_from_bytes(await request.body(), safe="%&=+").encode()
            query = request.scope["query_string"] + b"&" + form
            unquote_to_bytes(query).decode()  # or bytes of another encoding would be replaced
            return await handle(Request({**request.scope, "query_string": query}))

        return handle_as_query
