import bz2
import json
import re

import pytest
import rdflib

import kglink
from kg_loaders.names import key, without_qualifier
from kg_loaders.prefixes import PREFIXES
from kglink.sources import DEMO

WD = PREFIXES["wd"]


@pytest.fixture(scope="module")
def triples():
    return rdflib.Graph().parse(DEMO)


def test_everything_that_it_refers_to_has_a_label(triples):
    used = {term for t in triples for term in t if str(term).startswith((WD, PREFIXES["wdt"]))}
    assert used == set(triples.subjects(rdflib.RDFS.label))
    assert len(kglink.open_kg("demo").backend) == sum(term.startswith(WD) for term in used) == 249


@pytest.mark.parametrize(
    ("name", "least"),
    {"Paris": 5, "Mercury": 4, "Georgia": 2, "Michael Jordan": 2, "Washington": 3}.items(),
)
def test_it_has_namesakes(name, least):
    assert len(kglink.open_kg("demo").backend.find([name])[0]) >= least


def test_each_iri_bears_the_same_name_in_wikidata(triples, shared):
    ours = {}
    for predicate in (rdflib.RDFS.label, rdflib.SKOS.altLabel):
        for iri, name in triples.subject_objects(predicate):
            if iri.startswith(WD):
                ours.setdefault(iri[len(WD) :], set()).add(key(without_qualifier(name)))
    with bz2.open(shared / "data/wikidata/entities.json.bz2") as lines:
        for line in lines:
            if (item := re.search(rb'"id":"(Q\d+)"', line[:50])) and item[1].decode() in ours:
                entity = json.loads(line.rstrip(b",\n"))
                theirs = [label["value"] for label in entity["labels"].values()]
                theirs += [sitelink["title"] for sitelink in entity["sitelinks"].values()]
                assert ours.pop(entity["id"]) & {key(without_qualifier(n)) for n in theirs}, theirs
    assert not ours
