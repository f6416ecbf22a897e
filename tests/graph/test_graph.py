import networkx
import pytest
import rdflib

import kglink
from kg_loaders.prefixes import expand

CURIE, WARSAW, POLAND, USA = (expand(f"wd:Q{n}") for n in (7186, 270, 36, 30))


@pytest.fixture(scope="module")
def graph():
    return kglink.open_kg("demo")


@pytest.mark.parametrize("name", ["Marie Curie", "marie curei", "Мария Кюри", "Curie Marie"])
def test_search_finds_spellings_and_words(graph, name):
    assert graph.search(name, limit=1)[0].iri == CURIE


@pytest.mark.parametrize("term", [CURIE, "wd:Q7186", rdflib.URIRef(CURIE)])
def test_terms_go_in_and_strings_come_out(graph, term):
    assert type(graph.entity(term).iri) is str
    assert graph.neighbours(term, "wdt:P19") == [(CURIE, expand("wdt:P19"), WARSAW)]
    assert {type(part) for triple in graph.neighbours(term) for part in triple} == {str}


def test_an_unknown_entity_is_an_error(graph):
    with pytest.raises(kglink.KglinkError, match="no entity wd:Q0"):
        graph.neighbours("wd:Q0")


def test_neighbours_go_both_ways_up_to_the_limit(graph):
    triples = graph.neighbours(WARSAW)
    assert {(CURIE, expand("wdt:P19"), WARSAW), (WARSAW, expand("wdt:P17"), POLAND)} < set(triples)
    assert len(graph.neighbours(USA, limit=7)) == len(graph.neighbours(USA, "wdt:P17", 7)) == 7


def test_a_subgraph_is_labelled_and_joins_the_neighbours(graph):
    subgraph = graph.subgraph(CURIE, lang="de")
    assert subgraph.nodes[WARSAW] == {"label": "Warschau", "hops": 1}
    assert subgraph.edges[POLAND, WARSAW, expand("wdt:P36")]["label"] == "Hauptstadt"


@pytest.mark.parametrize("limit", [1, 5, 40])
def test_a_subgraph_is_bounded_and_connected(graph, limit):
    subgraph = graph.subgraph(CURIE, hops=3, limit=limit)
    assert len(subgraph) == limit
    assert networkx.is_weakly_connected(subgraph)


def test_queries_give_plain_answers(graph):
    select = "SELECT ?place ?none { wd:Q7186 wdt:P19 ?place OPTIONAL { ?place wdt:P26 ?none } }"
    assert graph.query(select) == [{"place": WARSAW, "none": None}]
    assert graph.query("ASK { wd:Q36 wdt:P36 wd:Q270 }") is True
    assert len(graph.query("CONSTRUCT { ?s ?p wd:Q36 } { ?s wdt:P19 wd:Q270 ; ?p wd:Q36 }")) == 1
