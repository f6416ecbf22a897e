"""Reads a popularity file: an id or IRI, then a count."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from kg_loaders.errors import KglinkError
from kg_loaders.readers.cells import check_points, count
from kg_loaders.readers.columns import SYNONYMS
from kg_loaders.readers.delimited import read_records
from kg_loaders.readers.files import unpacked
from kg_loaders.readers.ids import to_iri
from kg_loaders.readers.table import find_column

_HEAD_ROWS = 10_000
_IDS = SYNONYMS["id"]
_COUNTS = (*SYNONYMS["popularity"], "score", "count")


def popularity(path: str | Path, base: str | None = None) -> Iterator[tuple[str, float]]:
    """Streams IRIs and their counts. Ids are read as in a table of entities, with this `base`."""
    with unpacked(Path(path)) as (content, _):
        rows = read_records(content, str(path), _IDS + _COUNTS)
        first = next(rows, None)
        if first is None or len(first.cells) < 2:
            raise KglinkError(f"{path} has no two columns. Give an id or IRI, then a count.")
        ids, counts = _place(first.cells, _IDS, 0), _place(first.cells, _COUNTS, 1)
        headless = first.cells[counts].strip()[:1].isdigit()
        width = len(first.cells)
        head = [first] * headless + [*islice(rows, _HEAD_ROWS)]
        check_points(str(path), {row.line: "".join(row.cells[counts:][:1]) for row in head})
        for line, cells, fault in chain(head, rows):
            try:
                if len(cells) <= max(ids, counts) or any(cells[width:]) or not cells[ids]:
                    raise ValueError(fault or "it is not an id and a count")
                yield to_iri(cells[ids].strip(), base), count(cells[counts])
            except ValueError as error:
                raise KglinkError(f"{path}, line {line}: {error}. Mend that line.") from None


def _place(header: list[str], names: tuple[str, ...], usual: int) -> int:
    column = find_column(header, *names)
    return header.index(column) if column else usual
