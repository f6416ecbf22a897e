"""Tells a file's format from its name and its first bytes."""

import re
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from contextlib import suppress
from pathlib import Path

from pyoxigraph import RdfFormat, parse

from kg_loaders.errors import KglinkError
from kg_loaders.readers.files import suffix

_SUFFIXES = {
    "ntriples": (".nt", ".ntriples"),
    "nquads": (".nq", ".nquads", ".tql"),
    "turtle": (".ttl", ".turtle", ".n3"),
    "trig": (".trig",),
    "rdfxml": (".rdf", ".rdfs", ".owl", ".owx", ".xml"),
    "jsonld": (".jsonld",),
    "obo": (".obo",),
    "obographs": (),
    "wikidata": (),
    "csv": (".csv", ".tsv", ".tab", ".txt"),
    "tsv": (),
    "xlsx": (".xlsx", ".xlsm"),
    "jsonl": (".jsonl", ".ndjson", ".json"),
}
TABLE_FORMATS = ("csv", "tsv", "xlsx", "jsonl")
HEAD_BYTES = 1 << 18
FORMATS = tuple(_SUFFIXES)
_BY_SUFFIX = {end: format for format, ends in _SUFFIXES.items() for end in ends}

_XML = re.compile(rb"<(\?xml|!--|!DOCTYPE|[\w:]+\s+xml)")
_DIRECTIVE = re.compile(rb"^[ \t]*@?(prefix\s+\S*:|base)\s*<", re.IGNORECASE | re.MULTILINE)
_TRIPLE = re.compile(rb"^<[^>\n]+>\s+<", re.MULTILINE)
_JSON_LD = re.compile(rb'"@(context|graph|id)"\s*:')
_JSON_LINES = re.compile(rb"\{[^\n]*\}\s*\n\{")
_WIKIDATA_ID = re.compile(rb'"id"\s*:\s*"[QPL]\d+"')
_WIKIDATA_KEY = re.compile(
    rb'"(claims|sitelinks|lemmas)"\s*:\s*(\{|\[\])|"labels"\s*:\s*\{\s*"[\w-]+"\s*:\s*\{'
)
_OBO_GRAPHS = re.compile(rb'(?s)\{.{0,2000}?"graphs"\s*:\s*\[\s*\{')
_OTHER_OWL = re.compile(
    rb"(?s)(?:<[?!].*?>\s*)*+<(\w+:)?Ontology\s|(?:#.*?\n\s*)*+(Prefix|Ontology)(\(|: )"
)
_DUMP = re.compile(rb'^\{(?!\s*"entities")[ \t]*"', re.MULTILINE)


def detect(path: Path, head: bytes, given: str | None) -> str:
    """One of `FORMATS`, or "entitydata" for Wikidata's JSON that is not one entity a line."""
    if given and given not in FORMATS:
        raise KglinkError(f"There is no format {given!r}. Choose from {', '.join(FORMATS)}.")
    start = head.removeprefix(BOM_UTF8).lstrip()
    if not given and _OTHER_OWL.match(start):
        raise KglinkError(
            f"{path} is OWL in a syntax that is not RDF, such as OWL/XML. Save it as RDF/XML or "
            f"Turtle in Protégé, or run: robot convert --input {path.name} --output converted.ttl"
        )
    format = given or _guess(_BY_SUFFIX.get(suffix(path)), start)
    if format is None:
        raise KglinkError(
            f"Cannot tell the format of {path}. Give it a usual extension, or name one of these "
            f"formats: {', '.join(FORMATS)}. Save a spreadsheet as .xlsx or CSV; unpack an archive."
        )
    if start.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) and format not in (
        *TABLE_FORMATS,
        "rdfxml",
        "obo",
    ):
        raise KglinkError(f"{path} is UTF-16. Save it as UTF-8.")
    if not start:
        return "ntriples"  # in which an empty file is valid
    by_line = _DUMP.search(start) and not start.startswith(b"[{")
    return "entitydata" if format == "wikidata" and not by_line else format


def _guess(named: str | None, start: bytes) -> str | None:
    if named == "jsonl" or (named is None and start.startswith((b"{", b"["))):
        if _WIKIDATA_ID.search(start) and _WIKIDATA_KEY.search(start):
            return "wikidata"
        if _OBO_GRAPHS.match(start):
            return "obographs"
        return "jsonld" if _JSON_LD.search(start) and not _JSON_LINES.match(start) else "jsonl"
    if named in ("rdfxml", "csv", None) and start.startswith(b"format-version:"):
        return "obo"
    if named in ("rdfxml", None) and _XML.match(start):
        return "rdfxml"
    if named in ("turtle", "rdfxml", None) and _DIRECTIVE.search(start):
        return "turtle"
    if named == "turtle" or (named is None and _TRIPLE.search(start)):
        # DBpedia's .ttl files have one triple a line, so they can be cut up and outlive a fault.
        abbreviated = _reach(start, RdfFormat.TURTLE) > _reach(start, RdfFormat.N_TRIPLES)
        return "turtle" if abbreviated else "ntriples" if named else "nquads"
    return named


def _reach(start: bytes, syntax: RdfFormat) -> int:
    """How many triples a parser reads before its first fault."""
    count = 0
    with suppress(SyntaxError):
        whole_lines = start[: start.rfind(b"\n", 1 << 17) + 1] or start
        for _ in parse(whole_lines.partition(b"<<(")[0], syntax, base_iri="file:///"):
            count += 1
    return count
