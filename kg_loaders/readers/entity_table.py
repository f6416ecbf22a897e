"""Turns a table with one entity a row into facts."""

import marshal
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache, partial
from io import BufferedReader
from itertools import chain, islice
from typing import NamedTuple

from kg_loaders.errors import KglinkError
from kg_loaders.facts import Extract
from kg_loaders.profiles import Profile
from kg_loaders.readers.cells import check_points
from kg_loaders.readers.columns import SYNONYMS, Header, chosen_columns
from kg_loaders.readers.ids import own_iri
from kg_loaders.readers.options import ReadOptions
from kg_loaders.readers.row_facts import RowReader
from kg_loaders.readers.table import find_column, read_rows

BLOCK_ROWS = 10_000


class Rows(NamedTuple):
    file: str
    key: str  # the field that tells rows apart
    data: bytes  # packed, as pickling each row would take longer than reading it


def split_table(content: BufferedReader, file: str, options: ReadOptions) -> Iterator[Rows]:
    chosen = chosen_columns(options.columns)
    expected = [*SYNONYMS["id"], *SYNONYMS["label"], *SYNONYMS, *chosen.values()]
    rows, header, key = read_rows(content, file, expected, _implied), _headers(chosen), ""
    by_label: dict[str, int] = {}
    while batch := [(line, cells, fault) for line, cells, fault in islice(rows, BLOCK_ROWS)]:
        if not key and (names := tuple({name: None for _, cells, _ in batch for name in cells})):
            key = _choose_key(file, names, chosen)
            if column := Header(names, chosen).column("popularity"):
                counts = {line: cells.get(column) for line, cells, _ in batch}
                check_points(file, {at: c for at, c in counts.items() if isinstance(c, str)})
        for _, cells, fault in batch if key == "label" else ():
            label, row = header(tuple(cells)).first(key, cells), hash(repr(cells))
            if label and not fault and by_label.setdefault(label, row) != row:
                raise KglinkError(
                    f"{file} has two rows named {label!r}, and no ids to tell them apart. "
                    "Add a column 'id', or map that field to a column."
                )
        yield Rows(file, key or "id", marshal.dumps(batch, 2))


def read_table(block: Rows, profile: Profile, options: ReadOptions) -> Extract:
    rows, header = marshal.loads(block.data), _headers(chosen_columns(options.columns))
    reader, extract = RowReader(block.key, profile, options.base), Extract(records=len(rows))
    for line, cells, fault in rows:
        try:
            extract.facts += () if fault else reader.facts(header(tuple(cells)), cells)
        except (ValueError, RecursionError) as error:
            fault = str(error)
        if fault:
            extract.skipped.append(f"{block.file}, line {line}: {fault}")
    extract.facts = list(dict.fromkeys(extract.facts))
    return extract


def _implied(cells: list[str]) -> list[str] | None:
    """An IRI and a name, in either order, are no header."""
    is_iri = [bool(own_iri(cell.strip(), None)) for cell in cells]
    if sorted(is_iri) != [False, True] or find_column(cells, *chain(*SYNONYMS.values())):
        return None
    return ["id" if own else "label" for own in is_iri]


def _headers(chosen: Mapping[str, str]) -> Callable[[tuple[str, ...]], Header]:
    """In JSON, each row has a header of its own."""
    return lru_cache(1024)(partial(Header, chosen=chosen))


def _choose_key(file: str, names: tuple[str, ...], chosen: Mapping[str, str]) -> str:
    header = Header(names, chosen)
    missing = [name for name in chosen.values() if not find_column(names, name)]
    if missing or not (header.column("id") or header.column("label")):
        raise KglinkError(
            f"{file} has no column {(missing or ['label'])[0]!r}, only "
            f"{', '.join(names):.300}. Rename the column, or map the field to its name."
        )
    return "id" if header.column("id") else "label"
