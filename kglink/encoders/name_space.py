"""A learnt space in which a mention lies near the name that it means, in whatever language.

A name's place needs no pass through the encoder, so a graph's names are placed in seconds.
A mention's place comes from the states that the encoder gave it in its text.
"""

from collections.abc import Sequence

import numpy as np
from xxhash import xxh3_64_hexdigest

from kglink.caching import Memo
from kglink.document import Document, Mention
from kglink.encoders.encoder import Encoder, Encoding, encodings
from kglink.encoders.pooled import unit
from kglink.encoders.tokens import word_cutter
from kglink.mentions.spans import Array, Weights

_TOKENS = 16  # of a name


def token_places(w: Weights, vectors: Array) -> Array:
    """A name lies in the direction of the sum of its tokens' places."""
    return (vectors @ w["token_hidden"]).clip(0, None) @ w["token_out"] + vectors @ w["token"]


def mention_places(w: Weights, spelt: Array, states: Array) -> Array:
    """The states move a mention from where its spelling alone would put it."""
    return unit(spelt + (states @ w["hidden"]).clip(0, None) @ w["out"] + states @ w["states"])


def name_tokens(name: str, encoder: Encoder) -> list[int]:
    """In title case, in which a vocabulary has most names whole."""
    words = map(word_cutter(encoder.tokenizer), name.title().split()[:_TOKENS])
    return [token for word in words for token in word][:_TOKENS] or [0]


def mention_states(mention: Mention, text: Encoding) -> np.ndarray:
    """The mention's mean state at each tapped layer, then the whole text's at the last."""
    inside = [a < mention.end and mention.start < b for a, b in text.offsets]
    own = text.layers[inside].sum(0).ravel() / max(1, sum(inside))
    return np.concatenate([own, text.states.sum(0) / len(inside)])


class NameSpace:
    def __init__(self, encoder: Encoder, weights: Weights) -> None:
        """The weights are float64, so that rounding hides what a batch changes."""
        self.encoder, self._weights = encoder, weights
        self._places: Memo[str, np.ndarray] = Memo(30_000)
        self.identity = xxh3_64_hexdigest(weights["token"].tobytes())
        self.width = weights["token"].shape[1]

    def names(self, names: Sequence[str]) -> np.ndarray:
        """A unit vector for each name."""
        return np.array(self._places.get(names, self.place)).reshape(-1, self.width)

    def place(self, names: Sequence[str]) -> list[np.ndarray]:
        """As `names`, for those that are not worth remembering."""
        tokens = [name_tokens(name, self.encoder) for name in names]
        ids, rows = np.unique(np.concatenate(tokens), return_inverse=True)
        places = token_places(self._weights, self.encoder.embeddings[ids].astype(float))
        starts = np.cumsum([0, *map(len, tokens[:-1])])
        return list(unit(np.add.reduceat(places[rows], starts)).astype(np.float32))

    def mentions(self, mentions: Sequence[tuple[Document, Mention]]) -> np.ndarray:
        """A unit vector for each mention."""
        if new := [(d, m) for d, m in mentions if m.place is None]:
            encodings(list({id(d): d for d, _ in new}.values()), self.encoder)
            states = [mention_states(m, d.shared[self.encoder]) for d, m in new]
            spelt = self.names([mention.text for _, mention in new])
            places = mention_places(self._weights, spelt, np.array(states, float))
            for (_, mention), place in zip(new, places.astype(np.float32), strict=True):
                mention.place = place
        return np.array([mention.place for _, mention in mentions]).reshape(-1, self.width)
