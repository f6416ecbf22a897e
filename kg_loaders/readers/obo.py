"""Reads ontologies in the OBO format and as OBO Graphs JSON, as the triples of their OWL form."""

from collections.abc import Iterator, Mapping
from io import BufferedReader, BytesIO
from itertools import islice
from typing import Any

from kg_loaders.errors import KglinkError
from kg_loaders.prefixes import expand
from kg_loaders.profiles import Statement
from kg_loaders.profiles.profile import OBO, obo_iri
from kg_loaders.readers.documents import json_document
from kg_loaders.readers.files import text_lines
from kg_loaders.readers.rdf import BLOCK_TRIPLES, Statements

_TYPE, _LABEL, _IS_A = map(expand, ("rdf:type", "rdfs:label", "rdfs:subClassOf"))
_ALIAS, _NOTATION, _DEPRECATED = map(expand, ("skos:altLabel", "skos:notation", "owl:deprecated"))
_DEFINITION, _REPLACED = f"{OBO}IAO_0000115", f"{OBO}IAO_0100001"
_IN_OWL = "http://www.geneontology.org/formats/oboInOwl#"
_XREF, _OTHER_ID = f"{_IN_OWL}hasDbXref", f"{_IN_OWL}hasAlternativeId"
_PROPERTY, _INDIVIDUAL = expand("owl:ObjectProperty"), expand("owl:NamedIndividual")
_KINDS = {"TypedefFrame": _PROPERTY, "PROPERTY": _PROPERTY}
_KINDS |= {"InstanceFrame": _INDIVIDUAL, "INDIVIDUAL": _INDIVIDUAL}
_TERM = expand("skos:Concept")
_EDGES = {"is_a": _IS_A, "subPropertyOf": expand("rdfs:subPropertyOf"), "type": _TYPE}


def split_obo(content: BufferedReader, format: str, file: str) -> Iterator[Statements]:
    statements = (
        _frames(content, file) if format == "obo" else _graphs(json_document(content, file))
    )
    try:
        while batch := [*islice(statements, BLOCK_TRIPLES)]:
            yield Statements.of(batch, len(batch))
    except SyntaxError as error:
        place = f"{file}, line {error.lineno}"
        raise KglinkError(f"{place}: bad OBO: {error.msg}. Mend that line.") from None
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        raise KglinkError(f"{file} is not {format} ({error!r:.99}). Export it again.") from None


def _frames(content: BufferedReader, file: str) -> Iterator[Statement]:
    import fastobo

    text = "".join(text_lines(content, file)).replace("\r\n", "\n")
    frames = fastobo.iter(BytesIO(f"{text}\n".encode()), threads=1)
    header = [(clause.raw_tag(), clause) for clause in frames.header()]
    spaces = {own.prefix: str(own.url) for tag, own in header if tag == "idspace"}
    ontology = next((own.ontology for tag, own in header if tag == "ontology"), "")

    def iri(identifier: Any) -> str:
        prefix, colon, local = (name := str(identifier)).partition(":")
        if not colon:
            return f"{OBO}{ontology}#{name}"
        return spaces[prefix] + local if prefix in spaces else obo_iri(name)

    for frame in frames:
        subject = iri(frame.id)
        yield subject, _TYPE, _KINDS.get(type(frame).__name__, _TERM), None
        yield subject, _NOTATION, str(frame.id), ""
        for clause in frame:
            match clause.raw_tag():
                case "name":
                    yield subject, _LABEL, clause.name.removeprefix("obsolete "), ""
                case "def":
                    yield subject, _DEFINITION, clause.definition, ""
                case "synonym":
                    yield subject, _ALIAS, clause.synonym.desc, ""
                case "alt_id":
                    yield subject, _NOTATION, clause.raw_value(), ""
                case "xref":
                    yield subject, _XREF, str(clause.xref.id), ""
                case "is_obsolete":
                    yield subject, _DEPRECATED, clause.raw_value(), ""
                case "is_a" | "replaced_by" | "instance_of" as tag:
                    predicate = {"is_a": _IS_A, "replaced_by": _REPLACED}.get(tag, _TYPE)
                    yield subject, predicate, iri(clause.raw_value()), None
                case "relationship":
                    yield subject, *map(iri, clause.raw_value().split()[:2]), None  # type: ignore[misc]


def _graphs(document: Mapping[str, Any]) -> Iterator[Statement]:
    for graph in document["graphs"]:
        for node in graph.get("nodes") or ():
            subject, meta = obo_iri(node["id"]), node.get("meta") or {}
            yield subject, _TYPE, _KINDS.get(node.get("type"), _TERM), None
            texts = [(_LABEL, (node.get("lbl") or "").removeprefix("obsolete "))]
            texts += [(_DEFINITION, (meta.get("definition") or {}).get("val"))]
            texts += [(_DEPRECATED, meta.get("deprecated") and "true")]
            for name, predicate in ("synonyms", _ALIAS), ("xrefs", _XREF):
                texts += [(predicate, own["val"]) for own in meta.get(name) or ()]
            for own in meta.get("basicPropertyValues") or ():
                texts += [(_NOTATION if own["pred"] == _OTHER_ID else own["pred"], own.get("val"))]
            yield from ((subject, predicate, str(text), "") for predicate, text in texts if text)
        for edge in graph.get("edges") or ():
            predicate = _EDGES.get(edge["pred"]) or obo_iri(edge["pred"])
            yield obo_iri(edge["sub"]), predicate, obo_iri(edge["obj"]), None
