"""What makes a weighted node behave as logic, where true is at least α and false at most 1 − α.

    β − (1 − α)Σw ≥ α      an AND of true inputs is true
    β − α·wᵢ ≤ 1 − α       an AND with one false input is false, whichever it is

They are the same for OR, and they have no slack.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from kg_loaders.errors import KglinkError
from kglink.rankers.logic.nodes import Array, Connective

DECIMALS = 4  # of learnt parameters
_MARGIN = 1e-3  # keeps the constraints true after that rounding


def bias_range(weights: Sequence[float], alpha: float) -> tuple[float, float]:
    """The least and the greatest bias that the constraints allow."""
    return alpha + (1 - alpha) * sum(weights), 1 - alpha + alpha * min(weights)


def from_surplus(extra: Array, room: Array, alpha: float) -> tuple[Array, Array]:
    """Weights and a bias that meet the constraints, for any `extra` ≥ 0 and `room` ≥ 0.

    `extra` is each weight's excess over the least that the bias allows, and `room` is the bias's
    excess over the least that the weights allow. Solving the two for that least weight gives this.
    """
    needed = 2 * alpha - 1 + (1 - alpha) * extra.sum() + room + 2 * _MARGIN
    least = needed / (alpha - len(extra) * (1 - alpha))
    return least + extra, 1 - alpha + alpha * least - _MARGIN


def to_surplus(weights: Array, bias: float, alpha: float) -> tuple[Array, Any]:
    """The inverse of `from_surplus`."""
    least = (bias + _MARGIN - 1 + alpha) / alpha
    return weights - least, bias - _MARGIN - bias_range(weights, alpha)[0]


def completed(node: Connective, alpha: float) -> Connective:
    """The node with neutral values for what it lacks. Refuses one that would not act as logic."""
    count, what = len(node.inputs), f"{node.name} {type(node).__name__.upper()}".strip()
    if alpha - count * (1 - alpha) < 1e-6:
        raise KglinkError(
            f"{what} has {count} inputs, which needs alpha above {count / (count + 1):.3f}. "
            "Raise alpha, or group the inputs."
        )
    weights = node.weights or from_surplus(np.zeros(count), 0, alpha)[0].round(DECIMALS)
    if len(weights) != count:
        raise KglinkError(f"{what} has {count} inputs and {len(weights)} weights. Give one each.")
    low, high = bias_range(weights, alpha)
    if not low <= high < float("inf"):
        raise KglinkError(
            f"With the weights {', '.join(map(str, weights))}, {what} does not act as logic at "
            f"alpha {alpha}. Raise the smallest, or remove them all to start from neutral ones."
        )
    bias = min(round(low + _MARGIN, DECIMALS), high) if node.bias is None else node.bias
    if not low <= bias <= high:
        raise KglinkError(
            f"With the bias {bias}, {what} does not act as logic at alpha {alpha}. "
            f"Choose one between {low:.4f} and {high:.4f}, or remove it."
        )
    return replace(node, weights=tuple(map(float, weights)), bias=float(bias))
