"""What every encoder offers, and its tokens as columns."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
import tokenizers

from kglink.arrays import digest

DEFAULT_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
REVISIONS = {DEFAULT_ENCODER: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"}
MAX_TOKENS = 512
WEIGHT_RANGE = 63  # seven bits: wider products overflow on processors without VNNI


@dataclass(frozen=True, slots=True)
class Encoding:
    """A text's tokens, the special ones at both ends included."""

    ids: Sequence[int]
    offsets: Sequence[tuple[int, int]]  # (0, 0) for a special token
    layers: np.ndarray  # (tokens, 3, width): the states at each of `tapped_layers`

    @property
    def states(self) -> np.ndarray:
        """The last layer."""
        return self.layers[:, -1]


class Tokenizer(Hashable, Protocol):
    def encode(self, text: str, /, *, add_special_tokens: bool = True) -> tokenizers.Encoding:
        """Pads nothing, and cuts at MAX_TOKENS."""


class Rows(Protocol):
    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, rows: Any, /) -> np.ndarray:
        """The rows at an array of positions."""


class Encodes(Hashable, Protocol):
    def encode(self, texts: Sequence[str]) -> list[Encoding]: ...


class Encoder(Encodes, Protocol):
    name: str
    tokenizer: Tokenizer
    embeddings: Rows  # (vocabulary, width): each token's input vector

    def word_ids(self, word: str) -> Sequence[int]:
        """The tokens of a word on its own."""


@dataclass(frozen=True)
class Tuning:
    """Fine-tuned weights for a model's first layers, which then stand for the whole model."""

    depth: int
    digest: str
    weights: Mapping[str, np.ndarray] = field(compare=False)  # matrices are int8, with a `.scale`

    @classmethod
    def of(cls, depth: int, weights: Mapping[str, np.ndarray]) -> "Tuning":
        return cls(depth, digest(weights), weights)

    def weight(self, name: str) -> np.ndarray:
        return dequantised(self.weights, name)


def quantised(name: str, matrix: np.ndarray, largest: int) -> dict[str, np.ndarray]:
    """Whole numbers up to `largest`, and a scale for each row."""
    scales = (np.abs(matrix).max(1) / largest).clip(1e-12).astype(np.float32)
    return {name: np.round(matrix / scales[:, None]).astype(np.int8), f"{name}.scale": scales}


def dequantised(weights: Mapping[str, np.ndarray], name: str) -> np.ndarray:
    values, scales = weights[name].astype(np.float32), weights.get(f"{name}.scale")
    return values if scales is None else values * scales[:, None]


def tapped_layers(depth: int) -> list[int]:
    """A third, two thirds and all of the way up. Lower layers know more about where names end."""
    return [-(-depth * third // 3) for third in (1, 2, 3)]


def plain_tokenizer(tokenizer: tokenizers.Tokenizer) -> tokenizers.Tokenizer:
    tokenizer.no_padding()
    tokenizer.enable_truncation(MAX_TOKENS)
    tokenizer.encode_special_tokens = True  # "<s>" in a user's text stays text
    return tokenizer


class Tokens:
    """The tokens of several texts, end to end, and the ranges of them that spans cover."""

    def __init__(self, texts: Sequence[str], encodings: Sequence[Any]) -> None:
        sizes = np.array([len(encoding.ids) for encoding in encodings], int)
        room = np.array([len(text) + 1 for text in texts], int)
        self.stop = sizes.cumsum()
        self.first, self._shifts = self.stop - sizes, room.cumsum() - room
        self.ids = np.array([i for encoding in encodings for i in encoding.ids], int)
        offsets = np.array([o for encoding in encodings for o in encoding.offsets], int)
        self.offsets = offsets.reshape(-1, 2)
        self.is_text = self.offsets[:, 1] > 0
        # A special token takes up no room, just before or after its text.
        ends = np.where(self.is_text[:, None], self.offsets, np.repeat(room - 1, sizes)[:, None])
        ends[self.first[sizes > 0]] *= self.is_text[self.first[sizes > 0], None]
        self._starts, self._ends = np.maximum.accumulate(
            ends + np.repeat(self._shifts, sizes)[:, None]
        ).T.copy()

    def covering(
        self, text: np.ndarray, start: np.ndarray, end: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        first = self._ends.searchsorted(start + self._shifts[text], "right")
        stop = self._starts.searchsorted(end + self._shifts[text])
        return np.minimum(first, stop), stop
