"""Reads RDF files with Oxigraph's parsers, which fetch nothing and open no other file."""

import re
from collections.abc import Callable, Iterable, Iterator
from io import BufferedReader
from itertools import islice
from typing import Any
from xml.parsers.expat import ExpatError

from pyoxigraph import Literal, NamedNode, Quad, RdfFormat, parse

from kg_loaders.errors import KglinkError
from kg_loaders.facts import Extract
from kg_loaders.prefixes import expand
from kg_loaders.profiles import Profile, Statement
from kg_loaders.readers import jsonld
from kg_loaders.readers.files import decoded
from kg_loaders.readers.lines import Lines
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
_USABLE_IRI = re.compile(r'[A-Za-z][\w+.-]*:[^\x00-\x20"<>\ufffc]*')


def read_lines(block: Lines, profile: Profile, options: ReadOptions) -> Extract:
    syntax = LINE_FORMATS[block.format]
    skipped: list[str] = []

    def salvage(data: bytes, first: int) -> list[Quad]:
        """Narrows a fault down to its line, since a parser that goes on loses good lines."""
        try:
            return list(parse(data, syntax))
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
    facts = profile.facts(_statements(quads, syntax, options))
    return Extract(facts, len(quads) + len(skipped), skipped)


def read_document(
    content: BufferedReader,
    format: str,
    file: str,
    base: str,
    profile: Profile,
    options: ReadOptions,
) -> Iterator[Extract]:
    """Streams a syntax in which a fault spoils what follows it, and so stops at the first."""
    syntax = DOCUMENT_FORMATS[format]
    try:
        for part in _PARTS.get(format, _whole)(content, file):
            parser = parse(part, syntax, base_iri=base, lenient=True)
            while quads := list(islice(parser, BLOCK_TRIPLES)):
                yield Extract(profile.facts(_statements(quads, syntax, options)), len(quads))
    except (SyntaxError, MemoryError, ExpatError) as error:
        place = f"{file}, line {line}" if (line := getattr(error, "lineno", None)) else file
        raise KglinkError(
            f"{place}: bad {syntax.name}: {_why(error)}. Mend the file, or download it again."
        ) from None


def _whole(content: BufferedReader, file: str) -> list[Any]:
    return [decoded(content)]


_PARTS: dict[str, Callable[[BufferedReader, str], Iterable[Any]]] = {
    "rdfxml": lambda content, file: [CheckedXml(content, file)],
    "jsonld": jsonld.parts,
}


def _tolerated(line: bytes, syntax: RdfFormat) -> list[Quad]:
    """Accepts what dumps get harmlessly wrong: two `#` in a URL, odd language tags, surrogates."""
    try:
        quads = list(parse(line, syntax, lenient=True))
    except (SyntaxError, MemoryError):
        return []
    iris = (term.value for quad in quads for term in quad if isinstance(term, NamedNode))
    return quads if all(map(_USABLE_IRI.fullmatch, iris)) else []


def _statements(
    quads: Iterable[Quad], syntax: RdfFormat, options: ReadOptions
) -> Iterator[Statement]:
    """Leaves out blank nodes, which have no IRI to link to."""
    if options.graphs and syntax.supports_datasets:
        graphs = {f"<{expand(graph)}>" for graph in options.graphs}
        quads = (quad for quad in quads if str(quad.graph_name) in graphs)
    for quad in quads:
        subject, term = quad.subject, quad.object
        if type(subject) is not NamedNode:
            continue
        if type(term) is NamedNode:
            yield subject.value, quad.predicate.value, term.value, None
        elif type(term) is Literal:
            language = term.language
            tag = "@" + language.lower() if language else term.datatype.value
            yield subject.value, quad.predicate.value, term.value, tag


def _why(error: Exception) -> str:
    message = re.sub(r"^Parser error .*?: ", "", getattr(error, "msg", str(error)))
    return repr(message[:200])[1:-1].replace("\\'", "'")
