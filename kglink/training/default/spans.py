"""Trains the span scorer."""

from collections.abc import Sequence
from dataclasses import fields
from typing import NamedTuple

import numpy as np
import torch

from kglink.encoders.encoder import Encoder
from kglink.mentions.shapes import SHAPE_ROWS, SPELLING_ROWS
from kglink.mentions.spans import (
    DILATIONS,
    LONGEST,
    Words,
    span_logits,
    spans_of,
    word_rows,
    word_states,
)
from kglink.training.default.descent import Arrays, Descent, Tensors, dropped, noise
from kglink.training.default.lessons import Lesson, touches


class _Text(NamedTuple):
    rows: np.ndarray
    states: np.ndarray | None
    names: np.ndarray  # for each span, whether it is one
    weights: np.ndarray  # 0 where that is not known


def untrained_spans(encoder: Encoder | None) -> Arrays:
    width, hidden = (128, 64) if encoder else (48, 32)
    rows = SHAPE_ROWS + (0 if encoder else SPELLING_ROWS)
    weights = {"table": noise(width, rows, scale=0.5).T.copy(), "text": noise(width, width)}
    if encoder:
        weights["states"] = noise(3 * encoder.embeddings.shape[1], width)
    for layer in range(len(DILATIONS)):
        weights[f"window{layer}"] = noise(3 * width, width, scale=0.5)
        weights[f"bias{layer}"] = np.zeros(width)
    weights |= {name: noise(width, hidden, scale=0.5) for name in ("first", "last", "inside")}
    ends = {"doubt": np.abs(noise(width, 1, scale=0.1)), "out": noise(hidden)}
    return weights | ends | {"length": np.zeros((LONGEST, hidden))}


def train_spans(
    start: Arrays, lessons: Sequence[Lesson], encoder: Encoder | None, descent: Descent
) -> Arrays:
    texts = [_text(lesson, encoder) for lesson in lessons if lesson.document().words]

    def loss(w: Tensors, batch: list[_Text]) -> torch.Tensor:
        rows, states, names, weights = zip(*batch, strict=True)
        words = Words.of(rows, states if encoder else None)
        arrays = (getattr(words, field.name) for field in fields(words))
        words = Words(*(None if array is None else descent.tensor(array) for array in arrays))
        if words.states is not None:
            seen = torch.rand_like(words.states[:, :1]) > 0.08  # else its case must do
            words.states = dropped(words.states, 0.3) * seen
        else:  # most names are words that training never saw
            words.rows[:, -5:][torch.rand(len(words.rows), 5) < 0.2] = SHAPE_ROWS
        targets, known = (descent.tensor(np.concatenate(part)) for part in (names, weights))
        return torch.nn.functional.binary_cross_entropy_with_logits(
            span_logits(w, words, torch), targets, known, reduction="sum"
        ) / len(batch)

    size, rate = (48, 2e-3) if encoder else (128, 1e-2)
    return descent("Learning mentions", start, lambda: descent.shuffled(texts, size), loss, rate)


def _text(lesson: Lesson, encoder: Encoder | None) -> _Text:
    document = lesson.document()
    words, spans = document.words, spans_of(len(document.words))
    names, weights = np.zeros((2, len(spans)), np.float32)

    def touching(places: Sequence[tuple[int, int]]) -> np.ndarray:
        counts = np.cumsum([0, *(touches(word, places) for word in words)])
        return counts[spans[:, 1] + 1] > counts[spans[:, 0]]

    placed = len(lesson.spans) == len(lesson.links)
    known = [*lesson.spans, *lesson.names]
    weights[touching(known) | (placed & ~touching(lesson.unsure))] = lesson.weight
    for span in known:
        if inside := [i for i, word in enumerate(words) if touches(word, [span])]:
            names[(spans == (inside[0], inside[-1])).all(1)] = 1
    states = None
    if encoder:
        states = word_states(document, encoder.encode([document.readable])[0]).astype(np.float16)
    return _Text(word_rows(document, spelt=not encoder), states, names, weights)
