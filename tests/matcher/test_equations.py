"""Each equation of the paper, against loops or values worked out by hand."""

import math

import numpy as np
import pytest
import torch

from kglink.arrays import Padded, convolve, sigmoid
from kglink.rankers.matcher import network
from kglink.rankers.matcher.network import INPUTS, WIDTHS, Pair
from kglink.training.matcher.ranking import margin_loss

PAIRS = [
    Pair(
        "who voiced meg", "meg", "meg griffin", "a character", ("meg in family guy", "meg a girl")
    ),
    Pair("andy", "andy murray", "al", "", ("a long triple of many words",)),
    Pair("where is the town of st paul", "st paul", "st paul", "a town in virginia", ()),
]


@pytest.fixture(params=[np.asarray, torch.as_tensor], ids=["numpy", "torch"])
def array(request):
    return lambda values: request.param(np.array(values, np.float32))


@pytest.fixture
def weights():
    shapes = {"characters": (network.ALPHABET, 6), "hidden.bias": (5,), "output.weights": (5,)}
    shapes |= {"output.bias": (1,)} | {f"hidden.{grain}": (n, 5) for grain, n in INPUTS.items()}
    for width in WIDTHS:
        shapes |= {f"cnn.{width}.filters": (width, 6, 4), f"cnn.{width}.bias": (4,)}
    rng = np.random.default_rng(0)
    return {name: rng.normal(size=shape).astype(np.float32) for name, shape in shapes.items()}


@pytest.fixture
def states():
    rng = np.random.default_rng(1)
    return {text: rng.normal(size=(len(text.split()), 7)) for pair in PAIRS for text in pair.texts}


def similarity(first, second):
    return [[a @ b / math.hypot(*a) / math.hypot(*b) for b in second] for a in first]


def fixed_length(values):
    ordered = sorted(values)
    return [ordered[round(i * (len(ordered) - 1) / 7)] if ordered else 0 for i in range(8)]


def both_maxima(matrix):
    rows, columns = [max(row) for row in matrix if row], list(map(max, zip(*matrix, strict=True)))
    return fixed_length(rows) + fixed_length(columns)


def slow_cnn(weights, name, width):
    vectors = [weights["characters"][ord(c)] for c in f" {name} "]
    vectors += [np.zeros(6)] * (width - len(vectors))
    filters = weights[f"cnn.{width}.filters"]
    return [
        sum(vectors[start + i] @ filters[i] for i in range(width)) + weights[f"cnn.{width}.bias"]
        for start in range(len(vectors) - width + 1)
    ]


def slow_features(weights, states, pair):
    label = []
    for width in WIDTHS:
        mention, name = (slow_cnn(weights, text, width) for text in (pair.mention, pair.name))
        label += both_maxima(similarity(mention, name))
    text = states[pair.text]
    matrices = [similarity(text, states[triple]) for triple in pair.triples]
    rows = [[s for matrix in matrices for s in matrix[i]] for i in range(len(text)) if matrices]
    means = [sum(row) / len(matrices) for row in rows]
    return {
        "label": label,
        "description": both_maxima(similarity(text, states[pair.description])),
        "relation": fixed_length(map(max, rows)) + fixed_length(means),
    }


def test_cosines_by_hand(array):
    first = Padded(array([[[3, 4], [0, 2]]]), np.array([2]))
    second = Padded(array([[[4, 3], [-1, 0], [0, 0]]]), np.array([3]))
    expected = [[[0.96, -0.6, 0], [0.6, 0, 0]]]
    np.testing.assert_allclose(network.cosines(first, second).values, expected, atol=1e-6)


def test_pooling_ignores_padding_even_where_every_real_value_is_negative(array):
    values = array([[[-0.5, -0.2, 9], [-0.1, -0.7, 9], [9, 9, 9]]])
    matrices = network.Matrices(values, np.array([2]), np.array([2]))
    assert network.row_max(matrices).values[0, :2].tolist() == pytest.approx([-0.2, -0.1])
    assert network.row_max(matrices.transposed).values[0, :2].tolist() == pytest.approx(
        [-0.1, -0.2]
    )
    means = network.row_mean(matrices, np.array([2]))
    assert network.quantiles(means)[0].tolist() == pytest.approx([-0.4] * 4 + [-0.35] * 4)


def test_a_convolution_has_k_minus_w_plus_one_windows(array):
    letters = Padded(array([[[1], [2], [3], [4], [99]]]), np.array([4]))
    windows = convolve(letters, array([[[1]], [[10]], [[100]]]), array([0.5]))
    assert windows.lengths.tolist() == [2]
    assert windows.values[0, :2, 0].tolist() == [321.5, 432.5]


def test_features_equal_the_slow_reference(array, weights, states):
    found = network.token_features({text: array(v) for text, v in states.items()}, PAIRS)
    found["label"] = network.label_features({k: array(v) for k, v in weights.items()}, PAIRS)
    for grain, size in INPUTS.items():
        expected = [slow_features(weights, states, pair)[grain] for pair in PAIRS]
        assert found[grain].shape == (len(PAIRS), size)
        np.testing.assert_allclose(found[grain], expected, atol=1e-5)


@pytest.mark.parametrize("grains", [tuple(INPUTS), ("label",), ("description", "relation")])
def test_the_score_is_an_mlp_over_the_joined_features(array, weights, states, grains):
    first_layer = np.concatenate([weights[f"hidden.{grain}"] for grain in grains])
    expected = []
    for pair in PAIRS:
        features = [x for grain in grains for x in slow_features(weights, states, pair)[grain]]
        hidden = np.maximum(features @ first_layer + weights["hidden.bias"], 0)
        logit = hidden @ weights["output.weights"] + weights["output.bias"][0]
        expected.append(1 / (1 + math.exp(-logit)))
    left_out = [f"hidden.{grain}" for grain in INPUTS if grain not in grains]
    kept = {name: array(value) for name, value in weights.items() if name not in left_out}
    tokens = network.token_features({text: array(v) for text, v in states.items()}, PAIRS)
    np.testing.assert_allclose(sigmoid(network.logits(kept, PAIRS, tokens)), expected, atol=1e-4)


def test_a_pair_scores_the_same_alone_as_in_a_batch(weights, states):
    together = network.logits(weights, PAIRS, network.token_features(states, PAIRS))
    alone = [network.logits(weights, [p], network.token_features(states, [p]))[0] for p in PAIRS]
    np.testing.assert_allclose(together, alone, atol=1e-4)


def test_gradients_stay_finite_where_a_candidate_has_no_text(weights, states):
    vectors = {text: torch.tensor(value, requires_grad=True) for text, value in states.items()}
    learnt = {name: torch.tensor(value, requires_grad=True) for name, value in weights.items()}
    network.logits(learnt, PAIRS, network.token_features(vectors, PAIRS)).sum().backward()
    assert all(tensor.grad.isfinite().all() for tensor in [*vectors.values(), *learnt.values()])
    assert vectors["meg in family guy"].grad.any()


def test_margin_loss_by_hand():
    right, wrong = torch.tensor([0.9, 0.6, 0.2]), torch.tensor([0.1, 0.4, 0.7])
    assert margin_loss(right, wrong, 0.5).item() == pytest.approx((0 + 0.3 + 1.0) / 3)
