"""Learns to tell a text's language from the states that the encoder has already given it."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch

from kg_loaders.names import LANGUAGES
from kglink.encoders.encoder import Encoder
from kglink.features.meaning import language_logits, language_states
from kglink.training.default.descent import Arrays, Descent, Tensors
from kglink.training.default.lessons import Lesson

_MOST = 3000  # texts of one language


def untrained_languages(encoder: Encoder) -> Arrays:
    count = len(LANGUAGES)
    return {"out": np.zeros((encoder.embeddings.shape[1], count)), "bias": np.zeros(count)}


def train_languages(
    start: Arrays, lessons: Sequence[Lesson], encoder: Encoder, descent: Descent
) -> Arrays:
    """The longest texts of each language teach it: a name alone says little."""
    longest = sorted(lessons, key=lambda lesson: -min(len(lesson.text), 25))
    texts = [
        (language_states(encoder.encode([lesson.document().readable])[0]), number)
        for number, lang in enumerate(LANGUAGES)
        for lesson in [lesson for lesson in longest if lesson.lang == lang][:_MOST]
    ]

    def loss(w: Tensors, batch: list[tuple[np.ndarray, int]]) -> torch.Tensor:
        states, right = (descent.tensor(np.array(part)) for part in zip(*batch, strict=True))
        return torch.nn.functional.cross_entropy(language_logits(w, states), right)

    return descent("Learning languages", start, partial(descent.shuffled, texts, 64), loss, 2e-2)
