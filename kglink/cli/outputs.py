"""The formats that `kglink link` writes. Each streams its rows."""

import csv
import json
import re
import tempfile
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TextIO

from kglink.cli.files import TEXT
from kglink.results import ENTITY_COLUMNS, LINK_COLUMNS, Link, Result

_FORMULA = re.compile(r"(?![+-]\d[\d.,]*(?:[eE][+-]?\d+)?\Z)(?:\s*[=+\-@＝＋－＠]|[\t\r])")
# A spreadsheet that splits at ";" heeds no quotes in a file with commas, so cells start here too.
_INNER_FORMULA = re.compile(r"(?<=[;\t\r\n])(?==)")
_INNER_CALL = re.compile(r"(?<=[;\t\r\n])(?=[=+\-@])")  # without "(" or "|", a list's dash
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


class Linked(NamedTuple):
    cells: dict[str, Any]  # the user's row
    result: Result
    explanations: Sequence[str] = ()  # one for each link, if they were asked for
    by_entity: bool = False  # whether to write its entities, and not its links

    @property
    def rows(self) -> list[dict[str, Any]]:
        if self.by_entity:
            return [entity.to_row() for entity in self.result.entities]
        rows = [link.to_row() for link in self.result]
        for row, explanation in zip(rows, self.explanations, strict=False):
            row["explanation"] = explanation
        return rows

    @property
    def records(self) -> list[dict[str, Any]]:
        if self.by_entity:
            return [{"id": self.result.id} | row for row in self.rows]
        record = self.result.to_dict()
        for link, explanation in zip(record["links"], self.explanations, strict=False):
            link["explanation"] = explanation
        return [record]


def write_table(rows: Iterable[Linked], stream: TextIO) -> None:
    for number, (own, result, explanations, by_entity) in enumerate(rows):
        header, cells = ["mention", "entity", "score"], [_table_row(link) for link in result]
        if by_entity:
            header = ["first mention", "entity", "salience"]
            cells = [_table_row(replace(e.links[0], score=e.salience)) for e in result.entities]
        lines = _aligned([[*header, "iri", "description"], *cells])
        reasons = [printable(line) for text in explanations for line in ["", *text.split("\n")]]
        heading = "\n" * bool(number) + printable(
            result.text if "file" not in own or "text" in own else own["file"]
        )
        print(heading, *([*lines, *reasons] if cells else ["no links"]), sep="\n  ", file=stream)


def write_jsonl(rows: Iterable[Linked], stream: TextIO) -> None:
    for record in (record for row in rows for record in row.records):
        line = json.dumps(record, ensure_ascii=False)
        for separator in "\x85\u2028\u2029":  # some readers end a line at these
            line = line.replace(separator, f"\\u{ord(separator):04x}")
        stream.write(line + "\n")


def write_csv(rows: Iterable[Linked], stream: TextIO, delimiter: str = ",") -> None:
    """The user's columns, then a link's: one row for each link, or one for a text with none."""
    theirs: dict[str, None] = {}
    ours = dict.fromkeys(LINK_COLUMNS)
    # Any line of JSONL may bring a new column, so the rows wait on disk for the header.
    with tempfile.TemporaryFile("w+", **TEXT) as waiting:
        for row in rows:
            theirs |= dict.fromkeys(row.cells)
            ours = dict.fromkeys(ENTITY_COLUMNS) if row.by_entity else ours
            for link in row.rows or [{}]:
                ours |= dict.fromkeys(link)
                waiting.write(json.dumps([row.cells, link]) + "\n")
        waiting.seek(0)
        prefix, taken = "", {name.casefold() for name in theirs}
        while any(prefix + name in taken for name in ours):
            prefix += "link_"
        writer = csv.writer(stream, delimiter=delimiter)
        writer.writerow(map(_inert, [*theirs, *(prefix + name for name in ours)]))
        for cells, link in map(json.loads, waiting):
            writer.writerow(map(_inert, [*map(cells.get, theirs), *map(link.get, ours)]))


def write_tsv(rows: Iterable[Linked], stream: TextIO) -> None:
    write_csv(rows, stream, "\t")


def write_nif(rows: Iterable[Linked], stream: TextIO) -> None:
    """Turtle documents, which make one when they follow each other."""
    from kglink.exports import to_turtle

    stream.writelines(to_turtle(row.result) for row in rows)


WRITERS: dict[str, Callable[[Iterable[Linked], TextIO], None]] = {
    "table": write_table,
    "jsonl": write_jsonl,
    "csv": write_csv,
    "tsv": write_tsv,
    "nif": write_nif,
}


def printable(text: str) -> str:
    """On one line, and unable to steer a terminal."""
    return _CONTROL.sub(" ", text)


def _inert(value: Any) -> str:
    """A cell that no spreadsheet runs as a formula. Signed numbers stay numbers."""
    if value is None:
        return ""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    text = (_INNER_CALL if "(" in text or "|" in text else _INNER_FORMULA).sub("'", text)
    return "'" + text if _FORMULA.match(text) else text


def _table_row(link: Link) -> list[str]:
    about = link.description if len(link.description) <= 50 else link.description[:49] + "…"
    cells = link.mention, link.label or "-", f"{link.score:.2f}", link.iri or "-", about
    return [printable(cell) for cell in cells]


def _aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell + " " * (n - _width(cell)) for cell, n in zip(row, widths, strict=True)
        ).rstrip()
        for row in rows
    ]


def _width(text: str) -> int:
    """In a terminal's columns."""
    spacing = (c for c in text if unicodedata.category(c) not in ("Mn", "Me", "Cf"))
    return sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in spacing)
