"""Dumps as they are published, from the file to the answer."""

import pytest

from kg_loaders.load import add, load, remove
from kg_loaders.prefixes import expand


def test_a_wikidata_dump_takes_an_entity_and_gives_it_up(shared, tmp_path, found):
    samples = shared / "data/samples/wikidata"
    store = load(tmp_path / "wd", samples / "dump_20151109_five.json", lang="en,de", progress=False)
    assert {tag[:2] for tag in store.info()["languages"]} == {"de", "en"}
    before = set(store)
    add(store.path, samples / "entitydata_Q42_2025_mul.json", progress=False)
    assert found(store, "douglas adams") == ["Q42"]
    assert store.query("ASK { wd:Q42 wdt:P31 wd:Q5 }").askAnswer
    assert set(remove(store.path, "wd:Q42", progress=False)) == before


@pytest.mark.parametrize(
    ("release", "name"),
    [("2014", "AbacuS"), ("2015-10", "KLM"), ("3.4", "!Hero"), ("lookup", "Berlin")],
)
def test_each_dbpedia_set_loads(shared, tmp_path, release, name):
    files = sorted((shared / "data/samples/dbpedia" / release).iterdir())
    store = load(tmp_path / "store", files, workers=1, progress=False)
    assert store.find([name])[0][0].iri.replace("%21", "!") == expand(f"dbr:{name}")
    assert not [iri for iri in store if "Category:" in iri]
