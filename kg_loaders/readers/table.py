"""Reads rows from CSV, TSV, Excel or JSONL, as people and spreadsheets save them."""

import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from io import BufferedReader
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from kg_loaders.errors import KglinkError
from kg_loaders.readers.delimited import Record, column_key, read_records, records
from kg_loaders.readers.documents import MAX_DOCUMENT_BYTES, parse_json
from kg_loaders.readers.files import cut_short, text_lines, unpacked
from kg_loaders.readers.workbook import is_workbook

_JSON = json.JSONDecoder(parse_constant=lambda _: None)  # NaN, as pandas writes an empty cell
_SURROGATE = re.compile("[\ud800-\udfff]")
_REMARKS, _MOST_REMARKS = ("//", "# ", "```"), 50
_JSON_LINE = re.compile(r"\s*\{\s*[\"}]")
_JSON_LIST = re.compile(r"\s*\[\s*(\{|\]|$)")

Implied = Callable[[list[str]], list[str] | None]
"""Gives the header of a table whose first row shows that it has none."""


class Row(NamedTuple):
    line: int  # in a JSON list, the place in the list
    cells: dict[str, Any]
    fault: str = ""


def rows(path: str | Path, expect: Collection[str] = ()) -> Iterator[tuple[int, dict[str, Any]]]:
    """Streams each row's line number and its cells by column.

    The `expect`ed column names tell the header from a title above it. CSV cells are always text.
    """
    with unpacked(Path(path)) as (content, _):
        for line, cells, fault in read_rows(content, str(path), expect):
            if fault:
                raise KglinkError(f"{path}, line {line}: {fault}. Mend that line.")
            yield line, cells


def find_column(columns: Iterable[str], *names: str) -> str | None:
    """The column with the first of the names that any has, whatever its case and spacing."""
    by_key = {column_key(column): column for column in reversed(list(columns))}
    return next((by_key[key] for key in map(column_key, names) if key in by_key), None)


def read_rows(
    content: BufferedReader, file: str, expect: Collection[str], implied: Implied = lambda _: None
) -> Iterator[Row]:
    """Every row, good or bad."""
    if is_workbook(content.peek(4)):
        return _delimited(read_records(content, file, expect), implied)
    rest = text_lines(content, file)
    head = []
    for line in rest:
        head.append(line)
        if line.strip() and not (line.startswith(_REMARKS) and len(head) < _MOST_REMARKS):
            break
    lines = chain(head, rest)
    if head and _JSON_LINE.match(head[-1]):
        return _json_lines(lines, file)
    if head and _JSON_LIST.match(head[-1]):
        return _json_list(lines, file)
    return _delimited(records(lines, expect), implied)


def _delimited(found: Iterator[Record], implied: Implied) -> Iterator[Row]:
    header = next(found, None)
    if header is None:
        return
    if cells := implied(header.cells):
        found, header = chain([header], found), Record(0, cells)
    names = _names(header.cells)
    width = max((i for i, cell in enumerate(header.cells, 1) if cell.strip()), default=0)
    for line, cells, fault in found:
        if len(cells) > width:
            while len(cells) > width and not cells[-1].strip():
                cells.pop()
            if len(cells) > len(names):
                fault = (
                    f"{len(cells)} cells under {len(names)} columns; quote cells with separators"
                )
        cells += [""] * (width - len(cells))
        yield Row(line, dict(zip(names, cells, strict=False)), fault)


def _names(header: list[str]) -> list[str]:
    """Gives each column a name of its own."""
    seen: Counter[str] = Counter()
    names = []
    for place, cell in enumerate(header, 1):
        name = cell.strip() or f"column {place}"
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def _json_lines(lines: Iterator[str], file: str) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            value = _JSON.decode(line)
            if "\\ud" in line.lower():  # half a surrogate pair, as in a cut-off tweet, is no text
                value = json.loads(_SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)))
        except (ValueError, RecursionError) as error:
            if not line.endswith(("\n", "\r", "}")):
                raise cut_short(file, number) from None
            yield Row(number, {}, f"not JSON ({getattr(error, 'msg', error)})")
        else:
            yield _json_row(number, value)


def _json_list(lines: Iterator[str], file: str) -> Iterator[Row]:
    data = bytearray()
    for line in lines:
        data += line.encode()
        if len(data) > MAX_DOCUMENT_BYTES:
            break
    yield from (_json_row(*item) for item in enumerate(parse_json(data, file), 1))


def _json_row(number: int, value: object) -> Row:
    return Row(number, value) if isinstance(value, dict) else Row(number, {}, "not a JSON object")
