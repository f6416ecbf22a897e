"""The routes, put together."""

from importlib.metadata import version

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware

from kg_loaders.errors import KglinkError
from kglink.linker import Linker
from kglink.server import link, nif, pages, spotlight
from kglink.server.batcher import Batcher
from kglink.server.catalogue import Catalogue
from kglink.server.guard import Guard
from kglink.server.reconcile import routes as reconcile
from kglink.server.replies import Json, error_reply
from kglink.server.service import Service
from kglink.server.settings import Settings

_REFUSALS = HTTPException, KglinkError, RequestValidationError, ValidationError, UnicodeDecodeError


def create_app(linker: Linker, settings: Settings = Settings()) -> FastAPI:  # noqa: B008 - frozen
    """The ASGI application that `kglink serve` runs."""
    app = FastAPI(
        title="kglink",
        version=version("kglink"),
        default_response_class=Json,
        docs_url=None,  # these two pages load their scripts from a CDN
        redoc_url=None,
        root_path_in_servers=False,  # the root may hold the token
    )
    batcher = Batcher(linker, settings.limits)
    app.state.service = Service(linker, settings, batcher, Catalogue(linker.kg))
    for module in (link, reconcile, nif, spotlight, pages):
        app.include_router(module.router)
    app.get("/health")(health)
    for kind in _REFUSALS:
        app.add_exception_handler(kind, _refuse)
    app.add_middleware(Guard, settings=settings)
    app.add_middleware(
        CORSMiddleware,
        allow_origins=settings.origins,
        allow_methods=("GET", "POST"),
        allow_headers=("*",),
    )
    return app


async def health() -> dict[str, str]:
    """Needs no token."""
    return {"status": "ok"}


async def _refuse(_: Request, error: Exception) -> Json:
    return error_reply(error)
