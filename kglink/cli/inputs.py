"""The texts to link, streamed from lines of text, JSONL, CSV or TSV."""

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from io import BufferedReader, BytesIO
from pathlib import Path
from typing import Any, NamedTuple, cast

from kg_loaders.errors import KglinkError
from kg_loaders.readers.files import decoded, suffix, text_lines, unpacked
from kg_loaders.readers.table import Row, find_column, read_rows
from kglink.records import to_document

_TABLES = (".csv", ".tsv", ".tab", ".jsonl", ".ndjson", ".json")
_JSON_LINE = re.compile(r'\s*\{\s*"')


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
        text = cells[_column(cells, self.column or "text")]
        record = {"id": number, "text": "" if text is None else text}
        for name in ("id", "lang", "mentions", "context"):
            if column := find_column(cells, name):
                record[name] = cells[column]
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
    stdin = source == "-"
    with nullcontext((sys.stdin.buffer, None)) if stdin else unpacked(path) as (raw, _):
        content = cast(BufferedReader, raw if hasattr(raw, "peek") else BufferedReader(raw))
        if layout.column or suffix(path) in _TABLES or _starts_as_json(content):
            expect = (layout.column or "text", "id", "lang", *layout.context)
            yield from read_rows(content, name, expect)
        else:
            for number, line in enumerate(text_lines(content, name), 1):
                yield Row(number, {"text": line.rstrip("\r\n")})


def _starts_as_json(content: BufferedReader) -> bool:
    start: BufferedReader = BufferedReader(BytesIO(content.peek(256)))
    return bool(_JSON_LINE.match(decoded(start, "replace").read(256)))


def _column(cells: dict[str, Any], name: str) -> str:
    if column := name if name in cells else find_column(cells, name):
        return column
    raise KglinkError(
        f"there is no column {name!r}. Name one of these with --column or --context: "
        f"{', '.join(map(repr, cells))}."
    )
