"""Adapts an encoder to a graph's own text, before it sees any gold link.

The encoder learns to tell which of a batch of descriptions and triples are about one entity. That
needs no language-model head, so it suits every encoder.
"""

from collections.abc import Sequence
from random import Random

import torch
from torch.nn.functional import cross_entropy

from kg_loaders.errors import KglinkError
from kglink.encoders.pooled import unit
from kglink.training.job import Job
from kglink.training.matcher.cases import Case
from kglink.training.matcher.epochs import Epoch, run
from kglink.training.matcher.options import Options
from kglink.training.matcher.tunable import Tunable

_SHARPNESS = 20
_STEPS_AN_EPOCH = 200


def adapt(job: Job[Options], cases: Sequence[Case], encoder: Tunable) -> list[float]:
    """Learns from the entities that the searches found, right or wrong. Returns the losses."""
    pairs = (pair for case in cases for pair in (case.right, *case.wrong))
    about = {tuple(filter(None, pair.texts[1:])) for pair in pairs}
    entities = sorted(texts for texts in about if len(texts) > 1)
    if len(entities) < 2:
        raise KglinkError("The candidates have too little text to adapt to. Leave out adapt_steps.")

    def loss(batch: list[tuple[str, str]]) -> torch.Tensor:
        vectors = encoder.vectors(text for both in batch for text in both)
        first, second = (
            unit(torch.stack([vectors[text].sum(0) for text in side]))
            for side in zip(*batch, strict=True)
        )
        partners = torch.arange(len(batch), device=job.device)
        return cross_entropy(_SHARPNESS * first @ second.T, partners)

    def epoch(steps: int) -> Epoch:
        def draw(rng: Random) -> list[tuple[str, str]]:
            size = min(job.options.batch, len(entities))
            drawn = (texts for _ in range(steps) for texts in rng.sample(entities, size))
            return [(texts[0], rng.choice(texts[1:])) for texts in drawn]

        return Epoch("Adapting", [(encoder.weights.values(), job.options.deep_rate)], draw, loss)

    left = range(job.options.adapt_steps, 0, -_STEPS_AN_EPOCH)
    return run(job, "adapted", encoder.weights, [epoch(min(n, _STEPS_AN_EPOCH)) for n in left])
