"""Token vectors from a frozen encoder. Those of the graph's texts are kept on disk."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from xxhash import xxh3_64_hexdigest

from kglink.arrays import Array
from kglink.cache import stored
from kglink.document import Span, lower
from kglink.encoders.encoder import Encoder, Encoding

_TEXTS_A_RUN = 1024


@dataclass(frozen=True, eq=False)
class Reader:
    encoder: Encoder
    lower_case: bool  # for a model that never saw a capital in training

    def shown(self, text: str) -> str:
        """What the encoder is shown, at the same offsets as `text`."""
        return lower(text) if self.lower_case else text

    def encode(self, texts: Sequence[str]) -> list[Encoding]:
        return self.encoder.encode([self.shown(text) for text in texts])

    def tokens(self, text: str) -> list[str]:
        offsets = self.encoder.tokenizer.encode(self.shown(text)).offsets
        spans = [offsets[i] for i in _text_tokens(offsets)]
        # A token that only marks the start of a word is given the offsets of its first letter.
        ends = [*(start for start, _ in spans[1:]), len(text)]
        return [text[a : min(b, end)].strip() for (a, b), end in zip(spans, ends, strict=False)]

    def vectors(self, texts: Iterable[str]) -> dict[str, np.ndarray]:
        unique = list(dict.fromkeys(texts))
        found: dict[str, np.ndarray] = {}
        for first in range(0, len(unique), _TEXTS_A_RUN):
            run = unique[first : first + _TEXTS_A_RUN]
            found.update(zip(run, map(directions, self.encode(run)), strict=True))
        return found

    def cached_vectors(self, texts: Iterable[str]) -> dict[str, np.ndarray]:
        """Equal to `vectors`. For a graph's texts, which recur; never for the user's."""
        unique = list(dict.fromkeys(texts))
        rows = stored(self._model, unique, lambda new: map(bytes, self.vectors(new).values()))
        width = self.encoder.embeddings.shape[1]
        return {
            text: np.frombuffer(row, np.int8).reshape(-1, width)
            for text, row in zip(unique, rows, strict=True)
        }

    @cached_property
    def _model(self) -> str:
        """Tells encoders apart by what they compute, since a name or a folder can be reused."""
        probe = self.encoder.encode(["Marie Curie"])[0].states
        return f"directions {xxh3_64_hexdigest(probe.tobytes())} {self.lower_case}"


def text_states(encoding: Encoding) -> Array:
    """The last layer, without the special tokens."""
    return encoding.states[_text_tokens(encoding.offsets)]


def directions(encoding: Encoding) -> np.ndarray:
    """`text_states` at a byte a number. Only cosines are taken, so no scale need be kept."""
    states = text_states(encoding)
    return np.rint(127 * states / np.abs(states).max(1, keepdims=True)).astype(np.int8)


def _text_tokens(offsets: Sequence[Span]) -> list[int]:
    return [position for position, (start, end) in enumerate(offsets) if start < end]
