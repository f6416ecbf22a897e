"""A matcher that was trained on a tiny set, as its user meets it."""

import pickle
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kglink
from kglink.encoders.loading import load_encoder
from kglink.rankers.matcher.reader import Reader

QUESTION = "was mercury a rock singer"


def scores(result):
    return {(k.start, c.iri): c.score for k in result for c in k.candidates}


def test_it_overfits_a_tiny_set(gold, linker):
    assert kglink.evaluate(gold, linker, progress=False)["f1"] == 1


def test_a_model_that_never_saw_a_capital_ignores_case(linker):
    assert scores(linker.link(QUESTION.title())) == scores(linker.link(QUESTION)) != {}


def test_context_decides_a_bare_name(linker):
    for context, name in ("toxic metal", "element"), ("rock singer", "singer"):
        assert linker.link("mercury", mentions=[(0, 7)], context=context)[0].iri == f"urn:x:{name}"


def test_given_spans_do_not_compete(linker):
    [alone] = linker.link(QUESTION, mentions=[(4, 11)])
    twice = linker.link(QUESTION, mentions=[(4, 11), (4, 11)])
    assert [link.score for link in twice] == pytest.approx([alone.score] * 2)


@settings(max_examples=15)
@given(st.lists(st.lists(st.text(max_size=8) | st.sampled_from(QUESTION.split())).map(" ".join)))
def test_a_batch_equals_single_calls_on_any_text(linker, texts):
    for text, result in zip(texts, linker.link_many(texts, threshold=0), strict=True):
        assert scores(result) == pytest.approx(scores(linker.link(text, threshold=0)), abs=0.02)
        assert all(text[link.start : link.end] == link.mention for link in result)


@pytest.mark.parametrize("text", ["", " ?! ", "\ud800 mercury", "İİ mercury " * 200])
def test_odd_texts_link(linker, text):
    assert all(text[k.start : k.end] == k.mention for k in linker.link(text, context="\ud800"))


def test_the_explanation_has_the_triples_and_the_matrices(linker):
    [link] = pickle.loads(pickle.dumps(linker.link(QUESTION)))
    evidence = link.explain().candidates[0].evidence
    assert evidence.triples == ("Mercury member Queen",)
    description, triple = evidence.similarities
    assert (description.rows, description.columns) == (QUESTION.split(), ["rock", "singer"])
    assert triple.columns == ["Mercury", "member", "Queen"]
    assert np.argmax(description.values, axis=0).tolist() == [3, 4]


def test_the_heat_map_has_a_cell_for_each_value_and_escapes_text(linker, tmp_path):
    explanation = linker.link("mercury <&\0 singer", mentions=[(0, 7)])[0].explain()
    explanation.heat_map().save(tmp_path / "map.svg")
    svg = ElementTree.parse(tmp_path / "map.svg")
    matrices = [s.values for c in explanation.candidates for s in c.evidence.similarities]
    assert len(svg.findall(".//{*}g/{*}rect")) == sum(map(np.size, matrices)) > 0
    assert "<&" in [text.text for text in svg.findall(".//{*}text")]
    assert explanation.heat_map()._repr_svg_() == (tmp_path / "map.svg").read_text("utf-8")


def test_a_heat_map_needs_the_matcher(kg):
    with pytest.raises(kglink.KglinkError, match="matcher"):
        kglink.link("Mercury", kg, "prior", mentions=[(0, 7)])[0].explain().heat_map()


def test_the_folder_can_be_moved_and_names_no_path(kg, trained, linker, tmp_path):
    assert str(trained.parent) not in (trained / "ranker.json").read_text()
    shutil.copytree(trained, tmp_path / "moved")
    assert scores(kglink.link(QUESTION, kg, tmp_path / "moved")) == scores(linker.link(QUESTION))


def test_the_cache_saves_work_and_changes_nothing(encoder, tmp_path, monkeypatch):
    reader, texts = Reader(load_encoder(str(encoder), "cpu"), False), ["wild cat", ""]
    monkeypatch.setenv("KGLINK_CACHE", str(tmp_path))
    expected = reader.vectors(texts)
    np.testing.assert_equal(reader.cached_vectors(texts), expected)
    with monkeypatch.context() as patch:
        patch.setattr(Reader, "encode", None)
        np.testing.assert_equal(reader.cached_vectors(texts), expected)
    for file in tmp_path.iterdir():
        file.write_bytes(b"damaged" * 999)
    np.testing.assert_equal(reader.cached_vectors(texts), expected)
