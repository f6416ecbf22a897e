"""Gold links as a spreadsheet holds them: a row for each link, as `kglink link` writes CSV."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kg_loaders.errors import KglinkError
from kg_loaders.readers.ids import to_iri
from kg_loaders.readers.table import find_column, rows

_COLUMNS = {
    "text": ("text", "question", "query", "sentence"),
    "id": ("id",),
    "lang": ("lang", "language"),
    **{name: (f"link_{name}", name) for name in ("iri", "mention", "start", "end")},
}
_FORMULA_GUARD = re.compile(r"(?:^|(?<=[;\t\r\n]))'(?=\s*[=+\-@])")
_OFFSET = re.compile(r"(\d{1,9})(?:[.,]0)?")


def read_table(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Rows with the same id, language and text make one text. A mention with no IRI is NIL."""
    texts: dict[tuple[str, ...], tuple[str, dict[str, Any]]] = {}
    columns: dict[str, str] = {}
    for line, cells in rows(path, [name for names in _COLUMNS.values() for name in names]):
        columns = columns or _columns(path, list(cells))
        own = {name: _FORMULA_GUARD.sub("", str(cells.get(c, ""))) for name, c in columns.items()}
        text, fields = own.pop("text"), {name: cell.strip() for name, cell in own.items()}
        named = {name: fields[name] for name in ("id", "lang") if fields.get(name)}
        fresh = f"line {line}", {**named, "text": text, "links": []}
        _, row = texts.setdefault((repr(named), *text.split()), fresh)
        try:
            if fields["iri"] or fields.get("mention"):
                iri = to_iri(fields["iri"], None) if fields["iri"] else None
                row["links"].append({"iri": iri, **_span(row["text"], fields)})
        except KglinkError as error:
            raise KglinkError(f"{path}, line {line}: {error}") from None
    for place, row in texts.values():
        yield place, row | {"links": [*{repr(link): link for link in row["links"]}.values()]}


def _columns(path: Path, header: list[str]) -> dict[str, str]:
    found = {name: find_column(header, *names) for name, names in _COLUMNS.items()}
    found["text"] = found["text"] or found["mention"]  # a column of cells, under any header
    if not (found["text"] and found["iri"]):
        raise KglinkError(
            f"{path} needs the columns text and iri. Rename two of these: "
            f"{', '.join(map(repr, header)):.500}."
        )
    return {name: column for name, column in found.items() if column}


def _span(text: str, fields: dict[str, str]) -> dict[str, int]:
    """People correct a mention and leave its offsets, so those only choose among its places."""
    if not text.strip():
        raise KglinkError("this link has no text. Repeat the text in each of its rows.")
    span = {name: _offset(fields[name]) for name in ("start", "end") if fields.get(name)}
    if not (mention := fields.get("mention")):
        return span
    places = [found.start() for found in re.finditer(re.escape(mention), text)]
    if not places:
        raise KglinkError(f"the mention {mention!r:.80} is not in the text. Copy it from there.")
    if len(places) > 1 and "start" not in span:
        return {}  # the entity counts, wherever it stands
    start = min(places, key=lambda place: abs(place - span.get("start", 0)))
    return {"start": start, "end": start + len(mention)}


def _offset(cell: str) -> int:
    if number := _OFFSET.fullmatch(cell):
        return int(number[1])
    raise KglinkError(f"{cell!r:.40} is no offset. Write a whole number, such as 1250.")
