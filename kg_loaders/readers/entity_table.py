"""Turns a table with one entity a row into facts."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from io import BufferedReader
from itertools import islice
from typing import Any

from kg_loaders.errors import KglinkError
from kg_loaders.facts import Extract, Fact, Role
from kg_loaders.prefixes import expand
from kg_loaders.profiles import Profile
from kg_loaders.profiles.literals import ANY_URI
from kg_loaders.readers.cells import count, datatype, items, texts
from kg_loaders.readers.columns import SYNONYMS, Column, chosen_columns, read_header
from kg_loaders.readers.delimited import column_key
from kg_loaders.readers.ids import own_iri, to_iri, written_iri
from kg_loaders.readers.options import ReadOptions
from kg_loaders.readers.table import find_column, read_rows

BLOCK_ROWS = 10_000
_TEXTS = {
    "label": Role.LABEL,
    "aliases": Role.ALIAS,
    "description": Role.DESCRIPTION,
    "abstract": Role.ABSTRACT,
}
_TYPE, _SUPERCLASS, _SAME_AS = map(expand, ("rdf:type", "rdfs:subClassOf", "owl:sameAs"))
_PAGES = {"url", "website", "homepage", "image"}
_NO_COUNT = {"na", "n/a", "#n/a", "nan", "null", "none", "-"}


class EntityTable:
    def __init__(self, file: str, profile: Profile, options: ReadOptions) -> None:
        self._file, self._profile, self._base = file, profile, options.base
        self._chosen = chosen_columns(options.columns)
        self._header = lru_cache(1024)(lambda names: read_header(names, self._chosen))
        self._key = ""  # the field that tells rows apart: "id", or else "label"
        self._rows_by_label: dict[str, int] = {}

    def extracts(self, content: BufferedReader) -> Iterator[Extract]:
        expected = [*SYNONYMS["id"], *SYNONYMS["label"], *SYNONYMS, *self._chosen.values()]
        rows = read_rows(content, self._file, expected)
        while batch := list(islice(rows, BLOCK_ROWS)):
            names = tuple({name: None for row in batch for name in row.cells})
            if names and not self._key:
                self._key = self._choose_key(names)
            extract = Extract(records=len(batch))
            for line, cells, fault in batch:
                try:
                    for fact in () if fault else self._row(cells):
                        extract.facts.append(fact)
                except (ValueError, RecursionError) as error:
                    fault = str(error)
                if fault:
                    extract.skipped.append(f"{self._file}, line {line}: {fault}")
            extract.facts = list(dict.fromkeys(extract.facts))
            yield extract

    def _choose_key(self, names: tuple[str, ...]) -> str:
        fields = {column.field for column in self._header(names)}
        missing = [name for name in self._chosen.values() if not find_column(names, name)]
        if missing or not fields & {"id", "label"}:
            raise KglinkError(
                f"{self._file} has no column {(missing or ['label'])[0]!r}, only "
                f"{', '.join(names):.300}. Rename the column, or map the field to its name."
            )
        return "id" if "id" in fields else "label"

    def _row(self, cells: dict[str, Any]) -> Iterator[Fact]:
        columns = self._header(tuple(cells))

        def first(field: str) -> str:
            found = (text for c in columns if c.field == field for text in texts(cells[c.name]))
            return next(found, "")

        if not (name := first(self._key)):
            raise ValueError(f"it has no {self._key}")
        if self._key == "label":
            self._refuse_namesakes(name, cells)
        iri, lang = to_iri(name, self._base), first("lang").lower().replace("_", "-")
        for column in columns:
            yield from self._cell(iri, column, cells[column.name], column.lang or lang)
        popularity = first("popularity")  # last, so that a bad count costs the row nothing else
        if popularity and popularity.lower() not in _NO_COUNT:
            yield iri, Role.SITELINKS, "", f"{count(popularity):.15g}", ""

    def _refuse_namesakes(self, label: str, cells: dict[str, Any]) -> None:
        row = hash(repr(cells))
        if self._rows_by_label.setdefault(label, row) != row:
            raise KglinkError(
                f"{self._file} has two rows named {label!r}, and no ids to tell them apart. "
                "Add a column 'id', or map that field to a column."
            )

    def _cell(self, iri: str, column: Column, cell: Any, lang: str) -> Iterator[Fact]:
        match column.field:
            case field if field in _TEXTS:
                by_language = cell if isinstance(cell, dict) else {lang: cell}
                read = items if field == "aliases" else texts
                for tag, value in by_language.items():
                    yield from ((iri, _TEXTS[field], "", text, tag.lower()) for text in read(value))
            case "type":
                for text in items(cell):
                    if not (target := own_iri(text, self._base)):
                        target, about = _term("type/", text, self._base)
                        yield from about
                    yield iri, Role.TYPE, _TYPE, target, ""
            case "superclass":
                for text in items(cell):
                    yield iri, Role.SUPERCLASS, _SUPERCLASS, to_iri(text, self._base), ""
            case "same_as":
                for text in items(cell):
                    target = own_iri(text, None) or to_iri(text, self._base)
                    yield iri, Role.SAME_AS, _SAME_AS, target, ""
            case "":
                for text in texts(cell):
                    yield from self._property(iri, column.name, text)

    def _property(self, iri: str, column: str, text: str) -> Iterator[Fact]:
        targets = [" " not in item and written_iri(item) for item in items(text)]
        objects: list[tuple[str, str | None]] = [(text, datatype(text))]
        if targets and all(targets):
            tag = ANY_URI if column_key(column) in _PAGES else None
            objects = [(str(target), tag) for target in targets]
        if predicate := written_iri(column):
            yield from self._profile.facts((iri, predicate, *term) for term in objects)
            return
        predicate, about = _term("property/", column.replace("_", " ").lower(), self._base)
        yield from about
        for value, tag in objects:
            yield iri, Role.EDGE if tag is None else Role.VALUE, predicate, value, tag or ""


@lru_cache(4096)
def _term(folder: str, label: str, base: str | None) -> tuple[str, tuple[Fact, Fact]]:
    """The IRI of a class or predicate that the table only names, and the facts about it."""
    name = re.sub(r"[\s:]+", "_", unicodedata.normalize("NFKC", label).lower().strip())
    iri = to_iri(folder + name, base)
    return iri, ((iri, Role.VOCABULARY, "", "", ""), (iri, Role.LABEL, "", label, ""))
