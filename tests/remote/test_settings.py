"""Addresses and credentials."""

import logging
import traceback
from base64 import b64encode

import pytest

from kg_loaders.errors import KglinkError
from kg_loaders.remote import connect, is_remote
from kg_loaders.remote.settings import resolve

from . import servers
from .stand_in import Reply, stand_in

SECRET = "s3cr3t-w0rd"
BASIC = "Basic " + b64encode(f"ada:{SECRET}".encode()).decode()
WAYS = {
    "arguments": (lambda url: connect(url, user="ada", password=SECRET), BASIC),
    "URL": (lambda url: connect(url.replace("//", f"//ada:{SECRET}@")), BASIC),
    "token": (lambda url: connect(url, token=SECRET), f"Bearer {SECRET}"),
    "key": (lambda url: connect(f"{url}?key={SECRET}"), None),
}


@pytest.mark.parametrize("way", WAYS)
def test_credentials_are_sent_and_never_shown(oxigraph, way, caplog, tmp_path):
    opened, header = WAYS[way]
    caplog.set_level(logging.DEBUG)
    kg = opened(oxigraph.sparql)
    assert kg.find(["Warsaw"])[0]
    request = oxigraph.requests[0]
    assert request.headers["Authorization"] == header
    assert request.fields.get("key") == (None if header else SECRET)

    shown = [repr(kg), repr(kg.settings), kg.source, kg.version]
    oxigraph.faults["/sparql"].append(Reply(401, f"Refused: {SECRET} {header}".encode()))
    for failing in (kg, opened(f"http://127.0.0.1:{servers.closed_port()}/sparql")):
        with pytest.raises(KglinkError) as caught:
            failing.query("ASK {}")
        shown += traceback.format_exception(caught.value)
    shown += [file.read_text("latin-1") for file in tmp_path.rglob("*") if file.is_file()]
    assert "POST /sparql" in caplog.text
    for text in [*shown, caplog.text]:
        assert SECRET not in text and BASIC[6:] not in text


def test_a_redirect_keeps_the_query_and_not_the_credentials(oxigraph, oxigraph_url):
    with stand_in(oxigraph_url) as other:
        oxigraph.faults["/sparql"].append(Reply(301, b"", {"Location": other.sparql}))
        assert connect(oxigraph.sparql, token=SECRET).query("ASK { ?s ?p ?o }").askAnswer
        assert "Authorization" not in other.requests[0].headers


def test_accounts_share_no_answers(oxigraph):
    for user in ("ada", "bob", "ada"):
        connect(oxigraph.sparql, user=user, password=SECRET).query("ASK {}")
    assert len(oxigraph.requests) == 2


def test_the_environment_names_endpoints(oxigraph, wikidata, monkeypatch):
    assert not is_remote("my-shop")
    monkeypatch.setenv("KGLINK_MY_SHOP_SPARQL", oxigraph.sparql)
    monkeypatch.setenv("KGLINK_MY_SHOP_TOKEN", SECRET)
    assert is_remote("my-shop")
    for name in ("my-shop", oxigraph.sparql, "wikidata"):
        connect(name, cache=False).query("ASK {}")
    connect("my-shop", sparql=wikidata.sparql).query("ASK {}")
    assert [r.headers["Authorization"] for r in oxigraph.requests] == [f"Bearer {SECRET}"] * 2
    assert [r.headers["Authorization"] for r in wikidata.requests] == [None] * 2


def test_the_search_api_gets_only_its_own_token(wikidata):
    connect("wikidata", token="one", api_token="two").find(["Milan"])
    assert [r.headers["Authorization"] for r in wikidata.requests] == ["Bearer two", "Bearer one"]


def test_a_named_graph(virtuoso_url):
    ask = "ASK { dbr:Warsaw ?p ?o }"
    assert connect(virtuoso_url, graph=servers.DBPEDIA_GRAPH).query(ask).askAnswer
    assert not connect(virtuoso_url, graph="urn:other").query(ask).askAnswer


def test_known_addresses_get_their_services_search():
    assert resolve("https://query-next.wikidata.org/sparql").api  # settings only: nothing is sent
    assert resolve("http://dbpedia.org/sparql").search == "virtuoso"
    assert resolve("https://dbpedia.org.example/sparql").preset is None


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("nowhere", {}, "no endpoint"),
        ("http://", {}, "no URL"),
        (f"http://ada:{SECRET}/x@127.0.0.1/", {}, "percent-encode"),
        ("wikidata", {"pasword": "x"}, "no setting 'pasword'"),
        ("wikidata", {"timeout": "soon"}, "positive number"),
        ("wikidata", {"rate": 0}, "positive number"),
        ("wikidata", {"contact": "me"}, "e-mail address"),
        ("wikidata", {"contact": "a@b.org\r\nX: y"}, "one line"),
        ("dbpedia", {"search": "wikibase"}, "needs `api`"),
        ("dbpedia", {"search": "magic"}, "one of"),
    ],
)
def test_bad_settings(name, settings, message):
    with pytest.raises(KglinkError, match=message) as caught:
        connect(name, **settings)
    assert SECRET not in str(caught.value)
