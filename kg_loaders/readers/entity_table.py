"""Turns a table with one entity a row into facts."""

import math
import re
from collections.abc import Iterator
from functools import lru_cache
from io import BufferedReader
from itertools import islice
from typing import Any

from kg_loaders.errors import KglinkError
from kg_loaders.facts import Extract, Fact, Role
from kg_loaders.profiles import Profile
from kg_loaders.profiles.literals import ANY_URI, XSD
from kg_loaders.readers.columns import SYNONYMS, Column, chosen_columns, read_header
from kg_loaders.readers.delimited import column_key
from kg_loaders.readers.ids import to_iri, written_iri
from kg_loaders.readers.options import ReadOptions
from kg_loaders.readers.table import read_rows

BLOCK_ROWS = 10_000
_TEXTS = {
    "label": Role.LABEL,
    "aliases": Role.ALIAS,
    "description": Role.DESCRIPTION,
    "abstract": Role.ABSTRACT,
}
_LINKS = {
    "type": (Role.TYPE, to_iri("rdf:type", None)),
    "superclass": (Role.SUPERCLASS, to_iri("rdfs:subClassOf", None)),
    "same_as": (Role.SAME_AS, to_iri("owl:sameAs", None)),
}
_PAGES = {"url", "website", "homepage", "image"}
_SEPARATOR = re.compile(r"[|;\n]")
_LITERAL = re.compile(  # only what reads back the same: 007 and 1e5 stay text
    r"(?P<integer>0|-?[1-9]\d*)|(?P<decimal>-?(0|[1-9]\d*)\.\d+)"
    r"|(?P<date>\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01]))",
    re.ASCII,
)
_NO_COUNT = {"na", "n/a", "#n/a", "nan", "null", "none", "-"}


class EntityTable:
    def __init__(self, file: str, profile: Profile, options: ReadOptions) -> None:
        self._file, self._profile, self._base = file, profile, options.base
        self._chosen = chosen_columns(options.columns)
        self._header = lru_cache(1024)(lambda names: read_header(names, self._chosen))
        self._without_id: dict[str, int] = {}

    def extracts(self, content: BufferedReader) -> Iterator[Extract]:
        expected = [*SYNONYMS["id"], *SYNONYMS["label"], *SYNONYMS, *self._chosen.values()]
        rows = read_rows(content, self._file, expected)
        checked = False
        while batch := list(islice(rows, BLOCK_ROWS)):
            if not checked:
                self._check(list({name: None for row in batch for name in row.cells}))
                checked = True
            extract = Extract(records=len(batch))
            for line, cells, fault in batch:
                try:
                    extract.facts += [] if fault else self._row(cells)
                except ValueError as error:
                    fault = str(error)
                if fault:
                    extract.skipped.append(f"{self._file}, line {line}: {fault}")
            yield extract

    def _check(self, names: list[str]) -> None:
        fields = {column.field for column in self._header(tuple(names))}
        self._has_ids = "id" in fields
        missing = [name for key, name in self._chosen.items() if key.split("@")[0] not in fields]
        if missing or not fields & {"id", "label"}:
            raise KglinkError(
                f"{self._file} has no column {(missing or ['label'])[0]!r}, only "
                f"{', '.join(names):.300}. Rename the column, or map the field to its name."
            )

    def _row(self, cells: dict[str, Any]) -> list[Fact]:
        columns = self._header(tuple(cells))
        first = {
            column.field: texts[0]
            for column in reversed(columns)
            if column.field in ("id", "label", "lang") and (texts := _texts(cells[column.name]))
        }
        name = first.get("id" if self._has_ids else "label")
        if not name:
            raise ValueError("it has no id" if self._has_ids else "it has no label")
        if not self._has_ids:
            self._refuse_namesakes(name, cells)
        iri, lang = to_iri(name, self._base), first.get("lang", "").lower().replace("_", "-")
        return [
            fact
            for column in columns
            if column.field not in ("id", "lang")
            for fact in self._cell(iri, column, cells[column.name], column.lang or lang)
        ]

    def _refuse_namesakes(self, label: str, cells: dict[str, Any]) -> None:
        row = hash(repr(cells))
        if self._without_id.setdefault(label, row) != row:
            raise KglinkError(
                f"{self._file} has two rows named {label!r}, and no ids to tell them apart. "
                "Add a column 'id', or map that field to a column."
            )

    def _cell(self, iri: str, column: Column, cell: Any, lang: str) -> Iterator[Fact]:
        field = column.field
        if isinstance(cell, dict) and field in _TEXTS:
            for tag, texts in cell.items():
                yield from self._cell(iri, column, texts, tag.lower())
            return
        texts = _texts(cell)
        if isinstance(cell, str) and (field == "aliases" or field in _LINKS):
            texts = _texts(_SEPARATOR.split(cell))
        for text in texts:
            if field in _TEXTS:
                yield iri, _TEXTS[field], "", text, lang
            elif field in _LINKS:
                yield from self._link(iri, field, text)
            elif field != "popularity":
                yield from self._property(iri, column.name, text)
            elif text.lower() not in _NO_COUNT:
                yield iri, Role.SITELINKS, "", _count(text), ""

    def _link(self, iri: str, field: str, text: str) -> Iterator[Fact]:
        target = to_iri(text, self._base, "type/" if field == "type" else "")
        anywhere = to_iri(text, None)
        if field == "same_as" and written_iri(anywhere) and not anywhere.startswith("urn:kglink:"):
            target = anywhere
        yield iri, *_LINKS[field], target, ""
        if field == "type" and target != to_iri(text, self._base):
            yield from _vocabulary(target, text)

    def _property(self, iri: str, column: str, text: str) -> Iterator[Fact]:
        parts = _texts(_SEPARATOR.split(text)) if ":" in text else []
        targets = [written_iri(part) for part in parts if " " not in part]
        objects: list[tuple[str, str | None]]
        if targets and len(targets) == len(parts) and all(targets):
            tag = ANY_URI if column_key(column) in _PAGES else None
            objects = [(str(target), tag) for target in targets]
        else:
            kind = _LITERAL.fullmatch(text)
            objects = [(text, f"{XSD}{kind.lastgroup}" if kind else "")]
        if predicate := written_iri(column):
            yield from self._profile.facts((iri, predicate, *term) for term in objects)
            return
        words = re.findall(r"[^\W_]+", column.lower()) or [column]
        predicate = to_iri("_".join(words), self._base, "property/")
        yield from _vocabulary(predicate, " ".join(words))
        for value, tag in objects:
            yield iri, Role.EDGE if tag is None else Role.VALUE, predicate, value, tag or ""


def _vocabulary(iri: str, label: str) -> list[Fact]:
    return [(iri, Role.VOCABULARY, "", "", ""), (iri, Role.LABEL, "", label, "")]


def _texts(cell: Any) -> list[str]:
    """The texts in a cell, which in JSON may be any value."""
    if isinstance(cell, str):
        return [text] if (text := cell.strip()) else []
    if isinstance(cell, list | dict):
        items = cell.values() if isinstance(cell, dict) else cell
        return [text for item in items for text in _texts(item)]
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return [] if cell is None else [str(cell).lower()]


def _count(text: str) -> str:
    try:
        count = float(text)
    except ValueError:
        count = math.nan
    if not 0 <= count < math.inf:
        raise ValueError(f"its popularity {text!r:.50} is no count such as 1234 or 0.5")
    return f"{count:.15g}"
