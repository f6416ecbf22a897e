"""The texts to link, streamed from lines of text, JSONL, CSV, TSV or a workbook."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import lru_cache
from io import BufferedReader, BytesIO
from pathlib import Path
from typing import Any, NamedTuple, cast

from kg_loaders.errors import KglinkError
from kg_loaders.readers.files import decoded, suffix, text_lines, unpacked
from kg_loaders.readers.table import Row, find_column, read_rows
from kg_loaders.readers.workbook import is_workbook
from kglink.records import to_document

_TABLES = (".csv", ".tsv", ".tab", ".jsonl", ".ndjson", ".json")
_JSON = re.compile(r'\s*(\[\s*)?\{\s*"')


class Item(NamedTuple):
    record: dict[str, Any]  # for `Linker.link_many`
    cells: dict[str, Any]  # the row as the user wrote it


@dataclass(frozen=True)
class Layout:
    """What to take from each row."""

    column: str | None = None
    context: Sequence[str] = ()
    whole: bool = False  # whether each text is one name

    def item(self, cells: dict[str, Any], number: int | None = None) -> Item:
        """A row without an id gets its `number`."""
        fields = _fields(tuple(cells), self.column or "text")
        record = {"id": number} | {name: cells[column] for name, column in fields.items()}
        if type(text := record["text"]) in (int, float, type(None)):  # as spreadsheets export 1984
            record["text"] = "" if text is None else str(text)
        if isinstance(record.get("mentions"), str):
            del record["mentions"]  # a spreadsheet's column of that name holds no spans
        if self.context:
            record["context"] = {name: cells[_column(cells, name)] for name in self.context}
        text = to_document(record).text  # checked here, where the line is known
        if self.whole:
            start, end = len(text) - len(text.lstrip()), len(text.rstrip())
            record["mentions"] = [(start, end)] if end else []
        return Item(record, cells)


def read_items(source: str, layout: Layout) -> Iterator[Item]:
    """Reads a file, or standard input for "-"."""
    name = "stdin" if source == "-" else source
    for number, (line, cells, fault) in enumerate(_rows(source, name, layout), 1):
        try:
            if fault:
                raise KglinkError(f"{fault}. Mend that line.")
            yield layout.item(cells, number)
        except KglinkError as error:
            raise KglinkError(f"{name}, line {line}: {error}") from None


def _rows(source: str, name: str, layout: Layout) -> Iterator[Row]:
    path = Path(source).expanduser()
    with nullcontext((sys.stdin.buffer, None)) if source == "-" else unpacked(path) as (raw, _):
        content = cast(BufferedReader, raw if hasattr(raw, "peek") else BufferedReader(raw))
        head = content.peek(256)
        start = decoded(BufferedReader(BytesIO(head)), "replace").read(256)
        is_table = suffix(path) in _TABLES or is_workbook(head) or _JSON.match(start)
        if not (is_table or layout.column or layout.context):
            for number, line in enumerate(text_lines(content, name), 1):
                yield Row(number, {"text": line.rstrip("\r\n")})
            return
        rows = read_rows(content, name, (layout.column or "text", "id", "lang", *layout.context))
        if first := next(rows, None):
            yield first
            yield from rows
        elif re.search(r"\w", start):
            raise KglinkError(
                f"{name} has no rows. A table needs a header above its texts, "
                'and JSON needs objects such as {"text": "Oslo"}.'
            )


@lru_cache(16)
def _fields(columns: tuple[str, ...], text: str) -> dict[str, str]:
    """The column of each field of a record. The one that is linked is not its own context."""
    text = _column(columns, text)
    others = [column for column in columns if column != text]
    found = {name: find_column(others, name) for name in ("id", "lang", "mentions", "context")}
    return {"text": text} | {name: column for name, column in found.items() if column}


def _column(columns: Iterable[str], name: str) -> str:
    if column := name if name in columns else find_column(columns, name):
        return column
    raise KglinkError(
        f"there is no column {name!r}. Name one of these with --column or --context, "
        f"or add a header: {', '.join(map(repr, columns)):.500}."
    )
