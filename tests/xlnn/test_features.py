import numpy as np
import pytest

from kglink import cache as caching
from kglink.candidates.pivots import phrases
from kglink.encoders.word_vectors import open_word_vectors
from kglink.pipeline import retrieve
from kglink.rankers.xlnn.catalogue import Settings
from kglink.rankers.xlnn.features import word_context
from kglink.rankers.xlnn.ranker import Parts


@pytest.fixture(scope="module")
def parts():
    return Parts(Settings(), "cpu")


@pytest.mark.parametrize(
    ("feature", "text"),
    [
        ("context", "[Mercury] is [poisonous]"),
        ("word_context", "[Mercury] ist [giftig]"),
        ("type", "[Mercury] ist ein Metall"),
        ("text_description", "[Mercury] è un veleno liquido"),
    ],
)
def test_context_speaks_for_the_less_prominent_namesake(parts, exact, feature, text):
    own = exact(text)
    [own] = parts.measure([own], [feature, "prominence"])
    assert own.candidates.features["prominence"] == pytest.approx([1, 0.1])
    assert own.candidates.features[feature][1] > own.candidates.features[feature][0] + 0.1


def test_given_context_counts_as_another_mention(parts, exact):
    own = exact("[Mercury]", values={"kind": ["liquid metal"]})
    [own] = parts.measure([own], ["context"])
    assert own.candidates.features["context"][1] == 1 > own.candidates.features["context"][0]


def test_connected_needs_a_triple(parts, exact):
    sets = [exact("[Mercury] and the [Sun]"), exact("[Mercury] and [Gold]")]
    sets = parts.measure(sets, ["connected"])
    assert [list(own.candidates.features["connected"]) for own in sets] == [[1, 0], [0, 0]]


def test_the_four_cosines_compare_cls_states(tiny, exact):
    from transformers import AutoModel, AutoTokenizer

    model, tokenizer = (kind.from_pretrained(tiny["bert"]) for kind in (AutoModel, AutoTokenizer))
    own = exact("Is [Gold] dear?")
    texts = {"mention": "Gold", "text": own.text, "name": "Gold", "description": "a precious metal"}
    states = {k: model(**tokenizer(v, return_tensors="pt"))[0][0, 0] for k, v in texts.items()}
    for left in ("mention", "text"):
        for right in ("name", "description"):
            [own] = Parts(Settings(mbert=tiny["bert"]), "cpu").measure(
                [own], [f"mbert_{left}_{right}"]
            )
            a, b = states[left].detach(), states[right].detach()
            cosine = float(a @ b / a.norm() / b.norm())
            assert own.candidates.features[f"mbert_{left}_{right}"] == pytest.approx(
                [cosine], abs=1e-6
            )


def test_equation_1_slides_a_window_over_aligned_vectors(aligned, exact):
    own = exact("[Mercury], [flüssiges Metall], [Gift]", "de")
    assert word_context(open_word_vectors(aligned, "cpu"), own) == pytest.approx([0, (1 + 0) / 2])


@pytest.mark.parametrize(
    ("text", "label"), [("[dänischen] Filme", "Denmark"), ("der [Eiffelturm]", "Eiffel Tower")]
)
def test_pivots_reach_a_name_that_the_graph_has_only_in_english(parts, batch, text, label):
    [own] = parts.sets(retrieve(batch(text), parts.retrievers))
    [own] = parts.measure([own], ["translation"])
    assert own.labels[own.candidates.features["translation"].argmax()] == label


def test_the_union_has_each_entity_once_and_keeps_to_its_limit(parts, batch):
    found = retrieve(batch("[Mercury]"), parts.retrievers, most=3).candidates
    assert len(set(found.iri)) == len(found) == 3
    assert found.retriever.tolist().count("exact") == 2


def test_phrases_keep_word_order_and_rank_by_mean_score():
    found = phrases([{"united": 0.6, "joint": 0.4}, {"states": 0.9, "lands": 0.1}])
    assert list(found) == ["united states", "joint states", "united lands", "joint lands"]
    assert found["joint states"] == pytest.approx(0.65)


def test_the_cache_computes_once_and_stays_bounded(cache, monkeypatch):
    asked = []

    def lengths(texts):
        asked.extend(texts)
        return np.array([[len(text)] for text in texts])

    monkeypatch.setattr(caching, "MAX_ROWS", 2)
    for texts in (["a", "bb", "a"], ["bb", "ccc"], ["a", "ccc"]):
        assert caching.remembered("model", texts, lengths)[:, 0].tolist() == [*map(len, texts)]
    assert asked == ["a", "bb", "ccc", "a"]
    (cache / "memo.sqlite").write_text("damaged")
    assert caching.remembered("model", ["bb"], lengths).tolist() == [[2]]
