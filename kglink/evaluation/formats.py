"""The published formats of gold links, each turned into the rows of gold JSONL."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from kg_loaders.errors import KglinkError
from kg_loaders.prefixes import PREFIXES
from kg_loaders.readers.documents import MAX_DOCUMENT_BYTES
from kg_loaders.readers.files import suffix, text_lines, unpacked
from kg_loaders.readers.workbook import is_workbook
from kglink.evaluation.table import read_table
from kglink.nif import read_nif

Row = dict[str, Any]
Rows = Iterator[tuple[str, Any]]  # each with its place in the file

_TABLES = (".csv", ".tsv", ".tab", ".txt")
_SPARQL_PREFIX = re.compile(r"PREFIX\s+([\w-]*):\s*<([^<>]*)>", re.IGNORECASE)
_SPARQL_TERM = re.compile(
    r'"[^"]*"|<([^<>\s]+)>|(?<![\w-])([\w-]*+):((?:\\.|[\w%:-]|\.++(?=[\w%\\]))+)'
)
_ENTITY = re.compile(rf"{PREFIXES['wd']}Q\d+|{PREFIXES['dbr']}(?!Category:).+")
_WIKIPEDIA = re.compile(r"https?://en\.wikipedia\.org/wiki/(.+)")
_NO_ENTITY = re.compile("notInWiki|NotInLexico", re.IGNORECASE)


def read_rows(path: Path) -> Rows:
    with unpacked(path) as (content, _):
        if is_workbook(content.peek(4)):
            yield from read_table(path)
            return
        rest = enumerate(text_lines(content, str(path)), 1)
        number, first = next((pair for pair in rest if pair[1].strip()), (1, ""))
        lines = chain([(number, first)], rest)
        if suffix(path) in (".ttl", ".nt", ".nif"):
            yield from _nif(_whole(lines, path), path)
        elif suffix(path) in _TABLES and not re.match(r'\s*[\[{]\s*([{"]|$)', first):
            yield from read_table(path)
        else:
            one_a_line = re.match(r"\s*\{", first) and first.rstrip()[-1] not in "{[,"
            for number, source in lines if one_a_line else [(1, _whole(lines, path))]:
                yield from _json(source, number, path) if source.strip() else ()


def _whole(lines: Iterator[tuple[int, str]], path: Path) -> str:
    """The text of a file that can only be parsed at once, with its lines at their numbers."""
    text = bytearray()
    for number, line in lines:
        text += (line if text else "\n" * (number - 1) + line).encode()
        if len(text) > MAX_DOCUMENT_BYTES:
            raise KglinkError(
                f"{path} is one document of over {MAX_DOCUMENT_BYTES >> 20} MB. Split it, or "
                "write gold JSONL."
            )
    return text.decode()


def _json(source: str, line: int, path: Path) -> Rows:
    try:
        value = json.loads(source.rstrip(), parse_float=_number, parse_constant=_missing)
        if isinstance(value, list):
            for index, row in enumerate(value, 1):
                is_webqsp = isinstance(row, dict) and "utterance" in row
                yield f"item {index}", _webqsp(row) if is_webqsp else row
        elif isinstance(value, dict) and "questions" in value:
            yield from _qald(value["questions"])
        else:
            yield f"line {line}", value
    except json.JSONDecodeError as error:
        place = f"{path}, line {line + error.lineno - 1}"
        raise KglinkError(f"{place}: not JSON ({error.msg}). Mend that line.") from error
    except (AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
        raise KglinkError(
            f"{path} is not QALD JSON, WebQSP JSON or gold JSONL: {error!r:.200}."
        ) from error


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


def _nif(text: str, path: Path) -> Rows:
    """One row for each context, except those that are only split into smaller ones."""
    for context in read_nif(text, str(path)):
        named = [phrase for phrase in context.phrases if phrase.target]
        links = [
            {"iri": _resource(target), "start": start, "end": end, "mention": anchor}
            for start, end, anchor, target in named
            if target and not _NO_ENTITY.search(target)
        ]
        if links or not context.is_split:
            unmapped = len(named) - len(links)
            row = {"id": context.iri, "text": context.text, "links": links}
            yield f"<{context.iri}>", row | {"complete": not unmapped, "unmapped": unmapped}


def _resource(iri: str) -> str:
    """An English Wikipedia article stands for its DBpedia resource."""
    article = _WIKIPEDIA.fullmatch(iri)
    return PREFIXES["dbr"] + unquote(article[1]) if article else iri
