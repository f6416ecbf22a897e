"""The small networks of `default` and `fast`, for NumPy and torch arrays alike."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kglink.arrays import Array, Weights, range_means, relu, side_by_side, sigmoid, take, unit
from kglink.encoders.encoder import Tokens

_BESIDE = 2  # tokens on either side of a mention


class MentionVectors(NamedTuple):
    name: Array  # lies near the static embedding of the name that is meant
    context: Array  # lies near the `entity_vectors` of the entities that would fit there
    fame: Array  # how prominent an entity that is so named is likely to be


def mention_vectors(
    w: Weights,
    tokens: Tokens,
    states: Array,
    spans: tuple[np.ndarray, np.ndarray, np.ndarray],
    spelt: Array,
) -> MentionVectors:
    """`spans` are texts, starts and ends. The states move each from `spelt`, its static name."""
    text = spans[0]
    first, stop = tokens.covering(*spans)
    around = states @ w["around"]
    inputs = side_by_side(
        range_means(states, first, stop),
        range_means(around, np.maximum(first - _BESIDE, tokens.first[text]), first),
        range_means(around, stop, np.minimum(stop + _BESIDE, tokens.stop[text])),
        take(range_means(around, tokens.first, tokens.stop), text),
    )
    hidden = relu(inputs @ w["hidden"] + w["bias"])
    outputs = side_by_side(hidden, inputs[:, : states.shape[1]])
    name, context = unit(spelt + outputs @ w["name"]), unit(outputs @ w["context"])
    return MentionVectors(name, context, hidden @ w["fame"])


def entity_vectors(w: Weights, summaries: Array) -> Array:
    """From the `summaries` of profiles. It is zero for an entity of which nothing is said."""
    x = summaries.reshape(len(summaries), -1)
    return unit(relu(x @ w["hidden"]) @ w["out"] + x @ w["skip"])


def predicates(w: Weights, names: Sequence[str], features: Array) -> dict[str, Array]:
    """Each predicate's network reads only its own features: the other weights are zero."""
    truths = sigmoid(
        2 * (relu(features @ w["hidden"] + w["hidden_bias"]) @ w["out"] + w["out_bias"])
    )
    return {name: truths[..., i] for i, name in enumerate(names)}
