"""How well a candidate's description and triples fit the words around its mention."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from kg_loaders.names import words
from kglink.document import Document, Mention
from kglink.encoders.encoder import Encoding
from kglink.encoders.tokens import TokenVectors
from kglink.features.profiles import Profile
from kglink.mentions.spans import Array, Weights

FIT = ("described", "fit", "fit_lead")
DESCRIPTION = ("description_best", "description_mean")
TRIPLES = ("kinds_best", "kinds_mean", "neighbours_best", "neighbours_mean", "shared_words")
COLUMNS = (*FIT, *DESCRIPTION, *TRIPLES)

_CHANCE = 0.25  # unrelated tokens are about this alike


class Reading(NamedTuple):
    """A mention in its text."""

    states: np.ndarray  # the mention's at each tapped layer, then those of the tokens around it
    around: np.ndarray  # the ids of those tokens


def reading(mention: Mention, text: Encoding, context: Encoding | None) -> Reading:
    offsets = np.array(text.offsets)
    inside = (offsets[:, 0] < mention.end) & (mention.start < offsets[:, 1])
    outside = ~inside & (offsets[:, 1] > 0)
    ids, states = np.array(text.ids)[outside], text.states[outside]
    if context:
        ids = np.concatenate([ids, np.array(context.ids)[1:-1]])
        states = np.concatenate([states, context.states[1:-1]])
    own = text.layers[inside].sum(0).ravel() / max(1, int(inside.sum()))
    return Reading(np.concatenate([own, states.sum(0) / max(1, len(states))]), ids)


def tower(w: Weights, side: str, x: Array) -> Array:
    """Maps a reading's states, or a profile's means, to the space in which they are compared."""
    return (x @ w[f"{side}.hidden"] + w[f"{side}.bias"]).clip(0, None) @ w[f"{side}.out"]


def context_features(
    document: Document,
    mention: Mention,
    around: np.ndarray,
    fits: np.ndarray,
    profiles: Sequence[Profile],
    tokens: TokenVectors,
) -> Iterator[tuple[float, ...]]:
    """A row of COLUMNS for each option. An entity of which nothing is known has zeros."""
    text = f"{document.text[: mention.start]} {document.text[mention.end :]} {document.context}"
    others = {f" {word} " for word in words(text) if len(word) > 3 or not word.isascii()}
    matched = _pooled(
        around, [p for f in profiles for p in (f.description, f.kinds, f.neighbours)], tokens
    )
    best = max((fit for fit, profile in zip(fits, profiles, strict=True) if profile), default=0)
    for profile, fit, pooled in zip(profiles, fits, matched.reshape(-1, 6).tolist(), strict=True):
        shared = min(3, sum(word in profile.words for word in others)) / 2
        yield (1, fit / 4, (fit - best) / 4, *pooled, shared) if profile else (0,) * len(COLUMNS)


def _pooled(around: np.ndarray, parts: list[np.ndarray], tokens: TokenVectors) -> np.ndarray:
    """The matcher's row-wise max pooling on static vectors, then the best and the mean row."""
    pooled = np.zeros((len(parts), 2))
    sizes = np.array([len(part) for part in parts])
    if len(around) and sizes.any():
        ids, rarity = np.concatenate(parts), tokens.rarity[around]
        alike = (tokens[ids] @ tokens[around].T - _CHANCE) * tokens.rarity[ids][:, None]
        rows = np.maximum.reduceat(alike, (sizes.cumsum() - sizes)[sizes > 0]).clip(0) * rarity
        pooled[sizes > 0] = np.stack([2 * rows.max(1), 6 * rows.sum(1) / (1 + rarity.sum())], 1)
    return pooled
