"""Texts with their right links."""

import logging
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from operator import index
from pathlib import Path
from typing import Any

from kg_loaders.errors import KglinkError
from kg_loaders.graph import KnowledgeGraph
from kg_loaders.prefixes import expand
from kglink.document import Span
from kglink.evaluation.formats import Row, read_rows

log = logging.getLogger("kglink")


@dataclass(frozen=True, slots=True)
class GoldLink:
    """An entity that a text names. The span, in code points, is None where the set gives none."""

    iri: str
    start: int | None = None
    end: int | None = None
    in_graph: bool = True
    main: bool = False  # WebQSP's main entity
    also: tuple[str, ...] = ()  # further IRIs that are right


@dataclass(frozen=True, slots=True)
class Example:
    """A text and its links. Unless it is `complete`, an unlisted entity may still be right."""

    id: str
    text: str
    links: tuple[GoldLink, ...]
    lang: str | None = None
    complete: bool = True
    unmapped: int = 0  # entities that are known to lack an IRI
    unknown: tuple[Span, ...] = ()  # spans of such entities, and others that are not judged
    nil: tuple[Span, ...] = ()  # those among them that are marked as naming no entity


def read_gold(path: str | os.PathLike[str], kg: KnowledgeGraph | None = None) -> list[Example]:
    """Reads gold JSONL, a table, QALD JSON, WebQSP JSON or NIF.

    Where the file does not say whether an entity is in the graph, `kg` is asked, and its
    redirects are followed.
    """
    rows = []
    for place, row in read_rows(Path(path).expanduser()):
        if problem := _problem(row):
            raise KglinkError(f"{path}, {place}: {problem}.")
        nameless = [(k.get("start"), k.get("end")) for k in row["links"] if k["iri"] is None]
        row["nil"] = tuple(span for span in nameless if span[1])
        row["unknown"] = (*_unjudged(row), *row["nil"])
        row["links"] = [link for link in row["links"] if link["iri"] is not None]
        rows.append(row)
    if not rows:
        raise KglinkError(f"{path} has no texts. Give JSONL, a table, QALD, WebQSP or NIF.")
    if kg is not None:
        _locate([link for row in rows for link in row["links"] if "in_graph" not in link], kg, path)
    return [_example(row, number) for number, row in enumerate(rows, 1)]


_ROW_TYPES = {"lang": str | None, "complete": bool, "unmapped": int}
_LINK_TYPES = {"start": int | None, "end": int | None, "in_graph": bool, "main": bool}
_UNJUDGED = ("unmapped_spans", "optional_spans")
_KINDS = {
    str | None: "a string",
    bool: "true or false",
    int: "a count",
    int | None: "an offset",
    list: "a list",
}


def _problem(row: Any) -> str | None:
    if not isinstance(row, dict) or not isinstance(row.get("text"), str):
        return 'expected an object with a "text" string and a "links" list'
    if not isinstance(row.get("links"), list):
        return 'expected a "links" list; write [] for a text with no entity'
    for link in row["links"]:
        if not isinstance(link, dict) or not isinstance(link.get("iri", 0), str | None):
            return 'each link needs an "iri" string, or null for a name with no entity'
        if problem := _wrong_type(link, _LINK_TYPES | {"also": list}):
            return problem
        start, end = link.get("start"), link.get("end")
        inside = start is not None and end is not None and 0 <= start < end <= len(row["text"])
        if not inside and (start, end) != (None, None):
            return f"the span {start}..{end} does not lie in the text; offsets count code points"
        if inside and (mention := link.get("mention")) not in (
            None,
            found := row["text"][start:end],
        ):
            return (
                f"the span {start}..{end} is {found!r:.80}, not {mention!r:.80}; offsets count "
                "code points, and each character of a line break"
            )
    try:
        _unjudged(row)
    except (TypeError, ValueError, KeyError):
        return f"{' and '.join(_UNJUDGED)} must be lists of [start, end]"
    return _wrong_type(row, _ROW_TYPES)


def _unjudged(row: Row) -> list[Span]:
    others = [(link["start"], link["end"]) for link in row.get("alternatives", ())]
    spans = (span for name in _UNJUDGED for span in row.get(name, ()))
    return [(index(start), index(end)) for start, end in (*spans, *others)]


def _wrong_type(fields: Row, types: Mapping[str, Any]) -> str | None:
    for name, kind in types.items():
        if name in fields and not isinstance(fields[name], kind):
            return f'"{name}" is {fields[name]!r:.80}, but must be {_KINDS[kind]}'
    return None


def _locate(links: list[Row], kg: KnowledgeGraph, path: object) -> None:
    entities = kg.entities([expand(link["iri"]) for link in links])
    for link, entity in zip(links, entities, strict=True):
        link.update(in_graph=entity is not None, iri=entity.iri if entity else link["iri"])
    if absent := [link["iri"] for link in links if not link["in_graph"]]:
        message = "%s: links to entities that the graph lacks are left out: %d, such as %s."
        log.warning(message, path, len(absent), absent[0])


def _example(row: Row, number: int) -> Example:
    links = tuple(
        GoldLink(expand(link["iri"]), **_only(link, _LINK_TYPES), also=tuple(link.get("also", ())))
        for link in row["links"]
    )
    if row.get("lang"):
        row["lang"] = row["lang"].strip().lower().replace("_", "-")
    name = number if row.get("id") is None else row["id"]
    return Example(str(name), row["text"], links, **_only(row, [*_ROW_TYPES, "unknown", "nil"]))


def _only(fields: Row, names: Iterable[str]) -> Row:
    return {name: fields[name] for name in names if name in fields}
