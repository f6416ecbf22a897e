import json
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
from click.testing import CliRunner

from kglink import KglinkError, Linker
from kglink.cli import main

TEXTS = [
    "Wo wurde Marie Curie geboren?",
    "🎉👩‍🔬 off to Lisbon",
    "Oslo, then Bergen,\tthen Oslo again.",
    "京都から大阪まで",
    "half an emoji \ud83c in Lisbon",
    "",
]


def post(url, body):
    return requests.post(f"{url}/link", json=body)


def test_a_text_gives_the_json_of_the_command_line(url):
    printed = CliRunner().invoke(main, ["link", TEXTS[0], "--kg", "demo", "--ranker", "fast"])
    reply = post(url, {"text": TEXTS[0]}).json()
    assert reply == json.loads(printed.stdout)
    assert reply["links"][0]["label"] == "Marie Curie"


def test_a_batch_keeps_its_order_and_ids(url, linker):
    records = [*TEXTS, {"id": 7, "text": "Milan", "lang": "de", "mentions": [[0, 5]]}]
    expected = [result.to_dict() for result in linker.link_many(records)]
    assert post(url, records).json() == post(url, {"texts": records}).json() == expected
    assert post(url, []).json() == []


def test_options_reach_the_linker(url, linker):
    options = {"types": ["wd:Q5"], "top_k": 1, "threshold": 0.01, "lang": "ru"}
    expected = linker.link("Washington", **options).to_dict()
    assert expected != linker.link("Washington").to_dict()
    assert post(url, {"text": "Washington", **options}).json() == expected
    assert post(url, {"texts": ["Washington"], **options}).json() == [expected]


def test_json_needs_no_content_type(url):
    form = {"Content-Type": "application/x-www-form-urlencoded"}  # what `curl -d` sends
    reply = requests.post(f"{url}/link", data='{"text": "in Zürich"}'.encode(), headers=form)
    assert reply.json()["links"][0]["mention"] == "Zürich"


def test_concurrent_clients_get_the_answers_of_link(url, linker):
    asked = [{"text": text, "top_k": k} for text in TEXTS for k in (1, 2)] * 8
    with ThreadPoolExecutor(32) as pool:
        replies = list(pool.map(lambda body: post(url, body).json(), asked))
    assert replies == [linker.link(**body).to_dict() for body in asked]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("{", "JSON"),
        ("", "required"),
        ('"Paris"', "dictionary"),
        ('{"text": 5}', "text"),
        ('{"text": "Paris", "mentions": [[0, 9]]}', "no span"),
        ('{"text": "Paris", "mentions": [5]}', "pairs of offsets"),
        ('{"text": "Paris", "threshold": 2}', "threshold"),
        ('{"text": "Paris", "threshold": NaN}', "threshold"),
        ('{"text": "Paris", "types": "wd:Q0"}', "no class"),
        ('{"texts": "Paris"}', "list"),
        ('{"text": "Paris", "kg": "other.ttl"}', "kg"),
        ('{"text": "Paris", "ranker": "folder"}', "ranker"),
        ('{"text": "Paris", "where": "SERVICE <urn:x> { ?entity ?p ?o }"}', "where"),
        ("[" * 100_000, "body"),
    ],
    ids=lambda value: value[:40],
)
def test_a_bad_request_is_told_its_fault(url, body, cause):
    reply = requests.post(f"{url}/link", data=body)
    assert reply.status_code == 400
    assert cause in reply.json()["error"]


def test_a_failing_graph_is_an_error_and_never_no_links(serve, monkeypatch):
    def find(*_, **__):
        raise KglinkError("The endpoint is down.")

    url = serve(linker := Linker("demo", "fast"))
    monkeypatch.setattr(linker.kg.backend, "find", find)
    suggested = requests.get(f"{url}/reconcile/suggest/entity?prefix=Oslo")
    for reply in (post(url, {"text": "Oslo"}), suggested):
        assert (reply.status_code, reply.json()["error"]) == (502, "The endpoint is down.")
    monkeypatch.undo()
    assert post(url, {"text": "Oslo"}).json()["links"]


def test_openapi_describes_every_service(url):
    paths = requests.get(f"{url}/openapi.json").json()["paths"]
    assert {"/link", "/reconcile", "/nif", "/rest/annotate", "/health"} <= paths.keys()
    assert "requestBody" in paths["/link"]["post"]
    operations = [own["operationId"] for path in paths.values() for own in path.values()]
    assert len(operations) == len(set(operations))


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "advice"),
    [
        ("GET", "/link?text=Oslo", None, 405, "POST {"),
        ("GET", "/docs", None, 404, "/openapi.json"),
        ("POST", "/link", b"Oslo", 400, 'such as {"text": "Oslo"}'),
        ("POST", "/link", b'{"text": "a"}\n{"text": "b"}', 400, "not one JSON value"),
        ("POST", "/link", b'{"txt": "Oslo"}', 400, "body.text: Field required"),
        ("POST", "/link", '{"text": "Zürich"}'.encode("cp1252"), 400, "UTF-8"),
        ("POST", "/nif", '<a:a> <a:b> "Zürich" .'.encode("cp1252"), 400, "UTF-8"),
        ("GET", "/rest/annotate?text=Z%FCrich", None, 400, "UTF-8"),
        ("POST", "/rest/annotate", b'{"text": "Oslo"}', 400, "text=..."),
        ("POST", "/reconcile", b'{"q0": {"query": "Oslo"}}', 400, "queries=JSON"),
    ],
)
def test_a_usual_mistake_is_never_answered_with_no_links(url, method, path, body, status, advice):
    reply = requests.request(method, url + path, data=body)
    assert reply.status_code == status
    assert advice in reply.json()["error"]


def test_a_reply_has_the_entities_and_on_request_unknown_names(url):
    reply = post(url, {"text": "Marie Curie met Zorba Quill. Curie left.", "unlinked": True}).json()
    assert [(e["label"], len(e["spans"])) for e in reply["entities"]] == [
        ("Marie Curie", 2),
        ("Zorba Quill", 1),
    ]
