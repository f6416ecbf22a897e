"""Candidates, and the sentence-level decision among them."""

import math
from dataclasses import replace

import numpy as np
import pytest

from kglink.batch import Batch, Mentions, Scores
from kglink.decoding import Ranked, Softmax, choose
from kglink.document import Document
from kglink.mentions.tagger import Tagging
from kglink.pipeline import prerank, retrieve
from kglink.rankers.matcher.decision import Cues, decide, probabilities
from kglink.training.matcher.options import PAPER, SHIPPED


def found(kg, search, text, *spans):
    return retrieve(Batch.of([Document.marked(text, spans)], kg.backend), search.retrievers)


@pytest.mark.parametrize(
    ("text", "span", "how", "query"),
    [
        ("in minnesota", (3, 12), "exact", "minnesota"),
        ("in minesota", (3, 11), "fuzzy", "minesota"),
        ("in minnesota", (0, 12), "exact", "minnesota"),
        ("in minesota", (0, 11), "fuzzy", "minesota"),
        ("minne sota", (0, 5), "exact", "minne sota"),
    ],
)
def test_the_papers_searches_forgive_a_typo_and_a_word(kg, text, span, how, query):
    own = found(kg, PAPER.search, text, span).candidates
    assert [*zip(own.iri, own.retriever, own.query, strict=True)] == [
        ("urn:x:minnesota", how, query)
    ]


def test_the_shipped_search_is_fuzzy_where_nothing_is_exact(kg):
    assert len(found(kg, SHIPPED.search, "mercuri", (0, 7)).candidates) == 3


@pytest.mark.parametrize(("state", "town"), [("va", "town"), ("minnesota", "capital")])
def test_a_candidate_that_is_joined_to_another_mention_survives(kg, state, town):
    search = replace(PAPER.search, survivors=1)
    batch = found(kg, search, f"st paul lies in {state}", (0, 7), (16, 16 + len(state)))
    [pair, _] = search.pairs(batch := prerank(batch, search.preranker))
    assert batch.candidates.iri[0] == f"urn:x:{town}"
    assert [triple.lower() for triple in pair.triples] == [f"st paul within {state}"]


def test_rivals_share_the_probability_and_allies_raise_it():
    mentions, rows = np.arange(2), np.arange(3)
    softmax = Softmax(np.array([0, 0, 1]), 2, (mentions, mentions), (rows, rows))
    cues = Cues({"match": np.log([2, 1, 3])}, softmax, (np.array([1, 2]), np.array([2, 1])))
    assert probabilities(decide({"match": 1}, cues)[0], cues) == pytest.approx(
        [2 / 4, 1 / 4, 3 / 4]
    )
    logits, support = decide({"match": 1, "support": 2}, cues)
    joint = probabilities(logits, cues)
    assert support[1] == pytest.approx(3 * math.exp(0.5) / (1 + 3 * math.exp(0.5)))
    assert joint[1] > 1 / 2 > joint[0]


def test_deciding_together_mends_the_papers_st_paul_va_error(kg):
    document = Document("what county is st paul va in?")
    tags = np.eye(3)[[0, 0, 0, 1, 2, 2, 0]]
    tags[5] = 0, 0.3, 0.7  # so the tagger's own answer is "st paul va"
    tagging, words = Tagging(tags), document.words
    runs = tagging.alternatives()
    mentions = Mentions.of(
        (0, words[r[0]][0], words[r[-1]][1], tagging.probability(r)) for r in runs
    )
    batch = retrieve(Batch([document], kg.backend, mentions), SHIPPED.search.retrievers)
    batch = prerank(batch, SHIPPED.search.preranker)
    iris = batch.candidates.iri
    cues = Cues.of(batch, iris == "urn:x:capital", kg.backend.connections([set(iris)]))

    def links(weights):
        [read] = Ranked(batch, Scores(decide(weights, cues)[0]), joint=True).documents()
        return {mention.text: mention.candidates[0].iri for mention in choose(read.mentions, 0.4)}

    assert links({"match": 1})["st paul"] == "urn:x:capital"
    assert links({"match": 1, "support": 3}) == {"st paul": "urn:x:town", "va": "urn:x:virginia"}
