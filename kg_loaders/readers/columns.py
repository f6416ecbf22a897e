"""Says what each column of a table of entities holds."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from kg_loaders.errors import KglinkError
from kg_loaders.names import LANGUAGES
from kg_loaders.readers.cells import texts
from kg_loaders.readers.delimited import column_key
from kg_loaders.readers.table import find_column

SYNONYMS = {
    "id": ("iri", "uri", "id", "qid", "entity", "identifier"),
    "label": ("label", "labels", "preflabel", "preferred label", "name", "title"),
    "aliases": (
        *("aliases", "alias", "altlabel", "altlabels", "synonyms", "synonym", "aka"),
        *("also known as", "alternative names", "alternate name", "other names"),
    ),
    "description": ("description", "descriptions", "definition"),
    "abstract": ("abstract", "abstracts", "summary"),
    "type": ("type", "types", "class", "category", "instance of"),
    "superclass": ("superclass", "subclass of", "broader"),
    "same_as": ("same as", "wikidata", "wikidata id", "dbpedia"),
    "popularity": ("popularity", "sitelinks", "qrank", "pageviews", "views"),
    "lang": ("lang", "language tag"),
}
_FIELDS = {column_key(name): field for field, names in SYNONYMS.items() for name in names}
_MANY = ("aliases", "type", "superclass", "same_as")
_TEXTS = ("label", "aliases", "description", "abstract")
_TAGS = "|".join(sorted({*LANGUAGES, "mul"} - {"id"}))  # "name_id" is no Indonesian
_TAGGED = re.compile(rf"(.+?)(?:@([\w-]+)|[ _:.(\[-]+((?:{_TAGS})(?:[-_][a-z]{{2,4}})?)[)\]]?)")
_ID_LIKE = re.compile(r"(.*[ _-])?(?i:id|sku|code|key)|.*[a-z]I[Dd]")


class Column(NamedTuple):
    name: str
    field: str  # a key of `SYNONYMS`, or "" for a column of values or edges
    lang: str = ""


class Header:
    def __init__(self, names: Sequence[str], chosen: Mapping[str, str]) -> None:
        self.columns = _columns(names, chosen)
        self._names = {
            field: [column.name for column in self.columns if column.field == field]
            for field in SYNONYMS
        }

    def column(self, field: str) -> str | None:
        return next(iter(self._names[field]), None)

    def first(self, field: str, cells: Mapping[str, Any]) -> str:
        """The first text that a row has for a field, or ""."""
        for name in self._names[field]:
            for text in texts(cells[name]):
                return text
        return ""


def chosen_columns(mapping: Mapping[str, str]) -> dict[str, str]:
    """The user's mapping, with the fields under their usual names."""
    chosen = {}
    for field, column in mapping.items():
        name, at, lang = field.partition("@")
        if column_key(name) not in _FIELDS:
            raise KglinkError(
                f"There is no field {field!r} to map to the column {column!r}. "
                f"Choose from {', '.join(SYNONYMS)}."
            )
        chosen[_FIELDS[column_key(name)] + at + lang.lower()] = column
    return chosen


def _columns(names: Sequence[str], chosen: Mapping[str, str]) -> list[Column]:
    """The user's choices, then columns with a usual name, then the others."""
    columns = []
    chosen = {**_of_a_query(names), **chosen} if "id" not in chosen else chosen
    for field, wanted in chosen.items():
        if name := find_column(names, wanted):
            columns.append(Column(name, *field.partition("@")[::2]))
    taken = {column.name for column in columns}
    free = [name for name in names if name not in taken]
    for field, synonyms in SYNONYMS.items():
        if field not in (*chosen, *_MANY) and (name := find_column(free, *synonyms)):
            columns.append(Column(name, field))
            free.remove(name)
    for field, pattern in (("id", _ID_LIKE), ("label", re.compile(r"(?i).+[ _-]name"))):
        known = {column.field for column in (*columns, *map(_other, free))} | set(chosen)
        alike = [name for name in (names[:1] if field == "id" else free) if pattern.fullmatch(name)]
        if field not in known and len(alike) == 1 and alike[0] in free:
            columns.append(Column(alike[0], field))
            free.remove(alike[0])
    return columns + [_other(name) for name in free if name != "@context"]


def _of_a_query(names: Sequence[str]) -> dict[str, str]:
    """The result of a query with Wikidata's label service: item, itemLabel, itemDescription."""
    item = next((name for name in names if f"{name}Label" in names), None)
    if not item or find_column([name for name in names if name != item], *SYNONYMS["id"], "label"):
        return {}
    ends = {"id": "", "label": "Label", "description": "Description", "aliases": "AltLabel"}
    return {field: item + end for field, end in ends.items() if item + end in names}


def _other(name: str) -> Column:
    """Knows "alias 2" and "label_de"."""
    field = _FIELDS.get(column_key(name).rstrip("0123456789"))
    if field in _MANY:
        return Column(name, field)
    tagged = _TAGGED.fullmatch(name.lower())
    if tagged and (field := _FIELDS.get(column_key(tagged[1]))) in _TEXTS:
        return Column(name, field, (tagged[2] or tagged[3]).replace("_", "-"))
    return Column(name, "")
