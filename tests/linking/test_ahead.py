from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

import kglink
from kglink import KglinkError
from kglink import cache as caching
from kglink.batch import Scores
from kglink.cli.encode import encode
from kglink.encoders.quantised import QuantisedEncoder
from kglink.rankers.folder import Saved, load_ranker

NAMESAKES = "".join(f':e{i} rdfs:label "Ada Quill" . :hub :knows :e{i} .' for i in range(300))
PLACES = """
:hub rdfs:label "Brine Works" ; rdfs:comment "a salt factory" ; :in :town .
:town rdfs:label "Saltby" ; rdfs:comment "a town on the coast" .
"""


@pytest.fixture
def cache(linker, tmp_path, monkeypatch):
    """An empty cache, but for the encoder, which is loaded by now."""
    monkeypatch.setenv("KGLINK_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def noting(computed):
    """A ranker that keeps a row for each candidate."""

    def score(batch):
        iris = batch.candidates.iri.tolist()
        caching.stored("own", iris, lambda new: computed.extend(new) or [b"."] * len(new))
        return Scores(np.zeros(len(iris)))

    return replace(load_ranker("prior"), reranker=score)


def test_each_entity_is_encoded_once_and_never_forgotten(graph, cache, monkeypatch):
    monkeypatch.setattr(caching, "MAX_ROWS", 5)
    store, computed = graph(NAMESAKES + PLACES), []
    linker = kglink.Linker(store, noting(computed))
    assert linker.encode_graph() == len(store) == 302
    others = []
    for _ in range(2):
        caching.stored(
            "other", list("abcdefgh"), lambda new: others.extend(new) or [b"."] * len(new)
        )
    assert "".join(others) == "abcdefghabc"
    linker.encode_graph()
    assert sorted(computed) == sorted(store)


def test_a_limit_takes_the_most_prominent(graph, cache):
    store, computed = graph(PLACES + ":hub :near :town ."), []
    assert kglink.Linker(store, noting(computed)).encode_graph(limit=1) == 1
    assert "http://example.org/town" in computed


@pytest.mark.parametrize("name", ["default", "matcher", "xlnn"])
def test_linking_then_encodes_nothing_of_the_graph(name, graph, cache, monkeypatch):
    store, read = graph(PLACES), []
    kglink.Linker(store, Saved.read(name).build("cpu")).encode_graph()
    linker, real = kglink.Linker(store, Saved.read(name).build("cpu")), QuantisedEncoder.encode
    monkeypatch.setattr(
        QuantisedEncoder, "encode", lambda own, texts: read.extend(texts) or real(own, texts)
    )
    [link] = linker.link("Who owns Brine Work?", mentions=[(9, 19)])
    assert link.candidates[0].label == "Brine Works"
    assert read
    assert not [text for text in read if "salt" in text.lower() or "works" in text.lower()]


def test_a_ranker_that_needs_nothing_says_so(cache, graph):
    result = CliRunner().invoke(encode, ["--kg", graph(PLACES).source, "--ranker", "fast"])
    assert (result.exit_code, result.output) == (
        0,
        "Ready: fast needs no encoding of each entity.\n",
    )


def test_work_that_could_not_be_kept_is_refused(graph, cache):
    linker = kglink.Linker(graph(PLACES), noting([]))
    (cache / caching.FILE).mkdir(parents=True)
    with pytest.raises(KglinkError, match="cannot be kept"):
        linker.encode_graph()
    linker.link("Saltby", mentions=[(0, 6)])
    with pytest.raises(KglinkError, match="kglink pull"):
        kglink.Linker("http://127.0.0.1:1/sparql", "fast").encode_graph()
