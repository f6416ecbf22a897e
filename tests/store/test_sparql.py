from pathlib import Path

import pytest
import rdflib

from kg_loaders.errors import KglinkError
from kg_loaders.load import add
from kg_loaders.prefixes import PREFIXES
from kg_loaders.store.triples import Triples

PREFIX = "PREFIX : <http://example.org/> "
SOME = "VALUES ?e { :ilse :velmar :velmar-hills :nobody }"


@pytest.mark.parametrize(
    "pattern",
    [
        "?e a :Person",
        f"{SOME} ?e a/rdfs:subClassOf* :Place",
        f"?e :bornIn ?p . ?p a :Port {SOME}",
        f"{SOME} {{ ?e a :Town }} UNION {{ ?e a :Port }} ?e :code ?code",
        f"{SOME} FILTER NOT EXISTS {{ ?e :twin ?t }} OPTIONAL {{ ?e :code ?c }}",
        f"{SOME} MINUS {{ ?e a :Port }}",
        "?e :population ?n FILTER (?n > 100)",
        "?e :population 41000",
        "?e :knows ?other",
        '?e rdfs:label "Velmar"@en',
        '?e rdfs:label "Stadt"@de',
        '?e skos:altLabel "Grey Harbour"@en ; schema:description ?d',
        '?e ?p "007"',
        "?e ?p :velmar-hills",
        "?e owl:sameAs <http://other.example/velmar>",
        ":ilse ?p ?o",
    ],
)
def test_answers_are_those_of_rdflib_on_the_source(towns, pattern):
    query = f"{PREFIX} SELECT * {{ {pattern} }}"
    source = rdflib.Graph().parse(Path(__file__).parent / "towns.ttl")
    expected, actual = (
        sorted(sorted(row.items()) for row in result.bindings)
        for result in (source.query(query, initNs=PREFIXES), towns.query(query))
    )
    assert actual == expected != []


@pytest.mark.parametrize(
    "pattern", ["?e a ?class", "FILTER NOT EXISTS { ?e ?p 41000 }", "?e ?p ?o VALUES ?o { 41000 }"]
)
def test_a_question_that_is_parsed_once_is_answered_for_each_list(towns, pattern):
    def answer(names, start):
        iris = "".join(f"<http://example.org/{name}> " for name in names)
        query = f"{start}SELECT DISTINCT ?e {{ VALUES ?e {{ {iris}}} {pattern} }}"
        return sorted(towns.query(query))

    lists = ["ilse"], ["velmar", "nobody"], ["ilse", "velmar-hills", "velmar"]
    expected = [answer(names, PREFIX) for names in lists]
    assert [answer(names, "") for names in lists] == expected
    assert expected[0] != expected[1]


@pytest.mark.usefixtures("layered")
def test_queries_see_each_triple_once_after_an_update(own, turtle):
    everything = "CONSTRUCT { ?s ?p ?o } WHERE { ?s ?p ?o }"
    count = len(own.query(everything))
    add(own.path, turtle(":ilse :knows :velmar ."), progress=False)
    assert len(own.query(everything)) == len(own.query("SELECT * { ?s ?p ?o }")) == count + 1
    assert own.query(PREFIX + "ASK { :ilse :knows :velmar, :oren }").askAnswer


@pytest.mark.parametrize(
    "pattern",
    [
        f"{SOME} ?e :bornIn ?p . ?p a :Port",
        f"?e a :Person {SOME}",
        f"{SOME} {{ ?e a :Town }} UNION {{ ?e a :Port }} ?e :code ?code",
    ],
)
def test_values_spare_a_search_for_subjects(towns, monkeypatch, pattern):
    monkeypatch.delattr(Triples, "_subjects")
    assert len(towns.query(f"{PREFIX} SELECT ?e {{ {pattern} }}"))


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT * { SERVICE <URI> { ?s ?p ?o } }", "Take SERVICE"),
        ("ASK { FILTER EXISTS { SERVICE SILENT <URI> { ?s ?p ?o } } }", "Take SERVICE"),
        ("SELECT * FROM <URI> { ?s ?p ?o }", "Take FROM"),
        ("LOAD <URI>", "Cannot parse"),
        ("DELETE WHERE { ?s ?p ?o }", "Cannot parse"),
        ("SELECT * { ?s unknown:p ?o }", "unknown"),
    ],
)
def test_refusals(towns, turtle, query, message):
    with pytest.raises(KglinkError, match=message):
        towns.query(query.replace("URI", turtle(":a :b :c .").as_uri()))
