"""Learns which contexts go with which descriptions and triples. Namesakes are hard negatives."""

from collections.abc import Sequence
from math import log
from typing import NamedTuple

import numpy as np
import torch

from kg_loaders.graph import KnowledgeGraph
from kglink.encoders.name_space import NameSpace
from kglink.encoders.tokens import TokenVectors
from kglink.features.context import reading, summarise, tower
from kglink.features.profiles import profiles
from kglink.rankers.prior import weighted_prior
from kglink.training.default.descent import Arrays, Descent, Tensors, dropped, noise
from kglink.training.default.lessons import Lesson

_RIVALS = 3
_ABSENT = -1e4


class _Choice(NamedTuple):
    states: np.ndarray
    setting: np.ndarray
    entities: list[int]  # rows of the summaries: the right one, then its namesakes
    priors: list[float]  # their logarithms


def untrained_towers(width: int, places: int) -> Arrays:
    """`width` is the encoder's, and `places` that of the space of names."""
    weights = {}
    for side, inputs, outputs, scale in (
        ("mention", 4 * width, 96, 1),
        ("entity", 3 * width, 96, 15),
        ("setting", 4 * width, 64, 1),
        ("kind", 3 * width + places, 64, 10),
    ):
        weights[f"{side}.hidden"] = noise(inputs, 192, scale=scale)
        weights[f"{side}.bias"] = np.zeros(192)
        weights[f"{side}.out"] = noise(192, outputs, scale=0.5)
    return weights


class Exercises:
    """Each mention's choice among its namesakes."""

    def __init__(self, space: NameSpace) -> None:
        self._space, self._tokens = space, TokenVectors(space.encoder)
        self._rows: dict[tuple[str, str], int] = {}
        self.summaries: list[np.ndarray] = []

    def of(self, lesson: Lesson, descent: Descent) -> list[_Choice]:
        document, kg, encoder = lesson.document(), lesson.kg, self._space.encoder
        [text] = encoder.encode([document.readable])
        context = encoder.encode([lesson.context])[0] if lesson.context else None
        choices = []
        for link in lesson.links:
            if link.start is None or link.end is None or not kg.labels([link.iri])[0]:
                continue
            mention = document.mention(link.start, link.end)
            priors = {m.iri: log(weighted_prior(m)) for m in kg.find([mention.text], limit=8)[0]}
            prior = priors.pop(link.iri, 0)
            rivals = descent.rng.sample(list(priors), min(len(priors), _RIVALS))
            states, setting = (x.astype(np.float16) for x in reading(mention, text, context)[:2])
            rows, odds = self._rows_of(kg, [link.iri, *rivals]), [priors[iri] for iri in rivals]
            choices.append(_Choice(states, setting, rows, [prior, *odds]))
        return choices

    def _rows_of(self, kg: KnowledgeGraph, iris: list[str]) -> list[int]:
        if new := [iri for iri in iris if (kg.source, iri) not in self._rows]:
            summaries = summarise(profiles(kg, new, self._tokens), self._tokens, self._space)
            for iri, summary in zip(new, summaries.astype(np.float16), strict=True):
                self._rows[kg.source, iri] = len(self.summaries)
                self.summaries.append(summary)
        return [self._rows[kg.source, iri] for iri in iris]


def train_towers(
    start: Arrays, lessons: Sequence[Lesson], exercises: Exercises, descent: Descent
) -> Arrays:
    """A mention learns most from its namesakes, and a setting from all entities of its batch."""
    steps = descent.progress(lessons, "Describing entities")
    choices = [choice for lesson in steps for choice in exercises.of(lesson, descent)]
    width = len(start["entity.hidden"]) // 3

    def loss(w: Tensors, batch: list[_Choice]) -> torch.Tensor:
        rows = np.array([(c.entities + c.entities[:1] * _RIVALS)[: 1 + _RIVALS] for c in batch])
        odds = np.array([(c.priors + [_ABSENT] * _RIVALS)[: 1 + _RIVALS] for c in batch])
        distinct, places = np.unique(rows, return_inverse=True)
        columns, priors = descent.tensor(places.reshape(rows.shape)), 0.7 * descent.tensor(odds)
        summaries = descent.tensor(np.stack([exercises.summaries[row] for row in distinct]))
        undescribed = _ABSENT * ~summaries[:, : 3 * width].any(1)
        parts = summaries.split(width, 1)  # graphs differ in which parts they have
        summaries = torch.cat([p * (torch.rand_like(p[:, :1]) > 0.15) for p in parts], 1)
        summaries = dropped(summaries, 0.1)
        states = dropped(descent.tensor(np.stack([c.states for c in batch])), 0.2)
        settings = dropped(descent.tensor(np.stack([c.setting for c in batch])), 0.2)

        fits = tower(w, "mention", states) @ tower(w, "entity", summaries[:, : 3 * width]).T
        among_namesakes, among_all = _losses(fits + undescribed, columns, priors)
        meant = (among_namesakes + 0.3 * among_all) * (undescribed[columns[:, 0]] == 0)
        suits = tower(w, "setting", settings) @ tower(w, "kind", summaries).T
        among_namesakes, among_all = _losses(suits, columns, priors)
        return (meant + 0.3 * among_namesakes + among_all).mean()

    return descent("Learning contexts", start, lambda: descent.shuffled(choices, 160), loss, 2e-3)


def _losses(
    fits: torch.Tensor, columns: torch.Tensor, priors: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """Of each right entity: among its namesakes, and among the right entities of the batch."""
    right, places = columns[:, 0].unique(return_inverse=True)
    among_all = torch.nn.functional.cross_entropy(fits[:, right], places, reduction="none")
    return -(fits.gather(1, columns) + priors).log_softmax(1)[:, 0], among_all
