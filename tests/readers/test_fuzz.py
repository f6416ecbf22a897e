"""Spoils good files at random. A reader gives facts or a KglinkError, and never another error."""

import json
import random
from contextlib import suppress

import pytest

from kg_loaders.errors import KglinkError
from kg_loaders.facts import Role
from kg_loaders.prefixes import PREFIXES, expand
from kg_loaders.profiles import get_profile
from kg_loaders.readers import jsonld
from kg_loaders.readers.popularity import popularity
from kg_loaders.store.indexing.shards import write_shard

ROUNDS = 150
LABEL, XSD = expand("rdfs:label"), PREFIXES["xsd"]
TIME = {"time": "+1582-10-05T00:00:00Z", "precision": 11, "calendarmodel": expand("wd:Q1985786")}
ITEM = {
    "id": "Q1",
    "labels": {"en": {"value": "Zürich (city)"}},
    "claims": {"P1": [{"mainsnak": {"datavalue": {"type": "time", "value": TIME}}}]},
    "sitelinks": {"enwiki": {"title": "Zurich"}},
}
NODE = {"@id": "a:a", "name": ["A", {"@value": "B", "@language": "de"}], "size": 1.5}
FILES = {
    "table.csv": 'Title\nid,label_de,aliases,type,views,wdt:P1\n1,"A, b",c|d,City,1 500,wd:Q2\n',
    "table.jsonl": '{"id": 1, "label": {"en": "A"}, "aliases": ["b"], "lang": "de", "x": 0.5}\n'
    * 2,
    "dump.json": f"[\n{json.dumps(ITEM)},\n{json.dumps(ITEM)}\n]\n",
    "entitydata.json": json.dumps({"entities": {"Q1": ITEM}}, indent=0),
    "lines.nt": f'<a:a> <a:b> "+05.0"^^<{XSD}decimal> .\n<a:a> <a:b> "1952-3"^^<{XSD}date> .\n',
    "turtle.ttl": f'@prefix a: <a:> .\na:a <{LABEL}> "A"@en ; a:b <<( a:a a:b 1 )>> .\n',
    "graph.jsonld": json.dumps({"@context": "https://schema.org", "@graph": [NODE, NODE]}),
    "list.jsonld": json.dumps([NODE | {"@context": ["https://schema.org"]}]),
    "xml.rdf": (
        '<?xml version="1.0" encoding="UTF-8"?><!DOCTYPE r [<!ENTITY e "A">]>'
        f'<RDF xmlns="{PREFIXES["rdf"]}"><Description><value>&e;</value></Description></RDF>'
    ),
}
PROFILE = """extends = ["generic"]
prefixes.ex = "http://example.org/"
predicates.label = ["ex:name"]
rewrite."ex:a" = "ex:b"
[[scopes]]
iris = 'http://(a|b){1,2}'
subjects.exclude = ['x+']
"""
PIECES = [
    *(bytes([byte]) for byte in b"\"',;|\t\n\r\\[]{}<>&:=@#. 0-\0\xff"),
    *(b"null", b"true", b"[]", b"{}", b"1e999", b"9" * 30, b"\\ud83d", b"\\u0000", b"hex"),
    *(text.encode() for text in "\ufeff²٣東"),
]


def spoilt(text):
    pick = random.Random(0)
    for _ in range(ROUNDS):
        data = bytearray(text.encode())
        for _ in range(pick.randint(1, 3)):
            start = pick.randrange(len(data))
            data[start : start + pick.choice((0, 0, 1, 2, 5, 20))] = pick.choice(PIECES)
        yield bytes(data)


@pytest.mark.parametrize("name", FILES)
def test_a_spoilt_source(read, write, monkeypatch, tmp_path, name):
    monkeypatch.setattr(jsonld, "_SMALL_BYTES", 0)
    whole = read(write(name, FILES[name]))
    assert whole.records and not whole.skipped
    for data in spoilt(FILES[name]):
        with suppress(KglinkError):
            whole.facts += read(write(name, data)).facts
    assert all([*map(type, fact)] == [str, Role, str, str, str] for fact in whole.facts)
    write_shard(whole, tmp_path / "shard")


def test_a_spoilt_line_costs_no_other(read, write):
    good = [f'<a:{n}> <{LABEL}> "name {n}" .'.encode() for n in range(ROUNDS + 1)]
    bad = spoilt(f'<b:b> <{LABEL}> "a \\"b\\""@en .')
    lines = [line for pair in zip(good, bad, strict=False) for line in pair]
    reading = read(write("a.nt", b"\n".join([*lines, good[-1]])))
    assert reading.values(Role.LABEL) >= {f"name {n}" for n in range(ROUNDS + 1)}
    assert len(reading.skipped) > ROUNDS / 2


def test_a_spoilt_popularity_file(write):
    counts = []
    for data in spoilt("Entity;QRank\nQ1;1 500\n<http://example.org/a>;0,5\n"):
        with suppress(KglinkError):
            counts += popularity(write("a.csv", data))
    assert counts and all(iri and count >= 0 for iri, count in counts)


def test_a_spoilt_profile(write):
    statement = ("http://a/", "http://example.org/name", "A", "")
    outcomes = set()
    for data in spoilt(PROFILE):
        with suppress(KglinkError):
            outcomes |= {fact[1] for fact in get_profile(write("a.toml", data)).facts([statement])}
    assert Role.LABEL in outcomes
