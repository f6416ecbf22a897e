"""Reads RDF files with Oxigraph's parsers, which fetch nothing and open no other file."""

import marshal
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BufferedReader
from itertools import islice
from typing import Any, NamedTuple
from xml.parsers.expat import ExpatError

from pyoxigraph import BlankNode, Literal, NamedNode, Quad, RdfFormat, parse
from xxhash import xxh3_128_hexdigest

from kg_loaders.errors import KglinkError
from kg_loaders.facts import Extract
from kg_loaders.prefixes import expand
from kg_loaders.profiles import Profile, Statement
from kg_loaders.readers import jsonld
from kg_loaders.readers.files import decoded
from kg_loaders.readers.lines import Lines
from kg_loaders.readers.nesting import MAX_NESTING, TOO_DEEP, Shallow
from kg_loaders.readers.options import ReadOptions
from kg_loaders.readers.rdfxml import CheckedXml

LINE_FORMATS = {"ntriples": RdfFormat.N_TRIPLES, "nquads": RdfFormat.N_QUADS}
DOCUMENT_FORMATS = {
    "turtle": RdfFormat.TURTLE,
    "trig": RdfFormat.TRIG,
    "rdfxml": RdfFormat.RDF_XML,
    "jsonld": RdfFormat.JSON_LD,
}
BLOCK_TRIPLES = 30_000
SKOS_XL = "http://www.w3.org/2008/05/skos-xl#"
_USABLE_IRI = re.compile(r'[A-Za-z][\w+.-]*:[^\x00-\x20"<>\ufffc]*')


class Statements(NamedTuple):
    """Parsed triples, packed: pickling them one by one would take as long as parsing them."""

    data: bytes
    records: int

    @classmethod
    def of(cls, statements: Iterable[Statement], records: int) -> "Statements":
        return cls(marshal.dumps([*statements], 2), records)  # this version is repeatable

    def read(self, profile: Profile) -> Extract:
        return Extract(profile.facts(marshal.loads(self.data)), self.records)


class JsonLd(NamedTuple):
    """A part of a file that is a document of its own."""

    file: str
    base: str
    data: bytes


def read_lines(block: Lines, profile: Profile, options: ReadOptions) -> Extract:
    syntax = LINE_FORMATS[block.format]
    skipped: list[str] = []

    def salvage(data: bytes, first: int) -> list[Quad]:
        """Narrows a fault down to its line, since a parser that goes on loses good lines."""
        try:
            return _parsed(data, syntax)
        except (SyntaxError, MemoryError) as error:  # the latter: a term of over 16 MB
            why = _why(error)
        lines = data.removesuffix(b"\n").split(b"\n")
        if len(lines) > 1:
            step = len(lines) // 32 + 1
            parts = ((b"\n".join(lines[i : i + step]), i) for i in range(0, len(lines), step))
            return [quad for part, offset in parts for quad in salvage(part, first + offset)]
        quads = _tolerated(data, syntax)
        if not quads:
            skipped.append(block.fault(first, why))
        return quads

    quads = salvage(block.data, block.first)
    facts = profile.facts(_statements(quads, syntax, block.file, options))
    return Extract(facts, len(quads) + len(skipped), skipped)


def split_document(
    content: BufferedReader, format: str, file: str, base: str, options: ReadOptions
) -> Iterator[Statements | JsonLd]:
    """Streams a syntax in which a fault spoils what follows it, and so stops at the first."""
    syntax = DOCUMENT_FORMATS[format]
    with _faults(file, syntax):
        if format == "jsonld":
            yield from (JsonLd(file, base, part) for part in jsonld.parts(content, file))
            return
        if format == "rdfxml":
            text: Any = Shallow(CheckedXml(content, file), "parseType\\s*=\\s*.Triple", "</")
        else:
            text = Shallow(decoded(content), r"<<\(", r'\)>>|"')
        parser = parse(text, syntax, base_iri=base, lenient=True)
        while quads := list(islice(parser, BLOCK_TRIPLES)):
            yield Statements.of(_statements(quads, syntax, file, options), len(quads))


def read_jsonld(part: JsonLd, profile: Profile, options: ReadOptions) -> Extract:
    syntax = RdfFormat.JSON_LD
    with _faults(part.file, syntax):
        quads = list(parse(part.data, syntax, base_iri=part.base, lenient=True))
    return Extract(profile.facts(_statements(quads, syntax, part.file, options)), len(quads))


@contextmanager
def _faults(file: str, syntax: RdfFormat) -> Iterator[None]:
    try:
        yield
    except (SyntaxError, MemoryError, ExpatError) as error:
        line = syntax != RdfFormat.JSON_LD and getattr(error, "lineno", None)  # parts have one line
        raise KglinkError(
            f"{file}{f', line {line}' if line else ''}: bad {syntax.name}: {_why(error)}. "
            "Mend the file, or download it again."
        ) from None


def _parsed(lines: bytes, syntax: RdfFormat, lenient: bool = False) -> list[Quad]:
    if lines.count(b"<<(") > MAX_NESTING:
        raise SyntaxError(TOO_DEEP)
    return list(parse(lines, syntax, lenient=lenient))


def _tolerated(line: bytes, syntax: RdfFormat) -> list[Quad]:
    """Accepts what dumps get harmlessly wrong: two `#` in a URL, odd language tags, surrogates."""
    try:
        quads = _parsed(line, syntax, lenient=True)
    except (SyntaxError, MemoryError):
        return []
    iris = (term.value for quad in quads for term in quad if isinstance(term, NamedNode))
    return quads if all(map(_USABLE_IRI.fullmatch, iris)) else []


def _statements(
    quads: Iterable[Quad], syntax: RdfFormat, file: str, options: ReadOptions
) -> Iterator[Statement]:
    """Leaves out blank nodes, which have no IRI to link to, unless they are SKOS-XL's labels."""
    if options.graphs and syntax.supports_datasets:
        graphs = {f"<{expand(graph)}>" for graph in options.graphs}
        quads = (quad for quad in quads if str(quad.graph_name) in graphs)
    for quad in quads:
        subject, term = quad.subject, quad.object
        if type(subject) is BlankNode and quad.predicate.value.startswith(SKOS_XL):
            subject = NamedNode(label_iri(subject.value, file))
        if type(subject) is not NamedNode:
            continue
        if type(term) is BlankNode and quad.predicate.value.startswith(SKOS_XL):
            term = NamedNode(label_iri(term.value, file))
        if type(term) is NamedNode:
            yield subject.value, quad.predicate.value, term.value, None
        elif type(term) is Literal:
            language = term.language
            tag = "@" + language.lower() if language else term.datatype.value
            yield subject.value, quad.predicate.value, term.value, tag


def label_iri(blank: str, file: str) -> str:
    return f"urn:kglink:label:{xxh3_128_hexdigest(ascii((file, blank)).encode())}"


def _why(error: Exception) -> str:
    message = re.sub(r"^Parser error .*?: ", "", getattr(error, "msg", str(error)))
    return repr(message[:200])[1:-1].replace("\\'", "'")
