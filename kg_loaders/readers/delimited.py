"""Reads CSV, TSV and workbooks: finds the separator and the header, and outlives a stray quote."""

import csv
import re
from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator
from io import BufferedReader
from itertools import chain, islice
from typing import NamedTuple

from kg_loaders.readers.files import MAX_LINE, text_lines
from kg_loaders.readers.workbook import is_workbook, sheet_lines

_SEPARATORS = "\t;,|"
_NO_SEPARATOR = "\0"  # for a single column, whose cells may hold any of them
_HEAD_LINES = 50
_MAX_CELL_LINES = 10_000


class Record(NamedTuple):
    line: int
    cells: list[str]
    fault: str = ""


def column_key(name: str) -> str:
    """Equal for "Same As", "same_as" and "sameAs"."""
    return re.sub(r"[\W_]+", "", name).casefold()


def read_records(content: BufferedReader, file: str, expect: Collection[str]) -> Iterator[Record]:
    """As `records`, from a text file or a workbook."""
    if is_workbook(content.peek(4)):
        keys = set(map(column_key, expect))
        return records(sheet_lines(content, file, lambda row: _known(row, keys)), expect, "\t")
    return records(text_lines(content, file), expect)


def records(
    lines: Iterator[str], expect: Collection[str], separators: str = _SEPARATORS
) -> Iterator[Record]:
    """The header, which is the row that best shows the `expect`ed names, and the rows below it."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    head = list(islice(lines, _HEAD_LINES))
    keys = set(map(column_key, expect))
    headers = [header for sep in separators for header in _headers(head, sep, keys)]
    if headers:
        _, line, separator, width = max(headers, key=lambda header: header[0])
        padded = separator + " " in head[line - 1]
        separator = separator if width > 1 else _NO_SEPARATOR
        yield from _parse(chain(head[line - 1 :], lines), line, separator, padded)
    else:
        yield from _parse(chain(head, lines), 1, ",", padded=False)


def _headers(
    head: list[str], separator: str, keys: set[str]
) -> Iterator[tuple[tuple[int, ...], int, str, int]]:
    """Scores each row as a header. A title has few of the names, and fills only one cell."""
    rows = [row for row in _parse(head, 1, separator, padded=True) if not row.fault]
    widths = Counter(len(row.cells) for row in rows)
    for line, cells, _ in rows:
        known = _known(cells, keys)
        filled = sum(bool(cell.strip()) for cell in cells)
        remark = cells[0].startswith("sep=") or (cells[0].startswith("# ") and known < 2)
        alike = widths[len(cells)]
        score = (not remark, min(known, 2), filled > 1 and 2 * alike > len(rows), -line, filled)
        yield score, line, separator, len(cells)


def _known(cells: list[str], keys: set[str]) -> int:
    return len(keys.intersection(column_key(cell[:200]) for cell in cells))


def _parse(lines: Iterable[str], first: int, separator: str, padded: bool) -> Iterator[Record]:
    """Leaves out blank rows. A row with a bad quote gives back the lines that it swallowed."""
    source = iter(lines)
    again: deque[str] = deque()
    taken: list[str] = []

    def feed() -> Iterator[str]:
        while len(taken) < _MAX_CELL_LINES and (
            line := again.popleft() if again else next(source, "")
        ):
            taken.append(line)
            yield line

    while True:
        try:
            for cells in csv.reader(
                feed(), delimiter=separator, skipinitialspace=padded, strict=True
            ):
                if any(map(str.strip, cells)):
                    yield Record(first, cells)
                first += len(taken)
                taken.clear()
            return
        except csv.Error as error:
            if len(taken) == 1 and "end of data" not in str(error):  # as in: "Weird Al" Yankovic
                yield Record(first, taken[0].rstrip("\r\n").split(separator))
            else:
                yield Record(first, [], "a quote is not closed")
            again.extendleft(reversed(taken[1:]))
            first += 1
            taken.clear()
