from dataclasses import replace

import numpy as np
import pytest

import kglink
from kglink.candidates import dense
from kglink.rankers.default.ranker import shipped_static
from kglink.rankers.folder import Saved

ENGLISH_ONLY = """
:dk rdfs:label "Denmark" ; rdfs:comment "country in Europe" .
:se rdfs:label "Sweden" ; rdfs:comment "country in Europe" .
:cz rdfs:label "Czech Republic" ; rdfs:comment "country in Europe" .
:war rdfs:label "Cold War" ; rdfs:comment "tension between two blocs" .
:roses rdfs:label "Wars of the Roses" ; rdfs:comment "civil wars in England" .
:esa rdfs:label "European Space Agency" ; rdfs:comment "space organisation" .
"""
MEANT = [
    ("Zeig mir alle dänischen Filme.", "dänischen", "Denmark"),
    ("Quali sono le città svedesi?", "svedesi", "Sweden"),
    ("Quand a fini la guerre froide ?", "guerre froide", "Cold War"),
    ("Где находится Чешская Республика?", "Чешская Республика", "Czech Republic"),
    ("Who leads the ESA?", "ESA", "European Space Agency"),
]


@pytest.fixture
def indexes(linker, tmp_path, monkeypatch):
    """Their folder in an empty cache, with none kept in memory. The encoder is loaded by now."""
    monkeypatch.setattr(dense._indexes, "get", lambda keys, load: load(keys))
    monkeypatch.setenv("KGLINK_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "arrays"


@pytest.fixture
def indexed(monkeypatch):
    names, build = [], dense.VectorIndex.build
    monkeypatch.setattr(
        dense.VectorIndex, "build", lambda new, static: names.extend(new) or build(new, static)
    )
    return names


def best(kg, text, mention):
    linker, start = kglink.Linker(kg, Saved.read("default").build("cpu")), text.index(mention)
    [link] = linker.link(text, mentions=[(start, start + len(mention))])
    return link.candidates[0].label


@pytest.mark.parametrize(("text", "mention", "label"), MEANT)
def test_a_name_is_reached_in_a_language_that_the_graph_lacks(graph, text, mention, label):
    assert best(graph(ENGLISH_ONLY), text, mention) == label


def test_an_added_entity_is_reached_and_alone_is_indexed(graph, indexes, indexed, tmp_path):
    store = graph(ENGLISH_ONLY + " ".join(f':n{n} rdfs:label "Zq{n}" .' for n in range(2000)))
    best(store, *MEANT[0][:2])
    assert "Wars of the Roses" in indexed
    indexed.clear()
    more = tmp_path / "more.nt"
    more.write_text('<urn:x:wall> <http://www.w3.org/2000/01/rdf-schema#label> "Berlin Wall" .')
    kglink.add(store.source, more, progress=False)
    assert (
        best(store.source, "Quando è caduto il muro di Berlino?", "muro di Berlino")
        == "Berlin Wall"
    )
    assert "Wars of the Roses" not in indexed


def test_a_damaged_or_unwritable_cache_changes_nothing(graph, indexes):
    store, (text, mention, label) = graph(ENGLISH_ONLY), MEANT[0]
    best(store, text, mention)
    [file] = indexes.iterdir()
    whole = file.read_bytes()
    for damaged in whole[:-9], whole[:-500] + bytes(500):
        file.write_bytes(damaged)
        assert best(store, text, mention) == label
        assert file.read_bytes() == whole
    file.unlink()
    indexes.rmdir()
    indexes.touch()
    assert best(store, text, mention) == label


def test_an_alias_is_reached_by_meaning(graph):
    kg = graph(ENGLISH_ONLY + ':x rdfs:label "Project 7" ; skos:altLabel "Berlin Wall" .')
    assert best(kg, "Quando è caduto il muro di Berlino?", "muro di Berlino") == "Project 7"


def test_an_index_of_many_lists_finds_what_a_scan_would(linker, monkeypatch):
    monkeypatch.setattr(dense, "_FAMOUS", 50)
    monkeypatch.setattr(dense, "_LIST", 5)
    static, names = (
        shipped_static("cpu"),
        sorted({m.name for m in linker.kg.backend.prominent(400)}),
    )
    arrays = dense.VectorIndex.build(names, static)
    assert len(arrays["centroids"]) > 2 * dense._PROBES
    index = dense.VectorIndex(arrays)
    for name, vector in zip(names, static.names(names), strict=True):
        assert name in [found for _, _, found in index.search(vector, famous=False)]


def test_a_ranker_reads_its_features_by_name(linker):
    saved = Saved.read("default")
    settings, weights = dict(saved.settings), dict(saved.weights)
    for name in "first", "second":
        settings[name] = settings[name] | {"columns": settings[name]["columns"][::-1]}
        weights[f"{name}.hidden"] = np.flipud(weights[f"{name}.hidden"])
    turned = kglink.Linker("demo", replace(saved, settings=settings, weights=weights).build("cpu"))
    text = "Was Marie Curie born in Warsaw?"
    assert len(turned.link(text)) == 2
    assert turned.link(text).to_dict() == linker.link(text).to_dict()
