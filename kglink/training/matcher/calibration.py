"""Fits the sentence-level decision and its threshold.

They are fitted on dev texts, where the tagger and the network err as they will in use.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy

from kglink.decision import choose
from kglink.document import Document, Mention, Option
from kglink.evaluation.gold import Example
from kglink.evaluation.metrics import Counts, overlap, total
from kglink.rankers.matcher.pairs import options
from kglink.rankers.matcher.sentence import (
    JOINT_CUES,
    PRIOR_CUES,
    SUPPORT,
    TEXT_CUES,
    Sentence,
    decide,
)
from kglink.training.matcher.options import Options

_GUESS = {"match": 0.5, "mention odds": 0.5, "prior share": 0.5, SUPPORT: 1}
_GUESS |= {"inexact": -1, "other span": -1}
_PULL = 0.5  # towards the guess, which matters only when the dev set is small
_THRESHOLDS = sorted((n / 20 for n in range(2, 15)), key=lambda t: abs(t - 0.4))
_SENTENCES_A_RUN = 64


class Reading(NamedTuple):
    example: Example
    document: Document
    sentence: Sentence


def fit_decision(readings: Sequence[Reading], settings: Options) -> dict[str, float]:
    """The weights under which the gold links are likeliest."""
    names = [*TEXT_CUES, *PRIOR_CUES * settings.prior, *(*JOINT_CUES, SUPPORT) * settings.joint]
    guess = torch.tensor([_GUESS.get(name, 0) for name in names], dtype=torch.float64)
    weights = guess.clone().requires_grad_()
    by_size = sorted(readings, key=lambda reading: len(reading.sentence.rivals))
    starts = range(0, len(by_size), _SENTENCES_A_RUN)
    batches = [_batch(by_size[first : first + _SENTENCES_A_RUN]) for first in starts]
    optimiser = torch.optim.LBFGS([weights], max_iter=60, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        value = _PULL * (weights - guess).square().sum()
        for sentences, right, judged in batches:
            probabilities, _ = decide(dict(zip(names, weights, strict=True)), sentences)
            bounded = (probabilities * judged).clamp(max=1 - 1e-12)
            value = value + binary_cross_entropy(bounded, right, reduction="sum")
        value.backward()
        return value

    optimiser.step(loss)
    return {name: round(weight, 4) for name, weight in zip(names, weights.tolist(), strict=True)}


def fit_threshold(readings: Sequence[Reading], decision: Mapping[str, float]) -> float:
    """The threshold with the best F1; among equals, the one nearest the middle."""
    outcomes = []
    for example, document, sentence in readings:
        for (_, option), score in zip(
            options(document), decide(decision, sentence)[0], strict=True
        ):
            option.score = score
        for mention in document.mentions:
            mention.options.sort(key=lambda option: -option.score)
        chosen = [m.options[0] for m in choose(document, 0) if _judged(example, m)]
        outcomes.append(({link.iri for link in example.links}, chosen))

    def counts(gold: set[str], chosen: list[Option], threshold: float) -> Counts:
        found = {option.match.iri for option in chosen if option.score >= threshold}
        return Counts(len(gold & found), len(found), len(gold))

    return max(_THRESHOLDS, key=lambda t: total(counts(*outcome, t) for outcome in outcomes).f1)


def _judged(example: Example, mention: Mention) -> bool:
    """Whether the gold says anything of this span."""
    return example.complete or any(overlap(link, mention) for link in example.links)


def _right(example: Example, mention: Mention, option: Option) -> bool:
    links = (link for link in example.links if link.iri == option.match.iri)
    return any(link.start is None or overlap(link, mention) for link in links)


def _batch(readings: Sequence[Reading]) -> tuple[Sentence, torch.Tensor, torch.Tensor]:
    """The sentences, which candidates are right, and which count: padding does not."""
    size = max(len(reading.sentence.rivals) for reading in readings)

    def stacked(arrays: Sequence) -> torch.Tensor:
        return torch.tensor(np.array([np.pad(a, (0, size - len(a))) for a in arrays], float))

    examples, documents, sentences = zip(*readings, strict=True)
    found = list(zip(examples, map(options, documents), strict=True))
    right = stacked([[_right(example, *each) for each in own] for example, own in found])
    judged = stacked([[_judged(example, m) for m, _ in own] for example, own in found])
    cues = {name: stacked([s.cues[name] for s in sentences]) for name in sentences[0].cues}
    rivals, allies = stacked([s.rivals for s in sentences]), stacked([s.allies for s in sentences])
    return Sentence(cues, rivals, allies), right, judged.maximum(right)
