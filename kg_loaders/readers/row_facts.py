"""Says what the cells in one row of a table of entities mean."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from kg_loaders.facts import Fact, Role
from kg_loaders.prefixes import expand
from kg_loaders.profiles import Profile
from kg_loaders.profiles.literals import ANY_URI
from kg_loaders.readers.cells import count, datatype, items, texts
from kg_loaders.readers.columns import Column, Header
from kg_loaders.readers.delimited import column_key
from kg_loaders.readers.ids import own_iri, to_iri, written_iri

_TEXTS = {
    "label": Role.LABEL,
    "aliases": Role.ALIAS,
    "description": Role.DESCRIPTION,
    "abstract": Role.ABSTRACT,
}
_TYPE, _SUPERCLASS, _SAME_AS = map(expand, ("rdf:type", "rdfs:subClassOf", "owl:sameAs"))
_PAGES = {"url", "website", "homepage", "image"}
_NO_COUNT = {"na", "n/a", "#n/a", "nan", "null", "none", "-"}
_ROUNDED = re.compile(r"\d[.,]\d+E\+\d\d")
_predicate = lru_cache(4096)(written_iri)


class RowReader:
    """`key` is the field that tells rows apart: "id", or else "label"."""

    def __init__(self, key: str, profile: Profile, base: str | None) -> None:
        self._key, self._profile, self._base = key, profile, base

    def facts(self, header: Header, cells: dict[str, Any]) -> Iterator[Fact]:
        if not (name := header.first(self._key, cells)):
            raise ValueError(f"it has no {self._key}")
        if self._key == "id" and _ROUNDED.fullmatch(name):
            raise ValueError(f"a spreadsheet has rounded its id to {name}; save it as text")
        iri, lang = to_iri(name, self._base), header.first("lang", cells).lower().replace("_", "-")
        for column in header.columns:
            if (cell := cells[column.name]) != "":
                yield from self._cell(iri, column, cell, column.lang or lang)
        popularity = header.first("popularity", cells)  # last, so that a bad count costs no more
        if popularity and popularity.lower() not in _NO_COUNT:
            yield iri, Role.SITELINKS, "", f"{count(popularity):.15g}", ""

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
        targets = [" " not in item and written_iri(item) for item in items(text) if ":" in text]
        objects: list[tuple[str, str | None]] = [(text, datatype(text))]
        if targets and all(targets):
            tag = ANY_URI if column_key(column) in _PAGES else None
            objects = [(str(target), tag) for target in targets]
        if predicate := _predicate(column):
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
