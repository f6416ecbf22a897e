"""Links a column of a data frame."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from tqdm import tqdm

from kg_loaders.errors import KglinkError
from kglink.extras import needs_extra
from kglink.linker import Linker

with needs_extra("pandas"):
    import pandas as pd

_COLUMNS = {
    "mention": "string",
    "start": "Int64",
    "end": "Int64",
    "iri": "string",
    "label": "string",
    "description": "string",
    "score": "Float64",
}


def link_column(
    frame: pd.DataFrame,
    column: Hashable,
    kg: Any = "wikidata",
    *,
    context: str | Sequence[Hashable] | Mapping[Hashable, str] | None = None,
    whole: bool = False,
    progress: bool = True,
    **options: Any,
) -> pd.DataFrame:
    """The frame with a row for each link in `column`, or one row for a text that has none.

    `kg` may be a `Linker`. `context` names the columns that are evidence, by default all the
    others; as a mapping, it gives the property that each holds. With `whole`, each cell is one
    name, so the rows stay as they are. `options` are those of `Linker.link_many`.
    """
    properties = _properties(frame, column, context)
    cells = frame[[column, *properties]].itertuples(index=False, name=None)
    rows = [tuple(map(_texts, row)) for row in cells]
    distinct = list(dict.fromkeys(rows))
    linker = kg if isinstance(kg, Linker) else Linker(kg)
    records = (_record(row, list(properties.values()), whole) for row in distinct)
    results = linker.link_many(records, **options)
    shown = tqdm(results, "Linking", len(distinct), unit=" texts", delay=1, disable=not progress)
    found = {
        row: [[getattr(link, name) for name in _COLUMNS] for link in result]
        or [[None] * len(_COLUMNS)]
        for row, result in zip(distinct, shown, strict=True)
    }
    links = pd.DataFrame([link for row in rows for link in found[row]], columns=list(_COLUMNS))
    links = links.astype(_COLUMNS)
    while links.columns.isin(frame.columns).any():
        links = links.add_prefix("link_")
    repeated = frame.iloc[[i for i, row in enumerate(rows) for _ in found[row]]]
    return repeated.assign(**{name: links[name].array for name in links})


def _properties(frame: pd.DataFrame, column: Hashable, context: Any) -> dict[Hashable, str]:
    """The property that each column of the context stands for."""
    if context is None:
        context = [name for name in frame.columns if name != column]
    if not isinstance(context, Mapping):
        context = {name: str(name) for name in ([context] if isinstance(context, str) else context)}
    names = list(frame.columns)
    for name in (column, *context):
        if names.count(name) != 1:
            raise KglinkError(
                f"The frame has {names.count(name)} columns named {name!r}, and needs one. "
                f"Its columns are: {', '.join(map(repr, names))}."
            )
    return dict(context)


def _texts(cell: Any) -> tuple[str, ...]:
    """A column of whole numbers that has a gap holds floats, which must read as they were."""
    items = cell if pd.api.types.is_list_like(cell) else [cell]
    return tuple(
        str(int(item) if isinstance(item, float) and item.is_integer() else item)
        for item in items
        if pd.isna(item) is not True
    )


def _record(row: tuple[tuple[str, ...], ...], properties: list[str], whole: bool) -> dict[str, Any]:
    text = ", ".join(row[0])
    context: dict[str, list[str]] = {}
    for name, texts in zip(properties, row[1:], strict=True):
        context.setdefault(name, []).extend(texts)
    return {"text": text, "context": context, "mentions": _whole_span(text) if whole else None}


def _whole_span(text: str) -> list[tuple[int, int]]:
    start, end = len(text) - len(text.lstrip()), len(text.rstrip())
    return [(start, end)] if end else []
