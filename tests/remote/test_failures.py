"""Each failure that the services are known for. The replies are synthetic."""

import json
import logging
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate

import pytest

from kg_loaders.errors import KglinkError
from kg_loaders.remote import client, connect, pacing

from .graphs import WD
from .stand_in import Reply

API, SPARQL = "/w/api.php", "/sparql"
PAGE = b"<!DOCTYPE html><html><style>p {}</style><h1>Wikimedia Error</h1></html>"
TRACE = b"SPARQL-QUERY: queryStr=SELECT\njava.util.concurrent.TimeoutException\n\tat java.base\n"


def as_json(status, headers=None, /, **content):
    return Reply(status, json.dumps(content).encode(), headers or {})


def api_error(code, **headers):
    return as_json(200, headers, error={"code": code, "info": "Waiting"})


def cut(tail=b""):
    return lambda reply: Reply(200, reply.body[: len(reply.body) // 2] + tail)


def hung_up(reply):
    return Reply(200, reply.body[:20], {"Content-Length": len(reply.body)})


def changed(status=200, **headers):
    return lambda reply: Reply(
        status, reply.body, {k.replace("_", "-"): v for k, v in headers.items()}
    )


PASSING = {
    "throttled": (SPARQL, Reply(429, b"Rate limit exceeded", {"Retry-After": "7"}), "429"),
    "too many at once": (SPARQL, Reply(429, b"Too many parallel queries"), "429"),
    "overloaded": (SPARQL, Reply(503, PAGE), r"503 \(Wikimedia Error\)"),
    "bad gateway": (SPARQL, Reply(502, PAGE), "502"),
    "a web page under 200": (SPARQL, Reply(200, PAGE), "web page"),
    "empty under 200": (SPARQL, Reply(200), "empty"),
    "cut off under 200": (SPARQL, cut(), "cut off"),
    "other JSON under 200": (SPARQL, as_json(200, head={}), "cut off"),
    "connection closed": (SPARQL, hung_up, "broke off"),
    "v1 time-out under 200": (SPARQL, cut(TRACE), "out of time"),
    "v1 time-out": (SPARQL, Reply(500, TRACE), "out of time"),
    "v2 time-out": (
        SPARQL,
        as_json(504, errorType="timeout", message="", details=""),
        "out of time",
    ),
    "Freiburg time-out": (SPARQL, as_json(429, exception="Operation timed out."), "out of time"),
    "Virtuoso partial under 200": (SPARQL, changed(X_SQL_State="S1TAT"), "out of time"),
    "Virtuoso anytime": (SPARQL, changed(X_SPARQL_Anytime="timeout=30000"), "out of time"),
    "Virtuoso 206": (SPARQL, changed(206), "out of time"),
    "Virtuoso 500": (SPARQL, Reply(500, b"Virtuoso S1TAT Error RC...: Returning"), "out of time"),
    "API throttled": (API, Reply(429, b"Too many requests", {"Retry-After": "30"}), "429"),
    "API lag": (API, api_error("maxlag", **{"Retry-After": "5"}), "maxlag"),
    "API search busy": (API, api_error("cirrussearch-too-busy-error"), "busy"),
    "API web page": (API, Reply(200, PAGE), "web page"),
    "API cut off": (API, cut(), "cut off"),
}
LASTING = {
    "banned": (
        SPARQL,
        Reply(403, b"You have been banned", {"Retry-After": "3"}),
        "403.*KGLINK_CONTACT",
    ),
    "v2 unlisted agent": (
        SPARQL,
        Reply(403, b"Unauthorized User-Agent"),
        "Unauthorized User-Agent",
    ),
    "API refusal": (API, Reply(403, PAGE), "403"),
    "no credentials": (SPARQL, Reply(401), "401.*password"),
    "gone": (SPARQL, Reply(404, PAGE), "404.*address"),
    "syntax": (SPARQL, Reply(400, b"SPARQL-QUERY: queryStr=x\nMalformedQueryException: y"), "y"),
    "too large": (SPARQL, Reply(413, PAGE), "413"),
    "sort limit": (SPARQL, Reply(500, b"Virtuoso 22023 Error SR353: Sorted TOP"), "SR353"),
    "v2 error": (
        SPARQL,
        as_json(500, errorType="federation_error", message=""),
        "federation_error",
    ),
    "QLever error under 200": (SPARQL, as_json(200, exception="memory", status="ERROR"), "memory"),
    "API error under 200": (API, api_error("missingparam"), "missingparam"),
    "no API": (API, as_json(200, hello="world"), "as a Wikibase"),
    "long outage": (SPARQL, Reply(429, b"", {"Retry-After": "3600"}), "left alone for 3"),
}


def milan(kg):
    return [match.iri for match in kg.find(["Milan"])[0]] == [WD + "Q490"]


def count(server, path):
    return sum(request.path == path for request in server.requests)


@pytest.mark.parametrize("name", PASSING)
def test_a_passing_failure_is_outlasted(wikidata, name):
    path, fault, _ = PASSING[name]
    wikidata.faults[path].append(fault)
    assert milan(connect("wikidata"))
    assert 2 <= count(wikidata, path) <= 6  # after a time-out, the batch comes in parts


@pytest.mark.parametrize("name", PASSING)
def test_retries_end_in_an_error_that_is_not_cached(wikidata, name):
    path, fault, message = PASSING[name]
    wikidata.faults[path].extend([fault] * 10)
    with pytest.raises(KglinkError, match=message):
        milan(connect("wikidata"))
    assert count(wikidata, path) <= 4
    wikidata.faults[path].clear()
    assert milan(connect("wikidata"))


@pytest.mark.parametrize("name", LASTING)
def test_a_lasting_failure_is_not_retried(wikidata, name):
    path, fault, message = LASTING[name]
    wikidata.faults[path].append(fault)
    with pytest.raises(KglinkError, match=message) as caught:
        milan(connect("wikidata"))
    assert count(wikidata, path) == 1
    assert str(caught.value).startswith(wikidata.url) and "\n" not in str(caught.value)


def test_a_refusal_stops_the_rest_of_a_batch_and_keeps_its_answers(wikidata):
    names, kg = [f"name {n}" for n in range(12)], connect("wikidata")
    wikidata.faults[API].extend([None] * 4 + [Reply(403)])
    with pytest.raises(KglinkError, match="403"):
        kg.find(names)
    assert count(wikidata, API) == 5
    kg.find(names)
    assert count(wikidata, API) == 13


@pytest.mark.parametrize("fault", [Reply(delay=30), Reply(200, b" " * 3000, drip=0.01)])
def test_a_hang_ends(wikidata, fault):
    wikidata.faults[SPARQL].append(fault)
    with pytest.raises(KglinkError, match=r"no whole reply in 0\.2 s"):
        connect("wikidata", timeout=0.2).query("ASK {}")


def test_an_endless_reply_ends(wikidata, monkeypatch):
    monkeypatch.setattr(client, "LARGEST_REPLY", 1 << 20)
    wikidata.faults[SPARQL].append(Reply(200, b" " * (2 << 20)))
    with pytest.raises(KglinkError, match="more than 1 MB"):
        connect("wikidata").query("ASK {}")


def test_a_time_out_shrinks_the_batch(wikidata):
    wikidata.faults[SPARQL].append(Reply(504))
    assert len(connect("wikidata").entities([f"{WD}Q{n}" for n in range(8)])) == 8
    assert [r.fields["query"].count("AS ?e)") for r in wikidata.requests][:2] == [8, 2]


def test_a_cut_off_graph_is_refused(wikidata):
    wikidata.faults[SPARQL].extend([cut()] * 4)
    with pytest.raises(KglinkError, match="cut off"):
        connect("wikidata").query("CONSTRUCT WHERE { ?s wdt:P31 ?o }")


def test_harmless_oddities(wikidata):
    def odd(reply):  # a raw control character, and QLever's extra key and type of count
        body = reply.body.replace(b"#integer", b"#int").replace(b"Mailand", b"Mai\x01land")
        return Reply(200, body[:-1] + b', "meta": {"query-time-ms": 1}}')

    def warned(reply):
        return as_json(200, warnings={"main": {"*": "Deprecated"}}, **json.loads(reply.body))

    wikidata.faults[SPARQL].extend([odd, odd])
    wikidata.faults[API].append(warned)
    kg = connect("wikidata")
    assert kg.find(["Milan"])[0][0].degree == 210
    assert kg.labels([WD + "Q490"], "de") == ["Mai\x01land"]


def test_back_off_doubles(wikidata, pauses):
    wikidata.faults[SPARQL].extend([Reply(503)] * 3)
    connect("wikidata").query("ASK {}")
    assert [1 <= pause / 2**n <= 1.25 for n, pause in enumerate(pauses)] == [True] * 3


@pytest.mark.parametrize("form", [lambda: "60", lambda: formatdate(pacing.now() + 60, usegmt=True)])
def test_retry_after_is_obeyed_by_other_clients_too(wikidata, pauses, form):
    wikidata.faults[SPARQL].append(Reply(429, b"", {"Retry-After": form()}))
    with pytest.raises(KglinkError, match="429"):
        connect("wikidata", retries=0).query("ASK {}")
    assert connect("wikidata").query("ASK {}").askAnswer
    assert 50 < sum(pauses) <= 60


@pytest.mark.parametrize("name", ["wikidata", "dbpedia"])
def test_no_network_names_the_ways_out(name, pauses):
    with pytest.raises(KglinkError, match=f"cannot be reached.*kglink load {name}.*--kg demo"):
        connect(name).find(["Milan"])  # at a closed port
    assert sum(pauses) < 2


def test_the_rate_without_a_contact(wikidata, pauses, monkeypatch, caplog):
    monkeypatch.delenv("KGLINK_CONTACT")
    client._ask_for_contact.cache_clear()
    starts = []
    for path in (API, SPARQL):  # the stand-in serves both from one host
        wikidata.faults[path].extend([lambda reply: starts.append(pacing.now()) or reply] * 12)
    with caplog.at_level(logging.WARNING):
        for n in range(12):
            connect("wikidata").find([f"name {n}"])
    assert all(later - earlier >= 60 for earlier, later in zip(starts, starts[10:], strict=False))
    assert sum(pauses) < 125
    assert caplog.text.count("KGLINK_CONTACT") == 1
    assert "(" not in wikidata.requests[0].headers["User-Agent"]


def test_the_rate_with_a_contact(wikidata, pauses):
    connect("wikidata").find([f"name {n}" for n in range(50)])
    assert not pauses
    for n in range(201 - len(wikidata.requests)):
        connect("wikidata").query(f"ASK {{}} # {n}")
    assert pauses
    agent = wikidata.requests[0].headers["User-Agent"].split()
    assert (agent[0].split("/")[0], agent[1]) == ("kglink", "(operator@example.org)")


def test_three_requests_at_most_run_at_once(wikidata):
    wikidata.faults[API].extend([lambda reply: Reply(200, reply.body, delay=0.1)] * 12)
    with ThreadPoolExecutor(12) as pool:
        [*pool.map(lambda n: connect("wikidata").find([f"a{n}"]), range(12))]
    assert wikidata.most_busy <= 3
    assert count(wikidata, API) == 12
