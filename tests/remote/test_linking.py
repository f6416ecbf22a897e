"""The whole pipeline over each kind of service."""

import pytest

import kglink
from kglink.language import identify

from .graphs import DBO, DBR, WD

QUESTION = "Was Marie Curie born in Warsaw?"
EXPECTED = {
    "wikidata": [WD + "Q7186", WD + "Q270"],
    "dbpedia": [DBR + "Marie_Curie", DBR + "Warsaw"],
}


@pytest.fixture(params=["wikidata", "dbpedia", "virtuoso by URL", "oxigraph"])
def service(request):
    """What a user would pass as `kg`, its server, and the entities in QUESTION."""
    name = request.param
    server = request.getfixturevalue("dbpedia" if name == "virtuoso by URL" else name)
    return (
        name if name in EXPECTED else server.sparql,
        server,
        EXPECTED.get(name, EXPECTED["dbpedia"]),
    )


def test_a_question_costs_six_requests_at_most_and_then_none(service):
    kg, server, expected = service
    result = kglink.link(QUESTION, kg=kg)
    assert ([link.iri for link in result], result.source) == (expected, server.sparql)
    assert len(server.requests) <= 6
    assert "Warsaw" in repr(result[1].explain())
    sent = [text.lower() for request in server.requests for text in request.fields.values()]
    assert not any("born" in text and "curie" in text for text in sent)
    server.requests.clear()
    assert kglink.link(QUESTION, kg=kg) == result
    assert not server.requests


def test_many_texts_ask_for_nothing_twice(service):
    kg, server, expected = service
    texts = [QUESTION, "Who is Marie Curie?", "Where is Warsaw?"] * 5
    results = list(kglink.Linker(kg).link_many(texts))
    assert [[link.iri for link in r] for r in results[:3]] == [expected, expected[:1], expected[1:]]
    sent = [str(request.fields) for request in server.requests]
    assert len(set(sent)) == len(sent) <= 8


def test_the_language_is_identified(wikidata):
    assert [link.iri for link in kglink.link("Wo liegt Mailand?", kg="wikidata")] == [WD + "Q490"]
    assert wikidata.requests[0].fields["language"] == "de"


@pytest.mark.parametrize(
    ("name", "restriction", "expected"),
    [
        ("wikidata", {"where": "?entity wdt:P31 wd:Q215380"}, WD + "Q271"),
        ("wikidata", {"types": "wd:Q2221906"}, WD + "Q270"),
        ("dbpedia", {"where": "?entity a dbo:Band"}, DBR + "Warsaw_(band)"),
        ("dbpedia", {"types": DBO + "Place"}, DBR + "Warsaw"),
    ],
)
def test_restrictions(request, name, restriction, expected):
    request.getfixturevalue(name)
    [link] = kglink.link("Warsaw", kg=name, ranker="prior", **restriction)
    assert [candidate.iri for candidate in link.candidates] == [expected]


@pytest.mark.parametrize(
    ("text", "tag"),
    [
        ("where was marie curie born", "en"),
        ("Wo liegt Mailand?", "de"),
        ("Où est Londres ?", "fr"),
        ("京都から大阪まで", "ja"),
        ("Где находится Москва?", "ru"),
        *((text, "en") for text in ("Paris", "Barack Obama", "", "???", "\ud800")),
    ],
)
def test_identify(text, tag):
    assert identify(text) == tag
