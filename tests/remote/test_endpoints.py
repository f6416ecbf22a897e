"""The graph's methods on real Oxigraph and Virtuoso servers."""

import json
import pickle

import pytest

from kg_loaders.errors import KglinkError
from kg_loaders.graph import NameKind, Relation, Triple, Value
from kg_loaders.load import load
from kg_loaders.prefixes import expand
from kg_loaders.remote import connect
from kg_loaders.remote.services import choice

from . import graphs
from .graphs import DBO, DBR, MOONS, ROW_CAP, WD
from .stand_in import Reply, without_cap_header

CURIE, WARSAW, ZURICH = DBR + "Marie_Curie", DBR + "Warsaw", DBR + "Zürich"
ODD_NAMES = [
    *(
        '"',
        "'",
        "\\",
        "x\\",
        '" } DROP ALL #',
        "x' OR 'moon1",
        r"x\u0022 . ?s ?p ?o }",
        r"a\U00000022",
    ),
    *(
        "moon*",
        "Mo*",
        "AND",
        "x OR Warsaw",
        "NOT x",
        "x NEAR y",
        "(x",
        "[x",
        "x|.*",
        "{x}",
        "$x ?y",
    ),
    *("x\0y", "x\ny", "x\ud800", "😀x", "x" * 240, "ä" * 240, "_", "1", "x" * 5000),
]


def found(kg, name, how="exact"):
    return [(m.iri.removeprefix(DBR), m.kind) for m in kg.find([name], how, lang="en")[0]]


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    folder = tmp_path_factory.mktemp("local")
    (folder / "graph.ttl").write_text(graphs.DBPEDIA, encoding="utf-8")
    return load(folder / "store", folder / "graph.ttl", progress=False)


def test_the_search_fits_the_server(oxigraph_url, virtuoso_url, monkeypatch):
    def kind(url, **settings):
        return type(connect(url, cache=False, **settings).reader.service).__name__

    assert (kind(oxigraph_url), kind(virtuoso_url)) == ("Scanned", "Virtuoso")
    assert kind(virtuoso_url, search="scan") == "Scanned"
    monkeypatch.setattr(choice, "MOST_SCANNED", 10)
    assert kind(oxigraph_url) == "Service"


def test_names_are_found_as_in_a_local_store(endpoint, local):
    names = ["warsaw", "WARSCHAU", "Curie", "Varsovia", "Warszawa", "Phoenix", "Fenix", "Zürich"]
    names += ["łódź", "Цюрих", "苏黎世", "ワルシャワ", "ac/dc", "O’Hare", "the who", "spider man"]
    names += ["Web Slinger", "city", "Nowhere", ""]
    for name, ours, theirs in zip(names, endpoint.find(names), local.find(names), strict=True):
        assert [(m.iri, m.kind) for m in ours] == [(m.iri, m.kind) for m in theirs], name


def test_a_cycle_of_redirects_ends(endpoint):
    [[match]] = endpoint.find(["Ping"])
    assert endpoint.entities([match.iri])[0].iri == match.iri


def test_long_names_do_not_outgrow_the_scan(oxigraph_url):
    names = [f"{n} {'aeiou' * 40}" for n in range(14)]
    assert connect(oxigraph_url).find([*names, "Warschau"])[-1][0].iri == WARSAW


def test_virtuoso_without_a_text_index_is_scanned(dbpedia):
    nothing = b'{"head": {}, "results": {"bindings": [{"end": {"type": "literal", "value": "1"}}]}}'
    dbpedia.faults["/sparql"].extend([None, Reply(200, nothing)])
    assert found(connect(dbpedia.sparql), "zurich") == [("Zürich", NameKind.LABEL)]


def test_a_scan_ignores_accents_and_spacing(oxigraph_url):
    matches = connect(oxigraph_url).find(["zurich", "Lodz", "spiderman", "ACDC"])
    assert [own[0].name for own in matches] == ["Zürich", "Łódź", "Spider-Man", "AC/DC"]


def test_a_scan_reads_other_scripts(oxigraph_url):
    matches = connect(oxigraph_url).find(["İzmir", "izmir", "إزمير", "ازمير", "ＩＺＭ２"])
    assert [own[0].iri for own in matches] == [DBR + "Izmir"] * 5


def test_an_ending_is_forgiven_at_no_cost(endpoint, monkeypatch):
    assert not found(endpoint, "Warschaus")
    monkeypatch.setenv("KGLINK_OFFLINE", "1")
    assert found(endpoint, "Warschaus", "fuzzy") == [("Warsaw", NameKind.LABEL)]


def test_a_plain_look_up_tries_the_usual_cases(oxigraph_url):
    kg = connect(oxigraph_url, search="literal")
    assert found(kg, "marie curie") == [("Marie_Curie", NameKind.LABEL)]
    assert found(kg, "VARSOVIA") == [("Warsaw", NameKind.ALIAS)]


def test_a_name_finds_the_same_in_any_batch(endpoint):
    names = ["Warsaw", "Pact", "Warsaw Pact", "The Who", *(f"moon{n}" for n in range(20))]
    alone = connect(endpoint.source, cache=False)
    assert endpoint.find(names, "words") == [alone.find([name], "words")[0] for name in names]


def test_a_name_cannot_change_a_query(endpoint):
    exact = endpoint.find([*ODD_NAMES, r'Say "hi" \u0022 } {'])
    assert [match.iri for own in exact for match in own] == [DBR + "Odd"]
    assert not any(endpoint.find(ODD_NAMES, "words"))
    assert not any(endpoint.with_value(DBO + "viafId", ODD_NAMES[:-1]))


def test_escapes_reach_the_server_as_text(endpoint):
    label = r'Say "hi" \u0022 } {'
    assert endpoint.with_value(expand("rdfs:label"), [label]) == [[DBR + "Odd"]]


def test_entities(endpoint):
    iris = [CURIE, DBR + "Warszawa", ZURICH, DBR + "Nowhere", DBR + "Phoenix", "no IRI > }"]
    curie, warsaw, zurich, *missing = endpoint.entities(iris)
    assert (curie.label(), curie.description()) == ("Marie Curie", "physicist and chemist")
    assert (curie.types, curie.same_as) == ((DBO + "Person",), (WD + "Q7186",))
    assert curie.values[DBO + "birthDate"] == (Value("1867-11-07", expand("xsd:date")),)
    assert (warsaw.iri, warsaw.label("de"), warsaw.label("ja")) == (
        WARSAW,
        "Warschau",
        "ワルシャワ",
    )
    assert warsaw.description() == "Warsaw is the capital of Poland."
    assert warsaw.aliases == {"en": ("Varsovia",)}
    assert zurich.description() == "Zürich lies on a lake."
    assert missing == [None, None, None]


def test_labels(endpoint):
    iris = [WARSAW, DBO + "birthPlace", ZURICH, DBR + "Nowhere"]
    assert endpoint.labels(iris, "de-CH") == ["Warschau", "Geburtsort", "Zürich", None]


def test_neighbours(endpoint, local):
    iris = [CURIE, WARSAW, ZURICH, DBR + "Łódź"]
    for ours, theirs in zip(endpoint.relations(iris), local.relations(iris), strict=True):
        assert {r: sorted(o) for r, o in ours.items()} == {r: sorted(o) for r, o in theirs.items()}
    assert endpoint.connections([[CURIE, DBR + "Varsovia"], [CURIE, ZURICH], []]) == [
        [Triple(CURIE, DBO + "birthPlace", WARSAW)],
        [],
        [],
    ]


def test_superclasses_and_values(endpoint):
    assert endpoint.superclasses([DBO + "City", DBO + "Band"]) == [
        {DBO + "City", DBO + "Settlement", DBO + "Place"},
        {DBO + "Band"},
    ]
    assert endpoint.with_value(DBO + "viafId", ["76353174", "1"]) == [[CURIE], []]
    assert endpoint.with_value(DBO + "populationTotal", ["1863056"]) == [[WARSAW]]
    assert endpoint.with_value(DBO + "birthDate", ["1867-11-07"]) == [[CURIE]]
    assert endpoint.with_value("Year of birth", ["1867"]) == [()]


@pytest.mark.parametrize("fault", [None, without_cap_header])
def test_a_row_cap_loses_nothing(dbpedia, fault):
    dbpedia.faults["/sparql"].extend([fault] * 100)
    curie, jupiter = connect("dbpedia").relations([CURIE, DBR + "Jupiter"])
    assert len(set(jupiter[Relation(DBO + "satellite")])) == MOONS
    assert curie[Relation(DBO + "birthPlace")] == [WARSAW]
    assert len(connect("dbpedia").entities([DBR + "Jupiter"])[0].values[DBO + "motto"]) == MOONS


def test_a_cap_on_any_server_loses_nothing(oxigraph):
    def capped(reply):
        content = json.loads(reply.body)
        del content["results"]["bindings"][ROW_CAP:]
        return Reply(200, json.dumps(content).encode())

    oxigraph.faults["/sparql"].extend([capped] * 100)
    [jupiter] = connect(oxigraph.sparql).entities([DBR + "Jupiter"])
    assert len(jupiter.values[DBO + "motto"]) == MOONS


def test_queries(endpoint):
    rows = endpoint.query("SELECT ?city ?none { ?city dbo:twinCity dbr:Warsaw }")
    assert [(str(city), none) for city, none in rows] == [(ZURICH, None)]
    count = endpoint.query("PREFIX dbo: <urn:add#> SELECT (COUNT(?s) AS ?n) { ?s a dbo:City }")
    assert [row[0].toPython() for row in count] == [0]
    assert endpoint.query("# delete nothing\nASK { dbr:Warsaw a dbo:City }").askAnswer
    assert not endpoint.query("ASK { dbr:Warsaw a dbo:Band }").askAnswer
    twins = endpoint.query("CONSTRUCT { ?a dbo:twinCity ?b } { ?a dbo:twinCity ?b }").graph
    assert {str(city) for city in twins.objects()} == {WARSAW, ZURICH}


def test_bad_queries(endpoint):
    with pytest.raises(KglinkError, match="only reads"):
        endpoint.query("PREFIX select: <urn:x> DELETE WHERE { ?s ?p ?o }")
    with pytest.raises(KglinkError, match=r"400.*Check the query"):
        endpoint.query("SELECT ?s { ?s ?p }")


@pytest.mark.parametrize("fault", [None, without_cap_header])
def test_a_capped_query_is_refused(dbpedia, fault):
    dbpedia.faults["/sparql"].extend([fault] * 100)
    kg, moons = connect("dbpedia"), "SELECT ?moon { ?moon a dbo:Moon }"
    with pytest.raises(KglinkError, match=f"cut its reply at {ROW_CAP} rows"):
        kg.query(moons)
    with pytest.raises(KglinkError, match="cut its reply"):
        kg.query("CONSTRUCT { ?moon a dbo:Moon } { ?moon a dbo:Moon }")
    assert len(kg.query(f"{moons} LIMIT {ROW_CAP}")) == ROW_CAP


def test_a_graph_without_labels(serve, tmp_path):
    with serve("oxigraph", '<urn:a> <urn:called> "Zorblat" .') as url:
        with pytest.raises(KglinkError, match=r"no label.*profile.*urn:called"):
            connect(url).find(["Zorblat"])
        (tmp_path / "own.toml").write_text('[predicates]\nlabel = ["urn:called"]')
        assert found(connect(url, profile=tmp_path / "own.toml"), "zorblat") == [("urn:a", 0)]


def test_a_graph_can_be_pickled(endpoint):
    assert found(pickle.loads(pickle.dumps(endpoint)), "Warschau") == [("Warsaw", NameKind.LABEL)]
