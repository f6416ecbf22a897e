"""Wikidata's stand-in, and real replies that others recorded."""

import json

import pytest

from kg_loaders.graph import NameKind, Relation, Triple
from kg_loaders.names import ANY_LANGUAGE, language_bit
from kg_loaders.remote import connect, results
from kg_loaders.remote.failures import Reply as Received
from kg_loaders.remote.services import wikibase

from . import graphs
from .graphs import WD, WDT
from .stand_in import index_terms, stand_in

CURIE, WARSAW = WD + "Q7186", WD + "Q270"


def ids(matches):
    return [match.iri.removeprefix(WD) for match in matches]


def test_exact_matches_leave_out_disambiguation_pages_and_scholarly_items(wikidata):
    [matches] = connect("wikidata").find(["warsaw"])
    assert [(m.iri, m.kind, m.degree) for m in matches] == [
        (WARSAW, NameKind.LABEL, 250),
        (WD + "Q271", NameKind.LABEL, 20),
        (WD + "Q273", NameKind.PART, 90),
    ]


def test_all_searches_share_one_reply(wikidata):
    kg = connect("wikidata")
    assert ids(kg.find(["Warsaw Ghetto"])[0]) == []
    assert ids(kg.find(["warsaw  ghetto"], "words")[0]) == ["Q274"]
    assert ids(kg.find(["Warsaw Ghetto"], "fuzzy")[0]) == []
    assert len(wikidata.requests) == 2
    assert ids(kg.find(["Warsaw Pac"], "fuzzy")[0]) == ["Q273"]


def test_titles_and_endings_are_looked_up_with_the_priors(wikidata):
    kg, names = connect("wikidata"), ["warsaw indiana", "Mailands"]
    [indiana], [] = kg.find(names, lang="de")
    assert (indiana.iri, indiana.name, indiana.degree) == (WD + "Q276", "Warsaw, Indiana", 5)
    assert ids(kg.find(names, "fuzzy", lang="de")[1]) == ["Q490"]
    assert len(wikidata.requests) == 3


def test_names_are_searched_in_the_language_and_in_mul(wikidata):
    kg = connect("wikidata")
    [milan], [curie] = kg.find(["Mailand", "Marie Curie"], lang="de-AT")
    assert (milan.languages, curie.languages) == (language_bit("de"), ANY_LANGUAGE)
    assert {wikidata.requests[0].fields[name] for name in ("language", "uselang")} == {"de"}
    assert not kg.find(["Mailand"], lang="en")[0]
    assert ids(kg.find(["Milan"], lang="tlh")[0]) == ["Q490"]  # a language that the API lacks


def test_a_name_is_text_and_never_an_id(wikidata):
    odd = r'Say "hi" \u0022 } {'
    found = connect("wikidata").find([odd, "Q270", "a&action=x|y", "???", "word " * 60], "words")
    assert [*map(ids, found)] == [["Q491"], [], [], [], []]
    searched = {r.fields["search"] for r in wikidata.requests if "search" in r.fields}
    assert searched == {odd, "Q270", "a&action=x|y"}


def test_facts(wikidata):
    kg = connect("wikidata")
    curie, merged, scholarly = kg.entities([CURIE, WD + "Q275", WD + "Q999"])
    assert (curie.label("en"), curie.description("de")) == ("Marie Curie", "Physikerin")
    assert (curie.types, [*curie.values]) == ((WD + "Q5",), [WDT + "P214", WDT + "P569"])
    assert (merged.iri, scholarly) == (WARSAW, None)
    assert kg.relations([CURIE, WARSAW]) == [  # no statement nodes, articles or unknown values
        {Relation(WDT + "P19"): [WARSAW], Relation(WDT + "P31"): [WD + "Q5"]},
        {Relation(WDT + "P19", True): [CURIE], Relation(WDT + "P31"): [WD + "Q515"]},
    ]
    assert kg.connections([[CURIE, WARSAW]]) == [[Triple(CURIE, WDT + "P19", WARSAW)]]
    assert kg.labels([WDT + "P19", WDT + "P31", CURIE], "de") == [
        *("Geburtsort", "instance of", "Marie Curie")
    ]
    assert kg.superclasses([WD + "Q515"]) == [{WD + "Q515", WD + "Q486972", WD + "Q2221906"}]
    assert kg.with_value(WDT + "P214", ["76353174"]) == [[CURIE]]


def test_each_prefix_is_declared_once(wikidata):
    query = f"prefix wd: <{WD}>\nSELECT ?e {{ ?e wdt:P31 wd:Q5 FILTER(?e != 'dbo:x') }} # dbr:"
    assert [str(row[0]) for row in connect("wikidata").query(query)] == [CURIE]
    assert wikidata.requests[0].fields["query"] == f"PREFIX wdt: <{WDT}> {query}"


def test_another_wikibase(serve, tmp_path):
    own = "https://museum.example/"
    (tmp_path / "terms.ttl").write_text(graphs.WIKIDATA, encoding="utf-8")
    index_terms([tmp_path / "terms.ttl"], tmp_path / "terms.db")
    (tmp_path / "museum.toml").write_text(f'predicates.type = ["{own}prop/direct/P31"]')

    def moved(reply):
        reply.body = reply.body.replace(b"http://www.wikidata.org/", own.encode())
        return reply

    with (
        serve("oxigraph", graphs.WIKIDATA.replace("http://www.wikidata.org/", own)) as url,
        stand_in(url, tmp_path / "terms.db") as server,
    ):
        server.faults["/w/api.php"].append(moved)
        kg = connect(server.sparql, api=server.api, profile=tmp_path / "museum.toml")
        [[match]] = kg.find(["Madame Curie"])
        assert (match.iri, match.kind, match.degree) == (own + "entity/Q7186", NameKind.ALIAS, 200)
        assert kg.entities([match.iri])[0].types == (own + "entity/Q5",)
        assert kg.labels([own + "prop/direct/P19"]) == ["place of birth"]


@pytest.fixture
def recorded(shared):
    def read(name):
        return Received(200, {}, (shared / "reference/recorded" / name).read_text("utf-8"), str)

    return read


def test_recorded_searches(recorded):
    old = wikibase.read_hits(recorded("wikidata-api/wbsearchentities-abc.json"))
    assert [(hit.name, hit.is_alias) for hit in old[:2]] == [("ABC", True), ("ABC", False)]
    [new] = wikibase.read_hits(recorded("wikidata-api/wbsearchentities-2026.json"))
    assert (new.iri, new.language) == (WD + "Q1873744", "de")
    assert wikibase.read_hits(recorded("wikidata-api/wbsearchentities-empty.json")) == []
    with pytest.raises(wikibase.Transient, match="maxlag"):
        wikibase.read_hits(recorded("wikidata-api/error-maxlag.json"))


def test_the_stand_in_has_the_recorded_shape(recorded, wikidata):
    real = json.loads(recorded("wikidata-api/wbsearchentities-2026.json").text)
    sent = []
    wikidata.faults["/w/api.php"].append(lambda reply: sent.append(reply.body) or reply)
    connect("wikidata").find(["Warsaw"])
    ours = json.loads(sent[0])
    assert ours.keys() == real.keys()
    assert (
        next(hit for hit in ours["search"] if hit["id"] == "Q270").keys()
        == real["search"][0].keys()
    )


def test_recorded_results(recorded):
    def rows(name):
        return results.rows(results.solutions(recorded(name)))

    assert rows("dbpedia-sparql/aggregates-typed-literal.json")[0]["total"].value == "2"
    assert [len(row) for row in rows("wdqs/unknown-value-bnode.json")] == [1, 1, 1, 0, 1]
    unbound = recorded("wdqs/optional-unbound.json")
    assert set(rows("wdqs/optional-unbound.json")[0]) < set(
        json.loads(unbound.text)["head"]["vars"]
    )
    terms = [
        term for row in rows("dbpedia-sparql/cities-non-ascii-iri.json") for term in row.values()
    ]
    assert any(term.tag is None and not term.value.isascii() for term in terms)
