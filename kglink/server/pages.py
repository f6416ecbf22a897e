"""The page at `/`, and the frame around an entity's card. Both draw with the notebooks' views."""

from pathlib import Path

import jinja2
from fastapi import APIRouter, HTTPException
from fastapi.responses import FileResponse, HTMLResponse
from starlette.concurrency import run_in_threadpool

from kglink.drawing import views
from kglink.drawing.cards import graph_name
from kglink.server.link import One
from kglink.server.service import JsonRoute, Served

router = APIRouter(route_class=JsonRoute, include_in_schema=False)

_WEB = Path(__file__).parent / "web"
_FILES = {
    file.name: file
    for folder in (views.WEB, _WEB)
    for file in folder.iterdir()
    if file.suffix in (".css", ".js")
}
_TEMPLATES = jinja2.Environment(loader=jinja2.FileSystemLoader(_WEB), autoescape=True)
_EXAMPLES = (
    "Freddie Mercury sang in Queen.",
    "Wo wurde Marie Curie geboren?",
    "京都から大阪まで",
    "أين ولدت ماري كوري؟",
)


def page(template: str, **values: object) -> HTMLResponse:
    return HTMLResponse(_TEMPLATES.get_template(template).render(values))


@router.get("/")
def home(service: Served) -> HTMLResponse:
    kg = service.kg
    general = not kg.indexed or kg.find(["Marie Curie"])[0]
    examples = _EXAMPLES if general else [match.name for match in kg.prominent(4)]
    # Linking at every key would soon use up a public endpoint's allowance.
    return page("home.html", name=graph_name(kg), examples=examples, live=kg.indexed)


@router.post("/view")
async def view(asked: One, service: Served) -> HTMLResponse:
    [result] = await service.batcher.link([dict(asked)], asked.choices)
    return HTMLResponse(await run_in_threadpool(views.render, "result", result))


@router.get("/static/{name}")
async def static(name: str) -> FileResponse:
    if name not in _FILES:
        raise HTTPException(404)
    return FileResponse(_FILES[name])
