"""How well a candidate's names fit what its mention means, and the language of its text."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from kg_loaders.names import ANY_LANGUAGE, LANGUAGES, without_qualifier, words
from kglink.document import Document, Mention
from kglink.encoders.encoder import Encoding
from kglink.encoders.name_space import NameSpace
from kglink.features.profiles import Profile
from kglink.mentions.spans import Array, Weights

LIKENESS = ("label_likeness", "label_lead", "name_likeness", "spelt_likeness")
LANGUAGE = ("english_text", "in_text_language")
COLUMNS = (*LIKENESS, *LANGUAGE, "rest_described", "rare_mention")


def language_states(text: Encoding) -> np.ndarray:
    return text.layers[:, 0].sum(0) / len(text.layers)


def language_logits(w: Weights, states: Array) -> Array:
    return states @ w["out"] + w["bias"]


def languages(w: Weights, text: Encoding, lang: str | None) -> np.ndarray:
    """The probability of each of LANGUAGES."""
    if (given := (lang or "").partition("-")[0]) in LANGUAGES:
        return np.array(LANGUAGES) == given
    odds = np.exp(language_logits(w, language_states(text)).clip(-50, 50))
    return odds / odds.sum()


def likeness_features(
    mentions: Sequence[tuple[Document, Mention]], labels: np.ndarray, space: NameSpace
) -> np.ndarray:
    """A row of LIKENESS for each option of each mention."""
    counts = np.array([len(mention.options) for _, mention in mentions])
    meant = space.mentions(mentions).repeat(counts, 0)
    spelt = space.names([mention.text for _, mention in mentions]).repeat(counts, 0)
    names = space.names([without_qualifier(o.match.name) for _, m in mentions for o in m.options])
    label = (meant * labels).sum(1)
    best = np.maximum.reduceat(label, counts.cumsum() - counts).repeat(counts)
    columns = label - 0.6, label - best, (meant * names).sum(1) - 0.6, (spelt * names).sum(1) - 0.6
    return 4 * np.stack(columns, 1)


def wording_features(
    mention: Mention, rarity: float, profiles: Sequence[Profile], language: np.ndarray
) -> Iterator[tuple[float, ...]]:
    """The rest of a row of COLUMNS for each option."""
    own = words(mention.text)
    for option, profile in zip(mention.options, profiles, strict=True):
        rest = set(own).difference(words(option.match.name)) if len(own) > 1 else ()
        described = sum(f" {word} " in profile.words for word in rest) / max(1, len(rest))
        yield language[0], language @ _bits(option.match.languages), described, rarity


@cache
def _bits(languages: int) -> np.ndarray:
    return np.array([languages & (1 << i | ANY_LANGUAGE) > 0 for i in range(len(LANGUAGES))], float)
