"""The shared stages, against slow and obvious references."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from kg_loaders.graph import Match, NameKind
from kglink import arrays, link, pipeline
from kglink.batch import Batch, Candidates, Hit, Mentions
from kglink.decoding import Ranked, Softmax
from kglink.document import Document
from kglink.rankers.folder import NAMES, load_ranker

GROUPED = st.lists(st.tuples(st.integers(0, 3), st.integers(-3, 3)), min_size=1, max_size=12)
SPANS = st.lists(
    st.tuples(
        st.integers(0, 1), st.integers(0, 5), st.integers(1, 3), st.sets(st.sampled_from("abc"))
    ),
    max_size=6,
).map(lambda spans: sorted(spans, key=lambda span: span[0]))


def hit(mention, iri, retriever="exact"):
    return Hit(mention, Match(iri, iri, NameKind.LABEL, 0, 0, 0), retriever, iri)


@given(GROUPED)
def test_ranks_and_leads_are_within_a_group(rows):
    groups, values = np.array(rows).T
    ranks, leads = arrays.group_ranks(values, groups), arrays.group_leads(values, groups, 4, -9)
    for i, (group, value) in enumerate(rows):
        others = [(v, -j) for j, (g, v) in enumerate(rows) if g == group and j != i]
        assert ranks[i] == sum(other > (value, -i) for other in others)
        assert leads[i] == value - max((v for v, _ in others), default=-9)


@given(SPANS, st.booleans())
def test_the_softmax_pools_an_entity_over_the_spans_that_overlap(spans, marked):
    mentions = Mentions.of((text, start, start + length, 1) for text, start, length, _ in spans)
    rows = [(m, iri) for m, (*_, iris) in enumerate(spans) for iri in sorted(iris)]
    documents = [Document("abcdefgh"), Document("abcdefgh", given=marked)]
    softmax = Softmax.of(Batch(documents, None, mentions, Candidates.of(hit(*row) for row in rows)))
    weights = np.arange(1.0, len(rows) + 1)

    def compete(m, n):
        (text, start, length, _), (other, begin, size, _) = spans[m], spans[n]
        overlap = text == other and start < begin + size and begin < start + length
        return m == n or (overlap and not documents[text].given)

    expected = [
        sum(
            w for w, (n, other) in zip(weights, rows, strict=True) if compete(m, n) and other == iri
        )
        / (1 + sum(w for w, (n, _) in zip(weights, rows, strict=True) if compete(m, n)))
        for m, iri in rows
    ]
    assert softmax(weights) == pytest.approx(expected)
    assert softmax(torch.from_numpy(weights)).numpy() == pytest.approx(expected)


def test_retrievers_take_turns_and_the_first_names_an_entity():
    def finding(iris, name):
        return lambda batch: Candidates.of(hit(0, iri, name) for iri in iris)

    batch = Batch.of([Document.marked("x", [(0, 1)])], None)
    found = pipeline.retrieve(
        batch, [finding("abcd", "one"), finding("dxy", "two")], most=4
    ).candidates
    assert "".join(found.iri) == "adbx"
    assert found.retriever.tolist() == ["one", "one", "one", "two"]


@pytest.mark.parametrize("name", NAMES)
def test_no_stage_changes_what_it_was_given(linker, name):
    ranker, values = load_ranker(name), {"country": ["France"]}
    documents = [
        Document("Marie Curie left Warsaw for Paris", context="France", values=values),
        Document.marked("Mercury and Queen", [(0, 7), (12, 17)]),
    ]

    def checked(stage, batch, *parts):
        def contents():
            fields = [vars(replace(document)) for document in batch.documents]
            return pickle.dumps([fields, batch.mentions, batch.candidates])

        before, result = contents(), stage(batch, *parts)
        assert contents() == before
        return result

    batch = checked(pipeline.detect, Batch.of(documents, linker.kg.backend), ranker.detector)
    batch = checked(pipeline.retrieve, batch, ranker.retrievers)
    batch = checked(pipeline.prerank, batch, ranker.preranker)
    scores = checked(pipeline.rerank, batch, ranker.reranker)
    read = checked(lambda own: Ranked(own, scores, ranker.joint).documents(), batch)
    assert all(any(mention.candidates for mention in document.mentions) for document in read)


def test_values_act_before_any_candidate_is_dropped(graph):
    towns = (f':t{n} rdfs:label "Saltby" ; :state "s{n}" .' for n in range(26))
    kg = graph(" ".join(towns))
    for n in 3, 24:
        [found] = link("Saltby", kg, mentions=[(0, 6)], context={"state": f"s{n}"})
        assert found.iri == f"http://example.org/t{n}"
