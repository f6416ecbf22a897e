from dataclasses import replace

import numpy as np
import pytest

import kglink
from kglink.encoders.name_space import NameSpace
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
def glossaries(linker, tmp_path, monkeypatch):
    """Their folder in an empty cache. The encoder is loaded by now."""
    monkeypatch.setenv("KGLINK_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "glossaries"


@pytest.fixture
def placed(monkeypatch):
    names, place = [], NameSpace.place
    monkeypatch.setattr(NameSpace, "place", lambda s, new: names.extend(new) or place(s, new))
    return names


def best(kg, text, mention):
    """By a ranker that remembers nothing."""
    linker, start = kglink.Linker(kg, Saved.read("default").build("cpu")), text.index(mention)
    [link] = linker.link(text, mentions=[(start, start + len(mention))])
    return link.candidates[0].label


@pytest.mark.parametrize(("text", "mention", "label"), MEANT)
def test_a_name_is_reached_in_a_language_that_the_graph_lacks(graph, text, mention, label):
    assert best(graph(ENGLISH_ONLY), text, mention) == label


def test_an_added_entity_is_reached_and_alone_is_placed(graph, glossaries, placed, tmp_path):
    store = graph(ENGLISH_ONLY)
    best(store, *MEANT[0][:2])
    assert "Wars of the Roses" in placed
    placed.clear()
    more = tmp_path / "more.nt"
    more.write_text('<urn:x:wall> <http://www.w3.org/2000/01/rdf-schema#label> "Berlin Wall" .')
    kglink.add(store.source, more, progress=False)
    assert (
        best(store.source, "Quando è caduto il muro di Berlino?", "muro di Berlino")
        == "Berlin Wall"
    )
    assert "Wars of the Roses" not in placed
    assert len([*glossaries.iterdir()]) == 1


def test_a_damaged_or_unwritable_cache_changes_nothing(graph, glossaries):
    store, (text, mention, label) = graph(ENGLISH_ONLY), MEANT[0]
    best(store, text, mention)
    [file] = glossaries.iterdir()
    file.write_bytes(file.read_bytes()[:-9])
    assert best(store, text, mention) == label
    file.unlink()
    glossaries.rmdir()
    glossaries.touch()
    assert best(store, text, mention) == label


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
