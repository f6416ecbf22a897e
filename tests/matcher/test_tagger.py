from itertools import product

import numpy as np
import pytest
import torch

from kglink.document import Document
from kglink.encoders.encoder import Encoding
from kglink.evaluation.gold import Example, GoldLink
from kglink.mentions.tagger import Tagging, tag_logits, word_states
from kglink.training.examples import in_windows
from kglink.training.matcher.tagging import gold_tags


def tagging(tags):
    return Tagging(np.eye(3)[["OBI".index(tag) for tag in tags]])


def spelt(text, runs):
    return [" ".join(text.split()[run.start : run.stop]) for run in runs]


@pytest.mark.parametrize(
    ("tags", "expected"),
    [("OBIO", ["b c"]), ("BBII", ["a", "b c d"]), ("IOII", ["a", "c d"]), ("OOOO", [])],
)
def test_tags_become_mentions(tags, expected):
    assert spelt("a b c d", tagging(tags).runs()) == expected


def test_a_span_is_as_likely_as_all_the_taggings_that_give_it():
    tags = np.random.default_rng(0).dirichlet(np.ones(3), 4)
    for run in (range(0, 1), range(1, 3), range(2, 4)):
        expected = sum(
            tags[range(4), choice].prod()
            for choice in product(range(3), repeat=4)
            if run in Tagging(np.eye(3)[list(choice)]).runs()
        )
        assert Tagging(tags).probability(run) == pytest.approx(expected)


def test_a_word_is_the_mean_of_its_tokens_in_training_too():
    layers = torch.tensor([100.0, 1, 3, 7, 100], requires_grad=True)
    encoding = Encoding(range(5), [(0, 0), (0, 2), (2, 4), (4, 8), (0, 0)], layers[:, None, None])
    words = word_states(Document("abcd efg hij"), encoding)
    words.sum().backward()
    assert words.tolist() == [[2], [7], [0]]
    assert layers.grad.tolist() == [0, 0.5, 0.5, 1, 0]


def test_a_longer_neighbour_in_the_batch_changes_no_tag():
    rng = np.random.default_rng(0)
    shapes = {"0.filters": (3, 4, 5), "0.bias": 5, "1.filters": (3, 5, 3), "1.bias": 3}
    weights = {name: rng.normal(size=shape) for name, shape in shapes.items()}
    short, long = rng.normal(size=(2, 4)), rng.normal(size=(6, 4))
    together = tag_logits(weights, [short, long])[0, :2]
    np.testing.assert_allclose(together, tag_logits(weights, [short])[0])


def test_a_tagged_span_can_be_split_or_widened():
    found = set(spelt("is st paul va in", tagging("OBIIO").alternatives()))
    adjusted = {"is st paul va", "st paul va in", "paul va", "st paul"}
    assert found == {"st paul va", "st", "va"} | adjusted


def test_gold_tags_prefer_the_longer_span_and_distrust_an_incomplete_text():
    links = GoldLink("york", 7, 11), GoldLink("new york", 3, 11), GoldLink("unplaced")
    for count, complete, outside in (2, True, 1), (2, False, 0.2), (3, True, 0.2):
        tags, trust = gold_tags(Example("1", "in new york now", links[:count], complete=complete))
        assert tags.tolist() == [0, 1, 2, 0]
        assert trust.tolist() == pytest.approx([outside, 1, 1, outside])


def test_a_link_far_into_a_long_text_is_still_learnt():
    text = "word " * 600 + "paris"
    pieces = list(in_windows([Example("1", text, (GoldLink("x", 3000, 3005),))]))
    assert {p.text[link.start : link.end] for p in pieces for link in p.links} == {"paris"}
    assert max(len(piece.text) for piece in pieces) < 500
