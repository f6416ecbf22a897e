"""How well a candidate's description and triples fit the words around its mention."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from kg_loaders.names import words
from kglink.document import Document, Mention
from kglink.encoders.encoder import Encoding
from kglink.encoders.name_space import NameSpace
from kglink.encoders.tokens import TokenVectors
from kglink.features.profiles import Profile
from kglink.mentions.spans import Array, Weights

FIT = ("setting_fit", "setting_lead", "described", "fit", "fit_lead")
DESCRIPTION = ("description_best", "description_mean")
TRIPLES = ("kinds_best", "kinds_mean", "neighbours_best", "neighbours_mean", "shared_words")
COLUMNS = (*FIT, *DESCRIPTION, *TRIPLES)

_UNDESCRIBED = (0,) * (len(COLUMNS) - 2)
_BESIDE = 2  # tokens on either side of a mention
_CHANCE = 0.25  # unrelated tokens are about this alike


class Reading(NamedTuple):
    """A mention in its text."""

    states: np.ndarray  # the mention's at each tapped layer, then those of the tokens around it
    setting: np.ndarray  # lower states of those tokens alone, which say little of the name
    inside: np.ndarray  # the ids of its tokens
    around: np.ndarray  # and of the others


def reading(mention: Mention, text: Encoding, context: Encoding | None) -> Reading:
    starts, ends = np.array(text.offsets).T
    before, after = (ends > 0) & (ends <= mention.start), starts >= mention.end
    inside, outside = (starts < mention.end) & (mention.start < ends), before | after
    ids, low = np.array(text.ids), text.layers[:, 0]
    others, layers = ids[outside], text.layers[outside]
    if context:
        others = np.concatenate([others, np.array(context.ids)[1:-1]])
        layers = np.concatenate([layers, context.layers[1:-1]])
    lowest, middle, top = _mean(layers)
    beside = _mean(low[before][-_BESIDE:]), _mean(low[after][:_BESIDE])
    states = np.concatenate([*_mean(text.layers[inside]), top])
    return Reading(states, np.concatenate([lowest, *beside, middle]), ids[inside], others)


def _mean(rows: np.ndarray) -> np.ndarray:
    return rows.sum(0) / max(1, len(rows))


def tower(w: Weights, side: str, x: Array) -> Array:
    """Maps to a space of comparison: a `mention` meets an `entity`, and a `setting` a `kind`."""
    return (x @ w[f"{side}.hidden"] + w[f"{side}.bias"]).clip(0, None) @ w[f"{side}.out"]


class Portrait(NamedTuple):
    """A candidate, ready to be compared with any text."""

    profile: Profile
    label: np.ndarray  # its place in the space of names
    entity: np.ndarray  # what its description and triples say; zero without any
    kind: np.ndarray  # what they and its label say


def portraits(w: Weights, profiles: Sequence[Profile], summaries: np.ndarray) -> list[Portrait]:
    """The weights are float64, so that rounding hides what a batch changes."""
    described = len(w["entity.hidden"])
    entities = tower(w, "entity", summaries[:, :described]) * [[bool(p)] for p in profiles]
    parts = summaries[:, described:], entities, tower(w, "kind", summaries)
    return list(map(Portrait, profiles, *(part.astype(np.float32) for part in parts)))


def summarise(profiles: Sequence[Profile], tokens: TokenVectors, space: NameSpace) -> np.ndarray:
    """What the towers read of each profile: the means of its parts, then its label's place."""
    parts = [part for p in profiles for part in (p.description, p.kinds, p.neighbours)]
    means = tokens.means(parts).reshape(len(profiles), -1)
    return np.hstack([means, space.names([profile.name for profile in profiles])])


def context_features(
    document: Document,
    mention: Mention,
    around: np.ndarray,
    fits: Sequence[tuple[float, float]],
    profiles: Sequence[Profile],
    tokens: TokenVectors,
) -> Iterator[tuple[float, ...]]:
    """A row of COLUMNS for each option, given how it fits the mention and the setting."""
    text = f"{document.text[: mention.start]} {document.text[mention.end :]} {document.context}"
    others = {f" {word} " for word in words(text) if len(word) > 3 or not word.isascii()}
    matched = _pooled(
        around, [p for f in profiles for p in (f.description, f.kinds, f.neighbours)], tokens
    )
    best = max((fit for (fit, _), p in zip(fits, profiles, strict=True) if p), default=0)
    most_suited = max(suited for _, suited in fits)
    rows = zip(profiles, fits, matched.reshape(-1, 6).tolist(), strict=True)
    for profile, (fit, suited), pooled in rows:
        shared = min(3, sum(word in profile.words for word in others)) / 2
        described = (1, fit / 4, (fit - best) / 4, *pooled, shared) if profile else _UNDESCRIBED
        yield suited / 3, (suited - most_suited) / 3, *described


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
