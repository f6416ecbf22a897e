"""`/link`: the JSON of `kglink link`."""

from typing import Annotated, Any

from fastapi import APIRouter, Body
from pydantic import BaseModel, ConfigDict, Discriminator, Field, StrictInt, Tag

from kglink.server.batcher import Choices
from kglink.server.replies import Json
from kglink.server.service import JsonRoute, Served

router = APIRouter(route_class=JsonRoute)

Cell = str | bool | int | float | None


class Strict(BaseModel):
    """An unknown field is an error: `where` and `kg` must not seem to have been obeyed."""

    model_config = ConfigDict(extra="forbid")


class Record(Strict):
    text: str = Field(examples=["Wo wurde Marie Curie geboren?"])
    id: str | StrictInt | None = None
    lang: str | None = None
    mentions: list[Any] | None = Field(None, description="[start, end] pairs, in code points.")
    context: str | list[Cell] | dict[str, Cell | list[Cell]] | None = Field(
        None, description="Evidence that is not linked: text, or values by property."
    )


class Options(Strict):
    types: str | list[str] | None = Field(None, description="Link only instances of these classes.")
    threshold: float | None = Field(None, ge=0, le=1)
    top_k: int = Field(5, ge=0, le=100, description="Candidates to keep for each link.")
    concepts: bool | None = Field(None, description="Link terms too. By default the graph decides.")
    unlinked: bool = Field(False, description="Also report the names that the graph lacks.")

    @property
    def choices(self) -> Choices:
        types = [self.types] if isinstance(self.types, str) else self.types or ()
        return Choices(tuple(types), self.threshold, self.top_k, self.concepts, self.unlinked)


class One(Options, Record):
    pass


class Batch(Options):
    texts: list[str | Record]
    lang: str | None = Field(None, description="The language of the texts that give none.")


def _shape(body: Any) -> str:
    """Error messages leave out the tags, which they know by their brackets."""
    if isinstance(body, list):
        return "<list>"
    return "<batch>" if isinstance(body, dict) and "texts" in body else "<one>"


Asked = Annotated[
    Annotated[One, Tag("<one>")]
    | Annotated[Batch, Tag("<batch>")]
    | Annotated[list[str | Record], Tag("<list>")],
    Discriminator(_shape),
]


@router.post("/link")
async def link(asked: Annotated[Asked, Body()], service: Served) -> Json:
    """One text gives `{"id", "text", "links", "entities", "source"}`, and a batch a list."""
    if isinstance(asked, One):
        [result] = await service.batcher.link([dict(asked)], asked.choices)
        return Json(result.to_dict())
    batch = Batch(texts=asked) if isinstance(asked, list) else asked  # type: ignore[call-arg]
    records = [{"text": text} if isinstance(text, str) else dict(text) for text in batch.texts]
    records = [record | {"lang": record.get("lang") or batch.lang} for record in records]
    return Json([result.to_dict() for result in await service.batcher.link(records, batch.choices)])
