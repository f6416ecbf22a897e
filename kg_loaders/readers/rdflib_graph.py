"""Reads an rdflib graph or dataset."""

from collections.abc import Iterator

from rdflib import BNode, ConjunctiveGraph, Graph, Literal, URIRef

from kg_loaders.prefixes import expand
from kg_loaders.profiles import Statement
from kg_loaders.readers.options import ReadOptions
from kg_loaders.readers.rdf import BLOCK_TRIPLES, SKOS_XL, Statements, label_iri


def split_graph(graph: Graph, options: ReadOptions) -> Iterator[Statements]:
    # Sorted, because rdflib's order changes from one process to the next.
    statements = sorted(_statements(graph, options), key=lambda s: (*s[:3], s[3] or ""))
    for start in range(0, len(statements), BLOCK_TRIPLES):
        batch = statements[start : start + BLOCK_TRIPLES]
        yield Statements.of(batch, len(batch))


def _statements(graph: Graph, options: ReadOptions) -> Iterator[Statement]:
    parts = [graph]
    if isinstance(graph, ConjunctiveGraph):
        wanted = set(map(expand, options.graphs or ()))
        parts = [p for p in graph.store.contexts() if not wanted or str(p.identifier) in wanted]
    for subject, predicate, term in (triple for part in parts for triple in part):
        if str(predicate).startswith(SKOS_XL):
            subject, term = (
                URIRef(label_iri(n, "")) if isinstance(n, BNode) else n for n in (subject, term)
            )
        if not isinstance(subject, URIRef):
            continue
        if isinstance(term, URIRef):
            yield str(subject), str(predicate), str(term), None
        elif isinstance(term, Literal):
            tag = f"@{term.language.lower()}" if term.language else str(term.datatype or "")
            yield str(subject), str(predicate), str(term), tag
