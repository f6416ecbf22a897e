"""The published formats of gold links, each turned into the rows of gold JSONL."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from kg_loaders.errors import KglinkError
from kg_loaders.prefixes import PREFIXES
from kg_loaders.readers.files import suffix, text_lines, unpacked
from kglink.exports import ITSRDF, NIF

Row = dict[str, Any]
Rows = Iterator[tuple[str, Any]]  # each with its place in the file

_SPARQL_PREFIX = re.compile(r"PREFIX\s+([\w-]*):\s*<([^>]*)>", re.IGNORECASE)
_SPARQL_TERM = re.compile(r'"[^"]*"|<([^<>\s]+)>|([\w-]*):((?:\\.|[\w%:-]|\.+(?=[\w%\\]))+)')
_ENTITY = re.compile(rf"{PREFIXES['wd']}Q\d+|{PREFIXES['dbr']}(?!Category:).+")
_WIKIPEDIA = re.compile(r"https?://en\.wikipedia\.org/wiki/(.+)")
_NO_ENTITY = re.compile("notInWiki|NotInLexico", re.IGNORECASE)


def read_rows(path: Path) -> Rows:
    with unpacked(path) as (content, _):
        text = "".join(text_lines(content, str(path)))
    try:
        yield from (_nif if suffix(path) in (".ttl", ".nt", ".nif") else _json)(text)
    except SyntaxError as error:
        raise KglinkError(f"{path}, line {error.lineno}: {error.msg}.") from error
    except (AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
        raise KglinkError(f"{path} is not QALD JSON, WebQSP JSON or NIF: {error!r}.") from error


def _json(text: str) -> Rows:
    lines = [pair for pair in enumerate(re.split(r"\r\n?|\n", text), 1) if pair[1].strip()]
    one_a_line = not lines or re.fullmatch(r"\s*\{.*[^\s{[,]\s*", lines[0][1])
    for number, source in lines if one_a_line else [(1, text)]:
        try:
            value = json.loads(source, parse_float=_number, parse_constant=_missing)
        except json.JSONDecodeError as error:
            place = (None, number + error.lineno - 1, error.colno, None)
            raise SyntaxError(f"not JSON ({error.msg})", place) from error
        if isinstance(value, list):
            for index, row in enumerate(value, 1):
                yield f"item {index}", _webqsp(row) if "utterance" in row else row
        elif isinstance(value, dict) and "questions" in value:
            yield from _qald(value["questions"])
        else:
            yield f"line {number}", value


def _number(text: str) -> int | float:
    """pandas writes the offset 7 as 7.0."""
    number = float(text)
    return int(number) if number.is_integer() else number


def _missing(constant: str) -> str | None:
    return None if constant == "NaN" else constant


def _webqsp(question: Row) -> Row:
    links: list[Row] = []
    for item in dict.fromkeys(filter(None, question["entities"])):
        links.append({"iri": PREFIXES["wd"] + item})
        if item == question.get("main_entity"):
            start, end = question["main_entity_pos"]
            start, end = (start, end) if start >= 0 else (None, None)  # -1: not found in the text
            links[-1].update(start=start, end=end, main=True)
    unmapped = question["entities"].count(None)
    row = {"id": question["question_id"], "text": question["utterance"], "lang": "en"}
    return row | {"links": links, "complete": not unmapped, "unmapped": unmapped}


def _qald(questions: list[Row]) -> Rows:
    """One row for each translation. The entities are those that the question's query names."""
    for question in questions:
        iris = _query_entities(question.get("query", {}).get("sparql", ""))
        for wording in question["question"]:
            if text := wording.get("string"):
                lang = wording["language"]
                row = {"id": f"{question['id']}-{lang}", "text": text, "lang": lang}
                row |= {"links": [{"iri": iri} for iri in iris], "complete": bool(iris)}
                yield f"question {question['id']}", row


def _query_entities(sparql: str) -> list[str]:
    """Scans for terms, since many of the published queries are not valid SPARQL."""
    prefixes = PREFIXES | {"res": PREFIXES["dbr"]} | dict(_SPARQL_PREFIX.findall(sparql))
    iris = (
        iri or prefixes.get(prefix, "") + local.replace("\\", "")
        for iri, prefix, local in _SPARQL_TERM.findall(_SPARQL_PREFIX.sub("", sparql))
    )
    return list(dict.fromkeys(filter(_ENTITY.fullmatch, iris)))


def _nif(text: str) -> Rows:
    """One row for each context, except those that are only split into smaller ones."""
    nodes = _turtle(text)
    rows: dict[str, Row] = {
        iri: {"id": iri, "text": node[NIF + "isString"][0], "links": [], "unmapped": 0}
        for iri, node in nodes.items()
        if NIF + "isString" in node
    }
    for node in nodes.values():
        if targets := node.get(ITSRDF + "taIdentRef"):
            row = rows[node[NIF + "referenceContext"][0]]
            start, end = (int(node[NIF + name][0]) for name in ("beginIndex", "endIndex"))
            if _NO_ENTITY.search(targets[0]):
                row.update(complete=False, unmapped=row["unmapped"] + 1)
            else:
                row["links"].append({"iri": _resource(targets[0]), "start": start, "end": end})
    split = {iri for node in nodes.values() for iri in node.get(NIF + "broaderContext", ())}
    yield from ((f"<{iri}>", row) for iri, row in rows.items() if row["links"] or iri not in split)


def _turtle(text: str) -> dict[str, dict[str, list[str]]]:
    import pyoxigraph

    known = PREFIXES | {"el": "urn:el:", "mnt": "urn:mnt:"}  # VoxEL does not declare these two
    header = "".join(f"PREFIX {name}: <{iri}> " for name, iri in known.items())
    nodes: dict[str, dict[str, list[str]]] = defaultdict(dict)
    triple: Any
    for triple in pyoxigraph.parse(header + text, pyoxigraph.RdfFormat.TURTLE, lenient=True):
        nodes[triple.subject.value].setdefault(triple.predicate.value, []).append(
            triple.object.value
        )
    return nodes


def _resource(iri: str) -> str:
    """An English Wikipedia article stands for its DBpedia resource."""
    article = _WIKIPEDIA.fullmatch(iri)
    return PREFIXES["dbr"] + unquote(article[1]) if article else iri
