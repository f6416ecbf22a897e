import json
from urllib.parse import quote

import jsonschema
import pandas as pd
import pytest
import reconciler
import requests
from referencing import Registry, Resource
from referencing.jsonschema import DRAFT7

from kglink import Linker

WD, WDT = "http://www.wikidata.org/entity/", "http://www.wikidata.org/prop/direct/"
SHOP = "http://shop.example/kg#"


@pytest.fixture(scope="module")
def standard(shared):
    return shared / "reference/recorded/reconciliation-0.2"


@pytest.fixture(scope="module")
def valid(standard):
    """Checks a reply against one of the standard's schemas, and hands it on."""
    schemas = {f.stem: json.loads(f.read_text()) for f in (standard / "schemas").glob("*.json")}
    kind = schemas["type"]
    registry = Registry().with_resource(kind["$id"], Resource(kind, DRAFT7))

    def check(name, reply):
        jsonschema.Draft7Validator(schemas[name], registry=registry).validate(reply.json())
        return reply.json()

    return check


def ask(url, query=None, type=None, properties=(), **more):
    pairs = [{"pid": pid, "v": v} for pid, v in dict(properties).items()]
    asked = {"query": query, "type": type, "properties": pairs, **more}
    queries = json.dumps({"q0": {name: value for name, value in asked.items() if value}})
    return requests.post(f"{url}/reconcile", {"queries": queries}).json()["q0"]["result"]


def test_the_manifest_leads_to_services_that_keep_to_the_schemas(url, valid):
    manifest = valid("manifest", requests.get(f"{url}/reconcile"))
    for kind, schema, prefix, expected in [
        ("entity", "entities", "marie cu", WD + "Q7186"),
        ("entity", "entities", "Mailand", WD + "Q490"),
        ("type", "types", "hum", WD + "Q5"),
        ("type", "types", "Q515", WD + "Q515"),
        ("property", "properties", "date of b", WDT + "P569"),
        ("property", "properties", "iata", WDT + "P238"),
    ]:
        service = manifest["suggest"][kind]
        reply = requests.get(service["service_url"] + service["service_path"], {"prefix": prefix})
        assert valid(f"suggest-{schema}-response", reply)["result"][0]["id"] == expected
    service = manifest["extend"]["propose_properties"]
    reply = requests.get(service["service_url"] + service["service_path"], {"type": WD + "Q5"})
    proposed = valid("data-extension-property-proposal", reply)["properties"]
    assert "date of birth" in [own["name"] for own in proposed[:4]]


def test_suggestions_come_in_pages(url):
    first, second = (
        requests.get(f"{url}/reconcile/suggest/entity", {"prefix": "m", "cursor": n}).json()
        for n in (0, 5)
    )
    assert first["result"][5:] == second["result"][:5] != []


def test_the_standard_s_examples_are_answered_or_refused(url, valid, standard):
    files = list((standard / "examples/reconciliation-query-batch").glob("*/*.json"))
    assert len(files) > 5
    for file in files:
        reply = requests.get(f"{url}/reconcile", {"queries": file.read_text()})
        if file.parent.name == "valid":
            keys = json.loads(file.read_text()).keys()
            assert valid("reconciliation-result-batch", reply).keys() == keys
        else:
            assert reply.status_code == 400


def test_candidates_keep_to_the_schema_and_the_limit(url, valid):
    queries = {"a": {"query": "Mercury", "limit": 2}, "b": {"query": " "}, "c": {"query": "qqxz"}}
    reply = requests.post(f"{url}/reconcile", {"queries": json.dumps(queries)})
    results = valid("reconciliation-result-batch", reply)
    assert [len(own["result"]) for own in results.values()] == [2, 0, 0]


def test_only_a_sure_candidate_is_a_match(url, shop_url, serve, linker):
    score = ask(url, "Marie Curie")[0]["score"]
    for least, expected in ((score, True), (score + 0.001, False)):
        assert ask(serve(linker, match_score=least), "Marie Curie")[0]["match"] is expected
    assert [own["match"] for own in ask(shop_url, "Zorblat")] == [False, False]
    [lone, *_] = ask(serve(Linker("demo", "prior")), "Marie Curie")
    assert lone["score"] > 0.9
    assert not lone["match"]  # a share of popularity is no probability


def test_types_restrict_with_their_subclasses(url, shop_url):
    assert ask(url, "Washington", "Q215627")[0]["type"] == [{"id": WD + "Q5", "name": "human"}]
    assert WD + "Q23" not in [own["id"] for own in ask(url, "Washington", WD + "Q2221906")]
    assert ask(url, "Washington", "Q0") == []
    both = [SHOP + "Tool", SHOP + "Gift"]
    assert len(ask(shop_url, "Zorblat", both, type_strict="any")) == 2
    assert [c["id"] for c in ask(shop_url, "Zorblat", both, type_strict="all")] == [SHOP + "new"]


@pytest.mark.parametrize("query", ["Zorblat", "the thing on the top shelf", None])
@pytest.mark.parametrize(("sku", "name"), [("ZB-1001", "old"), ("ZB-2002", "new")])
def test_an_identifier_decides(shop_url, query, sku, name):
    best = ask(shop_url, query, properties={SHOP + "sku": sku})[0]
    assert (best["id"], best["match"]) == (SHOP + name, True)


def test_a_date_alone_is_no_identifier(shop_url):
    [found] = ask(shop_url, properties={SHOP + "made": "1961-04-12"})
    assert (found["id"], found["match"]) == (SHOP + "old", False)


@pytest.mark.parametrize(
    ("pid", "value", "name"),
    [
        ("made", "1961-04-12T00:00Z", "old"),
        ("made", "2004-2-4", "new"),
        ("made", 1961, "old"),
        ("made", 2004.0, "new"),
        ("maker", {"id": SHOP + "acme", "name": "Acme"}, "old"),
        ("maker", ["Brill and Quill"], "new"),
    ],
)
def test_properties_tell_namesakes_apart(shop_url, pid, value, name):
    best, second = ask(shop_url, "Zorblat", properties={SHOP + pid: value})
    assert best["id"] == SHOP + name
    assert best["score"] > 5 * second["score"]


def test_extension_gives_each_value_its_type(shop_url, valid):
    expected = {
        SHOP + "made": [{"date": "1961-04-12T00:00:00Z"}],
        SHOP + "patent": [{"str": "1960"}],
        SHOP + "weight": [{"float": 1.5}],
        SHOP + "teeth": [{"int": 40}],
        SHOP + "motto": [{"str": "scharf"}],
        SHOP + "maker": [{"id": SHOP + "acme", "name": "Acme Works"}],
        SHOP + "sells": [],
        "schema:description": [{"str": "a saw"}],
    }
    asked = {"ids": [SHOP + "old", "gone"], "properties": [{"id": id} for id in expected]}
    reply = requests.post(f"{shop_url}/reconcile?lang=de", {"extend": json.dumps(asked)})
    extended = valid("data-extension-response", reply)
    assert extended["rows"] == {SHOP + "old": expected, "gone": {id: [] for id in expected}}
    assert extended["meta"][0]["name"] == "first made"


@pytest.mark.parametrize("safe", ["", ":/&+", ":/&+%"])
def test_a_preview_finds_its_entity_however_the_id_is_escaped(shop_url, safe):
    pattern = requests.get(f"{shop_url}/reconcile").json()["preview"]["url"]
    iri = "http://shop.example/B&Q+Co_100%25"
    assert "Brill and Quill" in requests.get(pattern.replace("{{id}}", quote(iri, safe))).text
    assert requests.get(pattern.replace("{{id}}", "gone")).status_code == 404


def test_the_reconciler_client(url):
    frame = pd.DataFrame({"city": ["Cambridge", "Mailand"], "country": ["United States", "Italy"]})
    found = reconciler.reconcile(
        frame["city"],
        type_id="Q515",
        property_mapping={"P17": frame["country"]},
        reconciliation_endpoint=f"{url}/reconcile",
    )
    assert list(found["id"]) == [WD + "Q49111", WD + "Q490"]
    assert list(found["type"]) == ["city", "city"]
