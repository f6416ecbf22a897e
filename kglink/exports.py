"""Results in the forms that other tools read."""

from __future__ import annotations

import hashlib
import re
from dataclasses import replace
from typing import TYPE_CHECKING
from urllib.parse import quote

from kg_loaders.errors import KglinkError
from kg_loaders.prefixes import PREFIXES
from sampling.verbalise import local_name

if TYPE_CHECKING:
    import networkx
    import rdflib

    from kglink.results import Link, Result

NIF = "http://persistence.uni-leipzig.org/nlp2rdf/ontologies/nif-core#"
ITSRDF = "http://www.w3.org/2005/11/its/rdf#"
OA = "http://www.w3.org/ns/oa#"
NAMESPACES = {"wikidata": PREFIXES["wd"], "dbpedia": PREFIXES["dbr"]}

_NOT_IN_IRI = re.compile(r'[\x00-\x20<>"{}|\\^`]')
_SURROGATE = re.compile("[\ud800-\udfff]")


def to_nif(result: Result, context: str | None = None) -> rdflib.Graph:
    """The text and its links as NIF 2.0. `context` is the text's IRI, if it has one already."""
    from rdflib import RDF, XSD, Literal, Namespace

    nif, its = Namespace(NIF), Namespace(ITSRDF)
    graph = _graph(nif=NIF, itsrdf=ITSRDF)
    document = context.partition("#")[0] if context else _document_iri(result)
    text = _resource(context or f"{document}#char=0,{len(result.text)}")

    def add_string(node: rdflib.URIRef, kind: str, start: int, end: int) -> None:
        for name in (kind, "String", "RFC5147String"):
            graph.add((node, RDF.type, nif[name]))
        graph.add((node, nif.beginIndex, Literal(start, datatype=XSD.nonNegativeInteger)))
        graph.add((node, nif.endIndex, Literal(end, datatype=XSD.nonNegativeInteger)))

    add_string(text, "Context", 0, len(result.text))
    graph.add((text, nif.isString, _string(result.text)))
    for link in result:
        phrase = _resource(f"{document}#char={link.start},{link.end}")
        if phrase == text:  # clients take one node for either a context or a phrase, not both
            phrase = _resource(f"{phrase};length={len(result.text)}")
        add_string(phrase, "Phrase", link.start, link.end)
        graph.add((phrase, nif.referenceContext, text))
        graph.add((phrase, nif.anchorOf, _string(link.mention)))
        if link.iri:
            graph.add((phrase, its.taIdentRef, _resource(link.iri)))
            graph.add((phrase, its.taConfidence, Literal(link.score, datatype=XSD.double)))
        for iri in link.types:
            graph.add((phrase, its.taClassRef, _resource(iri)))
    return graph


def to_turtle(result: Result, context: str | None = None) -> str:
    """`to_nif`, written out. rdflib's own Turtle is invalid for some texts that end in a quote."""
    from pyoxigraph import RdfFormat, parse, serialize

    lines = sorted(to_nif(result, context).serialize(format="nt").split("\n"))
    triples = parse("\n".join(lines), RdfFormat.TURTLE, lenient=True)
    prefixes = {"nif": NIF, "itsrdf": ITSRDF, "xsd": PREFIXES["xsd"]}
    return (serialize(triples, format=RdfFormat.TURTLE, prefixes=prefixes) or b"").decode()


def to_web_annotation(result: Result, source: str | None = None) -> rdflib.Graph:
    """One W3C Web Annotation for each link. `source` is the text's IRI, if it has one already."""
    from rdflib import RDF, XSD, BNode, Literal, Namespace

    oa = Namespace(OA)
    graph = _graph(oa=OA, itsrdf=ITSRDF)
    text = _resource(source or _document_iri(result))
    graph.add((text, RDF.value, _string(result.text)))
    for link in result:
        if link.iri is None:
            continue
        annotation = _resource(f"{text.partition('#')[0]}#annotation={link.start},{link.end}")
        target, position, quotation = BNode(), BNode(), BNode()
        for triple in (
            (annotation, RDF.type, oa.Annotation),
            (annotation, oa.motivatedBy, oa.identifying),
            (annotation, oa.hasBody, _resource(link.iri)),
            (annotation, Namespace(ITSRDF).taConfidence, Literal(link.score, datatype=XSD.double)),
            (annotation, oa.hasTarget, target),
            (target, RDF.type, oa.SpecificResource),
            (target, oa.hasSource, text),
            (target, oa.hasSelector, position),
            (target, oa.hasSelector, quotation),
            (position, RDF.type, oa.TextPositionSelector),
            (position, oa.start, Literal(link.start, datatype=XSD.nonNegativeInteger)),
            (position, oa.end, Literal(link.end, datatype=XSD.nonNegativeInteger)),
            (quotation, RDF.type, oa.TextQuoteSelector),
            (quotation, oa.exact, _string(link.mention)),
        ):
            graph.add(triple)
    return graph


def to_networkx(result: Result) -> networkx.MultiDiGraph:
    """Mentions, their candidates, and the triples that join those.

    Each node has a `kind` ("mention" or "entity") and a `label`. An edge keyed "candidate" has a
    `score` and says whether it was `linked`. Any other is keyed by its predicate.
    """
    import networkx

    graph = networkx.MultiDiGraph()
    for link in result:
        mention = f"char={link.start},{link.end}"
        graph.add_node(mention, kind="mention", label=link.mention, start=link.start, end=link.end)
        for entity in link.candidates or ([link] if link.iri else []):
            graph.add_node(
                entity.iri, kind="entity", label=entity.label, description=entity.description
            )
            linked = entity.iri == link.iri
            graph.add_edge(mention, entity.iri, "candidate", score=entity.score, linked=linked)
    for subject, predicate, other in result.triples:
        if subject in graph and other in graph:
            label = result.predicate_labels.get(predicate) or local_name(predicate)
            graph.add_edge(subject, other, predicate, label=label)
    return graph


def map_links(result: Result, to: str) -> Result:
    """The same links under the IRIs of "wikidata", "dbpedia" or a namespace, through sameAs.

    A link whose entity has no counterpart there gets `iri` None. The former IRI joins `same_as`.
    Types and candidates keep the IRIs of the graph that answered.
    """
    namespace = NAMESPACES.get(to, to)
    if ":" not in namespace:
        raise KglinkError(f"Cannot map links to {to!r}. Give wikidata, dbpedia or a namespace IRI.")

    def mapped(link: Link) -> Link:
        iris = (link.iri, *link.same_as) if link.iri else ()
        chosen = next((iri for iri in iris if iri.startswith(namespace)), None)
        return replace(link, iri=chosen, same_as=tuple(iri for iri in iris if iri != chosen))

    return replace(result, links=tuple(map(mapped, result)))


def _graph(**prefixes: str) -> rdflib.Graph:
    import rdflib

    graph = rdflib.Graph(bind_namespaces="core")
    for prefix, namespace in prefixes.items():
        graph.bind(prefix, namespace)
    return graph


def _document_iri(result: Result) -> str:
    """Made from the id and the text, so that many results can share a graph."""
    digest = hashlib.sha256(ascii((result.id, result.text)).encode())
    return f"urn:kglink:text:{digest.hexdigest()[:24]}"


def _resource(iri: str) -> rdflib.URIRef:
    from rdflib import URIRef

    return URIRef(_NOT_IN_IRI.sub(lambda character: quote(character[0]), iri))


def _string(text: str) -> rdflib.Literal:
    from rdflib import Literal

    return Literal(_SURROGATE.sub("\ufffd", text))
