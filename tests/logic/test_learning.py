from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from kglink.rankers.logic.learner import Learner, margin_loss
from kglink.rankers.logic.nodes import And, Connective, Feature, Gate, Not, Or
from kglink.rankers.logic.rule import Rule

NAMES = "abcde"


def above(nodes):
    several = st.lists(nodes, min_size=1, max_size=4).map(tuple)
    one = st.tuples(nodes)
    return several.map(And) | several.map(Or) | one.map(Not) | one.map(Gate)


trees = st.recursive(st.sampled_from(NAMES).map(Feature), above, max_leaves=8)
rules = st.builds(Rule, st.tuples(trees, trees).map(Or), st.floats(0.81, 0.999))


@st.composite
def trained(draw):
    """A rule after training on noise, at any rate up to an absurd one."""
    learner = Learner(draw(rules))
    torch.manual_seed(draw(st.integers(0, 99)))
    optimiser = torch.optim.Adam(learner.parameters(), draw(st.sampled_from([0.01, 1, 30])))
    for _ in range(draw(st.integers(0, 6))):
        optimiser.zero_grad()
        (learner({name: torch.rand(8) for name in NAMES}) * torch.randn(8)).sum().backward()
        optimiser.step()
    return learner


def noise(rows=200):
    return dict(zip(NAMES, np.random.default_rng(0).random((len(NAMES), rows)), strict=True))


def negated(node, odd=False):
    if isinstance(node, Feature):
        return {node.name} if odd else set()
    return set().union(*(negated(below, odd != isinstance(node, Not)) for below in node.inputs))


@given(trained())
def test_every_node_obeys_its_truth_table_after_any_training(learner):
    rule = learner.rule()
    alpha = rule.alpha
    for node in rule.nodes:
        if isinstance(node, Connective):
            rows = np.array(list(product([0, 1 - alpha, alpha, 1], repeat=len(node.inputs))))
            true = (rows > 0.5).all(1) if isinstance(node, And) else (rows > 0.5).any(1)
            truths = node.truth(list(rows.T), node.parameters, alpha, np)
            assert (truths[true] >= alpha).all()
            assert (truths[~true] <= 1 - alpha).all()


@given(trained())
def test_truth_rises_with_each_feature_that_is_not_negated(learner):
    rule, values = learner.rule(), noise()
    for name in set(rule.features) - negated(rule.root):
        assert (rule(values | {name: values[name] ** 0.5}) >= rule(values) - 1e-12).all()


@given(trained())
def test_numpy_computes_what_torch_learnt(learner):
    values = noise()
    learnt = learner({name: torch.tensor(own) for name, own in values.items()})
    truths = learner.rule()(values)
    assert ((truths >= 0) & (truths <= 1)).all()
    assert np.median(abs(truths - learnt.detach().numpy())) < 0.01  # parameters are rounded


@given(trained())
def test_a_learnt_rule_survives_its_text(learner):
    rule = learner.rule()
    assert Rule.parse(repr(rule)) == Rule.from_json(rule.to_json()) == rule


def test_it_learns_a_threshold_and_which_input_matters():
    values = {name: torch.tensor(own) for name, own in noise(500).items()}
    learner = Learner(Rule.parse("score = T(a) | T(b)"))
    optimiser = torch.optim.Adam(learner.parameters(), 0.1)
    for _ in range(150):
        optimiser.zero_grad()
        (learner(values) - 1.0 * (values["a"] > 0.8)).square().mean().backward()
        optimiser.step()
    root = learner.rule().root
    assert root.inputs[0].threshold == pytest.approx(0.8, abs=0.05)
    assert root.inputs[1].threshold > 0.9
    assert root.weights[0] > root.weights[1]


def test_training_goes_on_from_the_written_weights():
    rule = Rule.parse("score = AND(3 * T(a, threshold=0.7), 1.5 * b, bias=1.3)")
    again = Learner(rule).rule().root
    assert (*again.weights, again.bias, again.inputs[0].threshold) == (3, 1.5, 1.3, 0.7)


def test_gradients_reach_inputs_of_a_saturated_node():
    values = {name: torch.full((1,), 0.1, requires_grad=True) for name in "ab"}
    Learner(Rule.parse("score = a & b"))(values).backward()
    assert values["a"].grad > 0


def test_margin_loss_is_the_mean_over_wrong_candidates():
    scores, wrong = torch.tensor([[0.9, 0.5, 0.1, 1.0]]), torch.tensor([[False, True, True, False]])
    assert margin_loss(scores[:, 0], scores, wrong, 0.6) == pytest.approx((0.2 + 0) / 2)
