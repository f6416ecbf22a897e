import pytest
import rdflib

from kg_loaders.errors import KglinkError
from kg_loaders.graph import Triple
from kg_loaders.prefixes import expand
from kglink.evaluation.gold import read_gold
from kglink.explanation import Evidence
from kglink.exports import NIF, OA, map_links, to_nif, to_web_annotation
from kglink.results import Candidate, Link, Result

PARIS, OTHER, IVORY = expand("wd:Q90"), expand("wd:Q830149"), expand("dbr:Côte_d'Ivoire")
CANDIDATES = tuple(
    Candidate(i, "Paris", "", s, Evidence()) for i, s in [(PARIS, 0.8), (OTHER, 0.1)]
)
RESULT = Result(
    '🎉 Paris, "Côte d\'Ivoire"\r\nand Zorb',
    (
        Link(PARIS, "Paris", "Paris", 2, 7, 0.8, "", (), (expand("dbr:Paris"),), CANDIDATES),
        Link(IVORY, "Ivory Coast", "Côte d'Ivoire", 10, 23, 0.9),
        Link(None, None, "Zorb", 30, 34, 0.0),
    ),
    "demo",
    triples=(Triple(PARIS, expand("dbo:twinTown"), OTHER), Triple(PARIS, "p", "unshown")),
)


def test_nif_reads_back_as_the_same_text_and_links(tmp_path):
    RESULT.to_rdf().serialize(tmp_path / "links.ttl")
    [example] = read_gold(tmp_path / "links.ttl")
    assert example.text == RESULT.text
    assert {(k.iri, k.start, k.end) for k in example.links} == {(PARIS, 2, 7), (IVORY, 10, 23)}


def test_nif_keeps_a_given_context_apart_from_a_mention_of_the_whole_text():
    result = Result("Paris", (Link(PARIS, "Paris", "Paris", 0, 5, 0.8),), "demo")
    context = "http://example.org/7#char=0,5"
    graph = to_nif(result, context)
    [(phrase, text)] = graph.subject_objects(rdflib.URIRef(NIF + "referenceContext"))
    assert str(text) == context != str(phrase)


def test_odd_iris_and_texts_still_make_valid_rdf():
    result = Result("x\ud800", (Link('http://example.org/"a" b', "x", "x", 0, 1, 0.5),), "demo")
    for graph in (to_nif(result), to_web_annotation(result)):
        read = rdflib.Graph().parse(data=graph.serialize(format="turtle"))
        assert rdflib.URIRef("http://example.org/%22a%22%20b") in set(read.objects())


def test_a_web_annotation_selects_its_mention():
    rows = to_web_annotation(RESULT).query(
        """SELECT ?body ?start ?end ?exact {
            [] a oa:Annotation ; oa:hasBody ?body ; oa:hasTarget [
                oa:hasSelector [ oa:start ?start ; oa:end ?end ], [ oa:exact ?exact ] ] }""",
        initNs={"oa": OA},
    )
    found = {tuple(term.toPython() for term in row) for row in rows}
    assert found == {(PARIS, 2, 7, "Paris"), (IVORY, 10, 23, "Côte d'Ivoire")}


def test_networkx_joins_mentions_and_candidates():
    graph = RESULT.to_networkx()
    assert set(graph) == {"char=2,7", "char=10,23", "char=30,34", PARIS, OTHER, IVORY}
    assert graph.edges["char=2,7", PARIS, "candidate"] == {"score": 0.8, "linked": True}
    assert not graph.edges["char=2,7", OTHER, "candidate"]["linked"]
    assert graph.edges[PARIS, OTHER, expand("dbo:twinTown")]["label"] == "twin town"


def test_links_map_there_and_back():
    there = map_links(RESULT, "dbpedia")
    assert [link.iri for link in there] == [expand("dbr:Paris"), IVORY, None]
    back = map_links(there, "wikidata")
    assert back[0] == RESULT[0]
    assert (back[1].iri, back[1].same_as) == (None, (IVORY,))
    with pytest.raises(KglinkError, match="wikidata, dbpedia"):
        map_links(RESULT, "freebase")
