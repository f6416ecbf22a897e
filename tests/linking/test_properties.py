from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

import kglink

NAMES = ["Paris", "marie curie", "上海", "Zu\u0308rich", "İZMIR", "O'Hare", "New York Times", "<s>"]
TEXTS = st.lists(
    st.one_of(st.sampled_from(NAMES), st.text(st.characters(), max_size=8), st.just(" ")),
    max_size=12,
).map("".join)


@pytest.fixture(scope="module", params=["default", "fast", "prior"])
def any_linker(request):
    return kglink.Linker("demo", request.param)


@given(TEXTS)
def test_links_are_separate_spans_of_the_text_and_in_the_graph(any_linker, text):
    result = any_linker.link(text, threshold=0.01)
    for link in result:
        assert text[link.start : link.end] == link.mention != ""
        assert any_linker.kg.entity(link.iri).iri == link.iri
        assert 0.01 <= link.score <= 1
    assert all(left.end <= right.start for left, right in pairwise(result))


@given(st.lists(TEXTS, max_size=4))
def test_a_batch_equals_single_calls(any_linker, texts):
    assert list(any_linker.link_many(texts)) == [any_linker.link(text) for text in texts]


@given(TEXTS.filter(bool), st.data())
def test_each_given_span_gets_one_link_in_order(any_linker, text, data):
    text *= data.draw(st.sampled_from([1, 30]))
    ends = st.integers(0, len(text))
    spans = data.draw(st.lists(st.tuples(ends, ends).filter(lambda s: s[0] < s[1]), max_size=3))
    assert [(link.start, link.end) for link in any_linker.link(text, mentions=spans)] == spans


def test_half_a_surrogate_pair_is_no_error(any_linker):
    text = "\ud83d off to Lisbon"
    assert [link.mention for link in any_linker.link(text, context="\udc00")] == ["Lisbon"]
    assert len(any_linker.link(text, mentions=[(0, 5)])) == 1
