"""Candidates, and the sentence-level decision among them."""

import math
from dataclasses import replace

import numpy as np
import pytest

from kglink.decision import choose
from kglink.document import Document
from kglink.mentions.tagger import Tagging
from kglink.rankers.matcher.pairs import options
from kglink.rankers.matcher.readings import readings
from kglink.rankers.matcher.sentence import Sentence, decide, sentence
from kglink.training.matcher.options import PAPER, SHIPPED


def found(kg, search, text, *spans):
    document = Document(text, given=True)
    document.mentions = [document.mention(*span) for span in spans]
    search.find_candidates([document], kg.backend)
    return document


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
    [(_, option)] = options(found(kg, PAPER.search, text, span))
    assert (option.match.iri, option.how, option.query) == ("urn:x:minnesota", how, query)


def test_the_shipped_search_is_fuzzy_where_nothing_is_exact(kg):
    assert len(options(found(kg, SHIPPED.search, "mercuri", (0, 7)))) == 3


@pytest.mark.parametrize(("state", "town"), [("va", "town"), ("minnesota", "capital")])
def test_a_candidate_that_is_joined_to_another_mention_survives(kg, state, town):
    search = replace(PAPER.search, survivors=1)
    document = found(kg, search, f"st paul lies in {state}", (0, 7), (16, 16 + len(state)))
    [[pair, _]] = search.pairs([document], kg.backend)
    assert document.mentions[0].options[0].match.iri == f"urn:x:{town}"
    assert [triple.lower() for triple in pair.triples] == [f"st paul within {state}"]


def test_rivals_share_the_probability_and_allies_raise_it():
    rivals = np.array([[1, 1, 0], [1, 1, 0], [0, 0, 1]], float)
    allies = np.array([[0, 0, 0], [0, 0, 1], [0, 1, 0]], float)
    said = Sentence({"match": np.log([2, 1, 3])}, rivals, allies)
    assert decide({"match": 1}, said)[0] == pytest.approx([2 / 4, 1 / 4, 3 / 4])
    joint, support = decide({"match": 1, "support": 2}, said)
    assert support[1] == pytest.approx(3 * math.exp(0.5) / (1 + 3 * math.exp(0.5)))
    assert joint[1] > 1 / 2 > joint[0]


def test_deciding_together_mends_the_papers_st_paul_va_error(kg):
    document = Document("what county is st paul va in?")
    tags = np.eye(3)[[0, 0, 0, 1, 2, 2, 0]]
    tags[5] = 0, 0.3, 0.7  # so the tagger's own answer is "st paul va"
    document.mentions = readings(Tagging(document, tags))
    SHIPPED.search.find_candidates([document], kg.backend)
    SHIPPED.search.pairs([document], kg.backend)
    favoured = [float(option.match.iri == "urn:x:capital") for _, option in options(document)]

    def links(weights):
        scores, _ = decide(weights, sentence(document, favoured, kg.backend.top_prior))
        for (_, option), score in zip(options(document), scores, strict=True):
            option.score = score
        best = [
            replace(m, options=sorted(m.options, key=lambda o: -o.score)) for m in document.mentions
        ]
        chosen = choose(replace(document, mentions=best), 0.4)
        return {mention.text: mention.options[0].match.iri for mention in chosen}

    assert links({"match": 1})["st paul"] == "urn:x:capital"
    assert links({"match": 1, "support": 3}) == {"st paul": "urn:x:town", "va": "urn:x:virginia"}
