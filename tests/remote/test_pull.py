import pytest
from click.testing import CliRunner

from kg_loaders.errors import KglinkError
from kg_loaders.graph import Relation
from kg_loaders.remote import connect
from kg_loaders.remote.pull import pull
from kg_loaders.store import Store
from kglink.cli import main

from .graphs import DBO, DBR, MOONS, PAGES, WD, WDT
from .stand_in import Reply, without_cap_header

ALL_MOONS = {f"{DBR}Møøn_{n}" for n in range(MOONS)}


def test_by_pattern(endpoint, tmp_path):
    store = pull(tmp_path / "cities", endpoint, where="?entity a dbo:City # cities", lang="en,ru")
    assert {i.removeprefix(DBR) for i in store} == {"Warsaw", "Zürich", "Łódź", "Phoenix,_Arizona"}
    varsovia, russian, german = store.find(["Varsovia", "Цюрих", "Warschau"])
    assert (varsovia[0].iri, russian[0].iri, german) == (DBR + "Warsaw", DBR + "Zürich", ())
    assert varsovia[0].popularity == 4 + PAGES  # the links to it, pulled or not
    assert DBO + "Place" in store.superclasses([DBO + "City"])[0]


def test_a_silent_row_cap_loses_nothing(dbpedia, tmp_path):
    dbpedia.faults["/sparql"].extend([without_cap_header] * 1000)
    store = pull(tmp_path / "s", "dbpedia", where="?entity a dbo:Moon", seeds="dbr:Jupiter")
    assert set(store) == {*ALL_MOONS, DBR + "Jupiter"}
    assert set(store.relations([DBR + "Jupiter"])[0][Relation(DBO + "satellite")]) == ALL_MOONS


def test_seeds_and_hops_from_the_command_line(wikidata, tmp_path):
    def pulled(*options):
        command = ["pull", str(tmp_path / "s"), "--from", "wikidata", "--seed", "wd:Q7186"]
        assert CliRunner().invoke(main, [*command, *options]).exit_code == 0
        return Store(tmp_path / "s")

    store = pulled()
    assert set(store) == {WD + "Q7186"}
    assert store.labels([WD + "Q270", WDT + "P19", WD + "Q5"], "de") == [
        *("Warschau", "Geburtsort", "Mensch")
    ]
    assert set(pulled("--hops", "1")) == {WD + "Q7186", WD + "Q270"}
    assert store.entities([WD + "Q275"])[0].iri == WD + "Q270"
    assert WD + "Q2221906" in store.superclasses([WD + "Q515"])[0]


def test_text_survives(endpoint, tmp_path):
    store = pull(tmp_path / "s", endpoint, seeds=["dbr:Odd"], progress=False)
    assert store.labels([DBR + "Odd"]) == [r'Say "hi" \u0022 } {']


def test_an_interrupted_pull_keeps_the_old_store_and_resumes(oxigraph, tmp_path):
    def moons():
        return pull(tmp_path / "s", oxigraph.sparql, where="?entity a dbo:Moon", progress=False)

    pull(tmp_path / "s", oxigraph.sparql, seeds="dbr:Warsaw", progress=False)
    oxigraph.requests.clear()
    oxigraph.faults["/sparql"].extend([None] * 6 + [Reply(403)])
    with pytest.raises(KglinkError, match="403"):
        moons()
    assert set(Store(tmp_path / "s")) == {DBR + "Warsaw"}
    del oxigraph.requests[-1]
    assert set(moons()) == ALL_MOONS
    queries = [request.fields["query"] for request in oxigraph.requests]
    assert len(set(queries)) == len(queries) > 7
    assert not [*(tmp_path / "cache/pulls").glob("*/*")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Say what to pull"),
        ({"where": "?s a dbo:City"}, "must speak of"),
        ({"where": "?entity a"}, "400"),
        ({"where": "?entity a dbo:Comet"}, "No entity"),
        ({"seeds": "Q42"}, "no IRI"),
        ({"seeds": ["dbr:Warsaw", "dbr:Nowhere"]}, "has no entity .*Nowhere"),
    ],
)
def test_bad_requests_store_nothing(oxigraph_url, tmp_path, options, message):
    with pytest.raises(KglinkError, match=message):
        pull(tmp_path / "s", connect(oxigraph_url), progress=False, **options)
    assert not (tmp_path / "s").exists()
