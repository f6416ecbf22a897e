"""The links of a table's rows, whichever library holds the table."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd
import pyarrow as pa
from tqdm import tqdm

from kg_loaders.errors import KglinkError
from kglink.linker import Linker

Context = str | Sequence[Hashable] | Mapping[Hashable, str] | None
_Cells = tuple[tuple[str, ...], ...]  # of one row: the text, and then the context

LINKS = pa.schema(
    {
        "mention": pa.string(),
        "start": pa.int64(),
        "end": pa.int64(),
        "iri": pa.string(),
        "label": pa.string(),
        "description": pa.string(),
        "score": pa.float64(),
    }
)
ENTITIES = pa.schema(
    {
        "iri": pa.string(),
        "label": pa.string(),
        "description": pa.string(),
        "salience": pa.float64(),
        "count": pa.int64(),
        "names": pa.string(),
    }
)


@dataclass(frozen=True)
class Columns:
    """Which columns of a table are read, and as what."""

    places: list[int]  # of the text, and then of the context
    properties: list[str]  # one for each column of the context
    whole: bool  # whether a cell is one name
    schema: pa.Schema  # of the rows that are given back: LINKS or ENTITIES

    @classmethod
    def among(
        cls,
        names: Sequence[Hashable],
        text: Hashable,
        context: Context,
        whole: bool,
        entities: bool,
    ) -> Self:
        if context is None:
            context = [name for name in names if name != text]
        if isinstance(context, str):
            context = [context]
        if not isinstance(context, Mapping):
            context = {name: str(name) for name in context}
        for name in (text, *context):
            if names.count(name) != 1:
                raise KglinkError(
                    f"The frame has {names.count(name)} columns named {name!r}, and needs one. "
                    f"Its columns are: {', '.join(map(repr, names))}."
                )
        places = [names.index(name) for name in (text, *context)]
        return cls(places, [*context.values()], whole, ENTITIES if entities else LINKS)

    def link(
        self, linker: Linker, rows: Iterable[Sequence[Any]], progress: bool, **options: Any
    ) -> tuple[list[int], pa.RecordBatch]:
        """The links of rows that hold the cells at `places`, and the number of each link's row.

        A row without links gets one that is all null. Equal rows are linked once.
        """
        cells = [tuple(map(_texts, row)) for row in rows]
        distinct = list(dict.fromkeys(cells))
        results = linker.link_many(map(self._record, distinct), **options)
        bar = tqdm(results, "Linking", len(distinct), unit=" texts", delay=1, disable=not progress)
        found = {
            row: [own.to_row() for own in (result if self.schema == LINKS else result.entities)]
            or [{}]
            for row, result in zip(distinct, bar, strict=True)
        }
        numbers = [number for number, row in enumerate(cells) for _ in found[row]]
        links = [link for row in cells for link in found[row]]
        return numbers, pa.RecordBatch.from_pylist(links, self.schema)

    def _record(self, row: _Cells) -> dict[str, Any]:
        text = ", ".join(row[0])
        context: dict[str, list[str]] = {}
        for name, texts in zip(self.properties, row[1:], strict=True):
            context.setdefault(name, []).extend(texts)
        mentions = _whole_span(text) if self.whole else None
        return {"text": text, "context": context, "mentions": mentions}

    def names(self, taken: Collection[Hashable]) -> list[str]:
        """What to call the new columns, so that none of the table's own is overwritten."""
        names = self.schema.names
        while any(name in taken for name in names):
            names = [f"link_{name}" for name in names]
        return names


def _texts(cell: Any) -> tuple[str, ...]:
    if isinstance(cell, str):
        return (cell,)
    if isinstance(cell, bytes):
        return (cell.decode(errors="replace"),)
    if pd.api.types.is_list_like(cell):
        items = cell.values() if isinstance(cell, Mapping) else cell
        return tuple(text for item in items for text in _texts(item))
    if pd.isna(cell):
        return ()
    # A column of whole numbers that has a gap holds floats, which must read as they were.
    return (str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell),)


def _whole_span(text: str) -> list[tuple[int, int]]:
    start, end = len(text) - len(text.lstrip()), len(text.rstrip())
    return [(start, end)] if end else []
