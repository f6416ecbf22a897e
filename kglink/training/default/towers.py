"""Learns which contexts go with which descriptions and triples. Namesakes are hard negatives."""

from collections.abc import Sequence
from math import log
from typing import NamedTuple

import numpy as np
import torch

from kg_loaders.graph import KnowledgeGraph
from kglink.encoders.encoder import Encoder
from kglink.encoders.tokens import TokenVectors
from kglink.features.context import reading, tower
from kglink.features.profiles import profiles
from kglink.rankers.prior import weighted_prior
from kglink.training.default.descent import Arrays, Descent, Tensors, dropped, noise
from kglink.training.default.lessons import Lesson

_RIVALS = 3
_ABSENT = -1e4


class _Choice(NamedTuple):
    states: np.ndarray
    entities: list[int]  # rows of the means: the right one, then its namesakes
    priors: list[float]  # their logarithms


def untrained_towers(encoder: Encoder) -> Arrays:
    weights, width = {}, encoder.embeddings.shape[1]
    for side, inputs, scale in (("mention", 4 * width, 1), ("entity", 3 * width, 15)):
        weights[f"{side}.hidden"] = noise(inputs, 192, scale=scale)
        weights[f"{side}.bias"] = np.zeros(192)
        weights[f"{side}.out"] = noise(192, 96, scale=0.5)
    return weights


class Exercises:
    """Each mention's choice among the namesakes that the graph describes."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder, self._tokens = encoder, TokenVectors(encoder)
        self._rows: dict[tuple[str, str], int | None] = {}
        self.means: list[np.ndarray] = []

    def of(self, lesson: Lesson, descent: Descent) -> list[_Choice]:
        document, kg = lesson.document(), lesson.kg
        [text] = self._encoder.encode([document.readable])
        context = self._encoder.encode([lesson.context])[0] if lesson.context else None
        choices = []
        for link in lesson.links:
            if link.start is None or link.end is None or (own := self._row(kg, link.iri)) is None:
                continue
            mention = document.mention(link.start, link.end)
            priors = {m.iri: log(weighted_prior(m)) for m in kg.find([mention.text], limit=8)[0]}
            prior = priors.pop(link.iri, 0)
            rivals = descent.rng.sample(list(priors), min(len(priors), _RIVALS))
            rows = {row: priors[iri] for iri in rivals if (row := self._row(kg, iri)) is not None}
            states = reading(mention, text, context).states.astype(np.float16)
            choices.append(_Choice(states, [own, *rows], [prior, *rows.values()]))
        return choices

    def _row(self, kg: KnowledgeGraph, iri: str) -> int | None:
        if (kg.source, iri) not in self._rows:
            [profile] = profiles(kg, [iri], self._tokens)
            self._rows[kg.source, iri] = len(self.means) if profile else None
            if profile:
                self.means.append(profile.means(self._tokens).astype(np.float16))
        return self._rows[kg.source, iri]


def train_towers(
    start: Arrays, lessons: Sequence[Lesson], exercises: Exercises, descent: Descent
) -> Arrays:
    steps = descent.progress(lessons, "Describing entities")
    choices = [choice for lesson in steps for choice in exercises.of(lesson, descent)]

    def loss(w: Tensors, batch: list[_Choice]) -> torch.Tensor:
        rows, priors = (
            np.zeros((len(batch), 1 + _RIVALS), int),
            np.full((len(batch), 1 + _RIVALS), _ABSENT),
        )
        for i, choice in enumerate(batch):
            rows[i] = choice.entities + choice.entities[:1] * (1 + _RIVALS - len(choice.entities))
            priors[i, : len(choice.priors)] = choice.priors
        distinct, places = np.unique(rows, return_inverse=True)
        means = descent.tensor(np.stack([exercises.means[row] for row in distinct]))
        parts = means.unflatten(1, (3, -1))  # graphs differ in which parts they have
        means = (parts * (torch.rand_like(parts[..., :1]) > 0.15)).flatten(1)
        states = descent.tensor(np.stack([choice.states for choice in batch]))
        fits = tower(w, "mention", dropped(states, 0.2)) @ tower(w, "entity", dropped(means, 0.1)).T
        columns = descent.tensor(places.reshape(rows.shape))
        among_namesakes = (fits.gather(1, columns) + 0.7 * descent.tensor(priors)).log_softmax(1)
        among_all = torch.nn.functional.cross_entropy(fits, columns[:, 0])
        return 0.3 * among_all - among_namesakes[:, 0].mean()

    return descent("Learning contexts", start, lambda: descent.shuffled(choices, 128), loss, 2e-3)
