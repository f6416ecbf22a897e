"""Training the ranking model: the margin loss and the alternating schedule of section 2.2."""

from collections.abc import Callable, Mapping, Sequence
from random import Random

import numpy as np
import torch

from kglink.rankers.matcher import network
from kglink.rankers.matcher.arrays import sigmoid
from kglink.rankers.matcher.network import Pair
from kglink.training.job import Job
from kglink.training.matcher.cases import Case
from kglink.training.matcher.epochs import Epoch, Tensors, arrays, initial, run
from kglink.training.matcher.features import Features
from kglink.training.matcher.options import Options
from kglink.training.matcher.tunable import Tunable

Duel = tuple[Pair, Pair]  # e+ and e-


def margin_loss(right: torch.Tensor, wrong: torch.Tensor, margin: float) -> torch.Tensor:
    """max(α + score(t, e-) - score(t, e+), 0), as a mean over the batch."""
    return (margin + wrong - right).clamp(min=0).mean()


def train_network(
    job: Job[Options], cases: Sequence[Case], frozen: Features, encoder: Tunable | None = None
) -> tuple[dict[str, np.ndarray], list[float]]:
    """The CNN's and MLP's weights, and each epoch's loss.

    They train for `epochs`. Then, `rounds` times, the encoder has an epoch and they have another.
    """
    options, weights = job.options, _weights(job)

    def duels(rng: Random) -> list[Duel]:
        drawn = [
            (case.right, wrong)
            for case in cases
            for wrong in rng.sample(case.wrong, min(options.negatives, len(case.wrong)))
        ]
        return rng.sample(drawn, len(drawn))

    def loss(batch: list[Duel], tokens: Callable[[list[Pair]], Mapping]) -> torch.Tensor:
        pairs = [pair for duel in batch for pair in duel]
        features = {k: torch.as_tensor(v, device=job.device) for k, v in tokens(pairs).items()}
        scores = sigmoid(network.logits(weights, pairs, features))
        return margin_loss(scores[0::2], scores[1::2], options.margin)

    def shallow_duels(rng: Random) -> list[Duel]:
        drawn = duels(rng)
        frozen.prepare(job, [pair for duel in drawn for pair in duel])
        return drawn

    def deep_duels(rng: Random) -> list[Duel]:
        frozen.forget()
        return duels(rng)

    shallow = Epoch(
        "CNN and MLP",
        [(weights.values(), options.shallow_rate)],
        shallow_duels,
        lambda batch: loss(batch, frozen),
    )
    schedule, state = [shallow] * options.epochs, dict(weights)
    if encoder and options.rounds:
        rates = [(encoder.weights.values(), options.deep_rate)]
        deep = Epoch("Encoder", rates, deep_duels, lambda batch: loss(batch, encoder.features))
        schedule += [deep, shallow] * options.rounds
        state |= encoder.weights
    losses = run(job, "network", state, schedule)
    return arrays(weights), losses


def _weights(job: Job[Options]) -> Tensors:
    options = job.options
    inputs = sum(network.INPUTS[grain] for grain in options.grains)
    shapes: dict[str, tuple[tuple[int, ...], float]] = {
        **{f"hidden.{g}": ((network.INPUTS[g], options.hidden), inputs) for g in options.grains},
        "hidden.bias": ((options.hidden,), inputs),
        "output.weights": ((options.hidden,), options.hidden),
        "output.bias": ((1,), options.hidden),
    }
    if "label" in options.grains:
        shapes["characters"] = (network.ALPHABET, options.character_width), 1
        for width in network.WIDTHS:
            window = width, options.character_width
            shapes[f"cnn.{width}.filters"] = (*window, options.filters), window[0] * window[1]
            shapes[f"cnn.{width}.bias"] = (options.filters,), window[0] * window[1]
    return initial(job, shapes)
