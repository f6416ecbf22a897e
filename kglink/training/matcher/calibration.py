"""Fits the sentence-level decision and its threshold.

They are fitted on dev texts, where the tagger and the network err as they will in use.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy

from kglink.batch import Batch, Scores
from kglink.decoding import Ranked, choose
from kglink.document import Mention
from kglink.evaluation.gold import Example
from kglink.evaluation.metrics import Counts, overlap, total
from kglink.rankers.matcher.decision import (
    JOINT_CUES,
    PRIOR_CUES,
    SUPPORT,
    TEXT_CUES,
    Cues,
    decide,
    probabilities,
)
from kglink.results import Candidate
from kglink.training.loop import minimise
from kglink.training.matcher.options import Options

_GUESS = {"match": 0.5, "mention odds": 0.5, "prior share": 0.5, SUPPORT: 1}
_GUESS |= {"inexact": -1, "other span": -1}
_PULL = 0.5  # towards the guess, which matters only when the dev set is small
_THRESHOLDS = sorted((n / 20 for n in range(2, 15)), key=lambda t: abs(t - 0.4))


class Reading(NamedTuple):
    examples: Sequence[Example]
    batch: Batch
    cues: Cues


def fit_decision(readings: Sequence[Reading], settings: Options) -> dict[str, float]:
    """The weights under which the gold links are likeliest."""
    names = [*TEXT_CUES, *PRIOR_CUES * settings.prior, *(*JOINT_CUES, SUPPORT) * settings.joint]
    guess = torch.tensor([_GUESS.get(name, 0) for name in names], dtype=torch.float64)
    weights, batches = guess.clone().requires_grad_(), [*map(_tensors, readings)]

    def loss() -> torch.Tensor:
        value = _PULL * (weights - guess).square().sum()
        for cues, right, judged in batches:
            logits, _ = decide(dict(zip(names, weights, strict=True)), cues)
            bounded = (probabilities(logits, cues) * judged).clamp(max=1 - 1e-12)
            value = value + binary_cross_entropy(bounded, right, reduction="sum")
        return value

    minimise(weights, loss, 60)
    return {name: round(weight, 4) for name, weight in zip(names, weights.tolist(), strict=True)}


def fit_threshold(readings: Sequence[Reading], decision: Mapping[str, float]) -> float:
    """The threshold with the best F1; among equals, the one nearest the middle."""
    outcomes = []
    for examples, batch, cues in readings:
        documents = Ranked(batch, Scores(decide(decision, cues)[0]), joint=True).documents(top_k=1)
        for example, document in zip(examples, documents, strict=True):
            chosen = [m.candidates[0] for m in choose(document.mentions, 0) if _judged(example, m)]
            outcomes.append(({link.iri for link in example.links}, chosen))

    def counts(gold: set[str], chosen: list[Candidate], threshold: float) -> Counts:
        found = {candidate.iri for candidate in chosen if candidate.score >= threshold}
        return Counts(len(gold & found), len(found), len(gold))

    return max(_THRESHOLDS, key=lambda t: total(counts(*outcome, t) for outcome in outcomes).f1)


def _judged(example: Example, mention: Mention) -> bool:
    """Whether the gold says anything of this span."""
    return example.complete or any(overlap(link, mention) for link in example.links)


def _tensors(reading: Reading) -> tuple[Cues, torch.Tensor, torch.Tensor]:
    """The cues, which candidates are right, and which count."""
    examples, batch, cues = reading
    right, judged = np.zeros((2, len(batch.candidates)))
    for i, rows in enumerate(batch.by_mention):
        example, mention = examples[batch.mentions.document[i]], batch.mention(i)
        iris = {k.iri for k in example.links if k.start is None or overlap(k, mention)}
        right[rows] = [iri in iris for iri in batch.candidates.iri[rows]]
        judged[rows] = _judged(example, mention)
    values = {name: torch.from_numpy(cue) for name, cue in cues.values.items()}
    return (
        cues._replace(values=values),
        torch.from_numpy(right),
        torch.from_numpy(np.maximum(judged, right)),
    )
