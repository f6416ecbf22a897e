"""The span scorer: how likely each run of words is to be a name. It needs no graph."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from kglink.document import Document
from kglink.encoders.encoder import Encoding
from kglink.mentions.shapes import shape_rows, spelling_rows

LONGEST = 18  # words, or characters in a script without spaces
DILATIONS = (1, 2, 1)

Array = Any  # NumPy's when linking, torch's when training
Weights = Mapping[str, Array]


@dataclass
class Words:
    """The words of several texts, end to end, and the spans among them."""

    rows: Array  # (words, traits): rows of the embedding table
    states: Array | None  # (words, width): the encoder's, if there is one
    text_first: Array  # (words,): the first word of the word's text
    text_last: Array
    first: Array  # (spans,): the span's first word
    last: Array

    @classmethod
    def of(cls, rows: Sequence[np.ndarray], states: Sequence[np.ndarray] | None) -> "Words":
        sizes = np.array([len(text) for text in rows])
        starts = sizes.cumsum() - sizes
        spans = np.concatenate([spans_of(n) + i for n, i in zip(sizes, starts, strict=True)])
        joined = None if states is None else np.concatenate(states)
        bounds = starts.repeat(sizes), (starts + sizes - 1).repeat(sizes)
        return cls(np.concatenate(rows), joined, *bounds, spans[:, 0], spans[:, 1])


@cache
def spans_of(count: int) -> np.ndarray:
    """The first and last word of each span in a text of `count` words."""
    return np.array([(i, j) for i in range(count) for j in range(i, min(count, i + LONGEST))])


def word_rows(document: Document, spelt: bool) -> np.ndarray:
    rows = shape_rows(document)
    if spelt:
        spellings = (spelling_rows(document.text[start:end]) for start, end in document.words)
        rows = [shape + spelling for shape, spelling in zip(rows, spellings, strict=True)]
    return np.array(rows)


def word_states(document: Document, encoding: Encoding) -> np.ndarray:
    """Each word's mean over its tokens, with the tapped layers side by side."""
    words, tokens = np.array(document.words), np.array(encoding.offsets)
    inside = (tokens[:, 0] < words[:, 1:]) & (words[:, :1] < tokens[:, 1])
    shares = inside / inside.sum(1, keepdims=True).clip(min=1)
    return shares.astype(np.float32) @ encoding.layers.reshape(len(tokens), -1)


def span_logits(w: Weights, words: Words, xp: Any = np) -> Array:
    x = w["table"][words.rows].sum(1)
    if words.states is not None:
        x = x + words.states @ w["states"]
    x = _relu(x)
    x = x + _relu(_mean(x, words.text_first, words.text_last) @ w["text"])
    here = xp.arange(len(x))
    for layer, step in enumerate(DILATIONS):
        left, right = (
            xp.maximum(here - step, words.text_first),
            xp.minimum(here + step, words.text_last),
        )
        window = xp.concatenate([x[left], x, x[right]], axis=1)
        x = x + _relu(window @ w[f"window{layer}"] + w[f"bias{layer}"])
    first, last = words.first, words.last
    hidden = (x @ w["first"])[first] + (x @ w["last"])[last] + w["length"][last - first]
    hidden = _relu(hidden + _mean(x @ w["inside"], first, last))
    doubts = _sum(_relu(x @ w["doubt"]), first, last)  # one word that is no name's spoils a span
    return hidden @ w["out"] - doubts[:, 0]


def _relu(x: Array) -> Array:
    return x.clip(0, None)


def _sum(x: Array, first: Array, last: Array) -> Array:
    running = x.cumsum(0)
    return running[last] - (running - x)[first]


def _mean(x: Array, first: Array, last: Array) -> Array:
    return _sum(x, first, last) / (last - first + 1)[:, None]
