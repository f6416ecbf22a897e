"""Reads how often each wording links to each entity, from a table or DBpedia's anchor texts."""

import re
from collections.abc import Iterator
from io import BufferedReader
from itertools import islice
from pathlib import Path

from pyoxigraph import Literal, RdfFormat, parse

from kg_loaders.errors import KglinkError
from kg_loaders.prefixes import expand
from kg_loaders.readers.cells import check_points, count
from kg_loaders.readers.columns import SYNONYMS
from kg_loaders.readers.files import suffix, unpacked
from kg_loaders.readers.table import find_column, read_rows, rows

_LINK_TEXT = expand("dbo:wikiPageWikiLinkText")
_COLUMNS = (("anchor", "anchor text", "surface form"), SYNONYMS["id"], ("count", "frequency"))
_NAMES = [name for names in _COLUMNS for name in names]
_RDF = (".nt", ".ttl", ".nq", ".tql")


def has_anchor_counts(path: Path) -> bool:
    with unpacked(path) as (stream, _):
        content = BufferedReader(stream, 1 << 16)
        if suffix(path) in _RDF:
            return _LINK_TEXT.encode() in content.peek(1)
        if re.match(rb"\s*(\[\s*)?\{\s*$", content.peek(1).partition(b"\n")[0]):
            return False  # a JSON document, as of gold links
        first = next(read_rows(content, str(path), _NAMES), None)
        return bool(first and find_column(first.cells, *_COLUMNS[0]))


def anchor_counts(path: Path) -> Iterator[tuple[str, str, float]]:
    """Each wording, its entity's id or IRI, and its count, which is 1 where none is given."""
    if suffix(path) in _RDF:
        yield from _link_texts(path)
        return
    head = dict(islice(rows(path, _NAMES), 10_000))
    anchor, iri, number = (find_column(next(iter(head.values())), *names) for names in _COLUMNS)
    if not (anchor and iri):
        raise KglinkError(f"{path} needs the columns anchor and iri, and may have count.")
    check_points(str(path), {line: str(row.get(number or "", "")) for line, row in head.items()})
    for line, row in rows(path, _NAMES):
        text, entity, times = (
            str(row.get(name or "") or "").strip() for name in (anchor, iri, number)
        )
        try:
            if text and entity:  # with no IRI, it led out of the graph
                yield text, entity, count(times or "1")
        except ValueError as error:
            raise KglinkError(f"{path}, line {line}: {error}. Mend that line.") from None


def _link_texts(path: Path) -> Iterator[tuple[str, str, float]]:
    with unpacked(path) as (content, _):
        try:
            for subject, predicate, text, _ in parse(content, RdfFormat.N_QUADS, lenient=True):
                if predicate.value == _LINK_TEXT and isinstance(text, Literal):
                    yield text.value, subject.value, 1
        except SyntaxError as error:
            raise KglinkError(f"{path}: {error.msg}. Mend it, or download it again.") from None
