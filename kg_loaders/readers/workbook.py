"""Reads an Excel workbook as the lines of a tab-separated table."""

import io
import warnings
from collections.abc import Callable, Iterator
from datetime import datetime, time
from itertools import chain, islice
from typing import Any

from kg_loaders.errors import KglinkError

RowTest = Callable[[list[str]], object]

_ZIP, _OLD_OR_LOCKED = b"PK\3\4", b"\xd0\xcf\x11\xe0"
_HEAD_ROWS = 50


def is_workbook(head: bytes) -> bool:
    return head.startswith((_ZIP, _OLD_OR_LOCKED))


def sheet_lines(content: io.BufferedReader, file: str, is_header: RowTest) -> Iterator[str]:
    """One line for each row of the sheet that has a header, with every cell in quotes."""
    try:
        rows = _rows(_only_sheet(content, file, is_header))
        head = [*islice(rows, _HEAD_ROWS)]
        width = max(map(len, head), default=0)
        for row in chain(head, rows):
            cells = row + [""] * (width - len(row))
            yield "\t".join('"' + cell.replace('"', '""') + '"' for cell in cells) + "\n"
    except (KglinkError, MemoryError):
        raise
    except Exception as error:  # openpyxl passes on whatever the ZIP and XML libraries raise
        raise KglinkError(
            f"{file} is no workbook that kglink reads ({error}). Save a spreadsheet as .xlsx "
            "without a password, or as CSV; unpack an archive."
        ) from None


def _only_sheet(content: io.BufferedReader, file: str, is_header: RowTest) -> Any:
    import openpyxl

    seekable = content if content.seekable() else io.BytesIO(content.read())
    with warnings.catch_warnings(action="ignore"):  # about styles and other parts that go unread
        book = openpyxl.load_workbook(seekable, read_only=True, data_only=True, keep_links=False)
    shown = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    filled = [sheet for sheet in shown if any(map(any, _rows(sheet)))]
    tables = [s for s in filled if any(map(is_header, islice(_rows(s), _HEAD_ROWS)))] or filled
    if len(tables) > 1:
        raise KglinkError(
            f"{file} has several sheets: {', '.join(sheet.title for sheet in tables)}. "
            "Hide all but one, or save each as a file of its own."
        )
    return (tables or shown)[0]


def _rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some programs write them wrong, which would cut the table short
    return ([*map(_text, row)] for row in sheet.iter_rows())


def _text(cell: Any) -> str:
    match cell.value:
        case None:
            return ""
        case bool(truth):
            return str(truth).upper()
        case int(number) if set(cell.number_format) == {"0"}:  # 007, or a postal code
            return str(number).zfill(len(cell.number_format))
        case float(number):
            return f"{number:.15g}" if number % 1 else str(int(number))
        case datetime() as moment:
            return (moment if moment.time() != time() else moment.date()).isoformat()
    return str(cell.value)
