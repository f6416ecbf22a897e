"""Learns a rule's weights, biases and thresholds. No step of any optimiser can break its logic."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from kglink.extras import needs_extra
from kglink.rankers.logic.constraints import DECIMALS, from_surplus, to_surplus
from kglink.rankers.logic.nodes import Connective, Gate, Node
from kglink.rankers.logic.rule import Rule

with needs_extra("train"):
    import torch
    from torch import Tensor

COLDEST = 0.01  # the least temperature
_START = 0.02  # how far inside its bounds a parameter starts, so that it has a gradient


class Learner(torch.nn.Module):
    """Maps tensors of features to the rule's truth, and passes gradients back to them."""

    def __init__(self, rule: Rule) -> None:
        super().__init__()
        self.start = rule
        self.free = torch.nn.ParameterList(_free(node, rule.alpha) for node in rule.nodes)

    def forward(self, features: Mapping[str, Tensor]) -> Tensor:
        return self.start.truths(features, self._constrained(torch.float32), torch)[0]

    @torch.no_grad()
    def rule(self) -> Rule:
        """The rule as learnt so far."""
        return Rule(_learnt(self.start.root, self._constrained(torch.float64)), self.start.alpha)

    def _constrained(self, dtype: torch.dtype) -> Iterator[Any]:
        for node, free in zip(self.start.nodes, self.free, strict=True):
            if isinstance(node, Connective):
                surplus = torch.nn.functional.softplus(free.to(dtype))
                weights, bias = from_surplus(surplus[1:], surplus[0], self.start.alpha)
                yield weights.unbind(), bias
            elif isinstance(node, Gate):
                threshold, temperature = free.to(dtype).sigmoid()
                yield threshold, COLDEST + (1 - COLDEST) * temperature
            else:
                yield ()


def margin_loss(gold: Tensor, others: Tensor, wrong: Tensor, margin: float = 0.6) -> Tensor:
    """The mean over a mention's wrong candidates of max(0, μ − (score(gold) − score(e))).

    `gold` has a score for each mention; `others` has a row, of which `wrong` marks what counts.
    """
    losses = (margin - gold[:, None] + others).relu() * wrong
    return (losses.sum(1) / wrong.sum(1).clamp(min=1)).mean()


def _free(node: Node, alpha: float) -> torch.nn.Parameter:
    """Unconstrained values that give the node's parameters."""
    free = torch.zeros(0)
    if isinstance(node, Connective) and node.bias is not None:
        extra, room = to_surplus(np.array(node.weights), node.bias, alpha)
        surplus = torch.tensor([room, *extra]).float().clamp(min=_START)
        free = surplus + (-torch.expm1(-surplus)).log()
    elif isinstance(node, Gate):
        warmth = (node.temperature - COLDEST) / (1 - COLDEST)
        free = torch.tensor([node.threshold, warmth]).float().logit(eps=_START / 2)
    return torch.nn.Parameter(free, requires_grad=len(free) > 0)


def _learnt(node: Node, parameters: Iterator[Any]) -> Node:
    own = next(parameters)
    node = replace(node, inputs=tuple(_learnt(below, parameters) for below in node.inputs))
    if isinstance(node, Connective):
        return replace(node, weights=tuple(map(_rounded, own[0])), bias=_rounded(own[1]))
    if isinstance(node, Gate):
        return replace(node, threshold=_rounded(own[0]), temperature=_rounded(own[1]))
    return node


def _rounded(value: Tensor) -> float:
    return round(float(value), DECIMALS)
