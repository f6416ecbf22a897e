"""Training the ranking model: the margin loss and the alternating schedule of section 2.2."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from random import Random
from typing import NamedTuple

import numpy as np
import torch

from kglink.arrays import sigmoid
from kglink.batch import Batch
from kglink.evaluation.gold import Example
from kglink.pipeline import prerank, retrieve
from kglink.rankers.matcher import network, ranker
from kglink.rankers.matcher.network import Pair
from kglink.rankers.matcher.reader import Reader
from kglink.training.examples import marked
from kglink.training.job import Job, Step
from kglink.training.loop import Epoch, Tensors, arrays, chunks, fit, initial, tensors
from kglink.training.matcher.options import Options
from kglink.training.matcher.tunable import ENCODER, Tunable

_TEXTS_A_STEP, _PAIRS_A_RUN = 256, 512

Duel = tuple[Pair, Pair]  # e+ and e-


class Case(NamedTuple):
    right: Pair
    wrong: Sequence[Pair]


def find_cases(job: Job[Options]) -> list[Case]:
    """One for each gold mention whose entity is among the survivors, and is not alone there."""
    cases = []
    for first in job.progress(range(0, len(job.train), _TEXTS_A_STEP), "Finding candidates"):
        work = partial(_cases, job, job.train[first : first + _TEXTS_A_STEP])
        for rows in job.checkpoint.once(f"cases {first}", work).state:
            right, *wrong = (Pair._make([*row[:-1], tuple(row[-1])]) for row in rows)
            cases.append(Case(right, wrong))
    return cases


class Features:
    """Pairs' token features, computed once, until `forget` says that the encoder has changed."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._texts: dict[str, np.ndarray] = {}
        self._features: dict[Pair, dict[str, np.ndarray]] = {}

    def forget(self) -> None:
        self._reader, self._texts, self._features = replace(self._reader), {}, {}

    def prepare(self, job: Job, pairs: Sequence[Pair]) -> None:
        new = sorted(set(pairs) - self._features.keys())
        starts = range(0, len(new), _PAIRS_A_RUN)
        for first in job.progress(starts, "Encoding the candidates") if new else ():
            run = new[first : first + _PAIRS_A_RUN]
            self._texts |= self._reader.vectors(p.text for p in run if p.text not in self._texts)
            graph = self._reader.cached_vectors(text for pair in run for text in pair.texts[1:])
            features = ranker.token_features(self._texts | graph, run)
            for i, pair in enumerate(run):
                self._features[pair] = {grain: rows[i] for grain, rows in features.items()}

    def __call__(self, pairs: Sequence[Pair]) -> dict[str, np.ndarray]:
        rows = [self._features[pair] for pair in pairs]
        return {grain: np.stack([row[grain] for row in rows]) for grain in rows[0]}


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

    def duels(rng: Random) -> list[Sequence[Duel]]:
        drawn = [
            (case.right, wrong)
            for case in cases
            for wrong in rng.sample(case.wrong, min(options.negatives, len(case.wrong)))
        ]
        return chunks(rng.sample(drawn, len(drawn)), options.batch)

    def loss(batch: Sequence[Duel], tokens: Callable[[list[Pair]], Mapping]) -> torch.Tensor:
        pairs = [pair for duel in batch for pair in duel]
        features = {k: torch.as_tensor(v, device=job.device) for k, v in tokens(pairs).items()}
        scores = sigmoid(network.logits(weights, pairs, features))
        return margin_loss(scores[0::2], scores[1::2], options.margin)

    def shallow_duels(rng: Random) -> list[Sequence[Duel]]:
        drawn = duels(rng)
        frozen.prepare(job, [pair for batch in drawn for duel in batch for pair in duel])
        return drawn

    def deep_duels(rng: Random) -> list[Sequence[Duel]]:
        frozen.forget()
        return duels(rng)

    shallow = Epoch(
        "CNN and MLP",
        {"": options.shallow_rate, ENCODER: 0},
        shallow_duels,
        lambda batch: loss(batch, frozen),
    )
    schedule, state = [shallow] * options.epochs, dict(weights)
    if encoder and options.rounds:
        rates = {ENCODER: options.deep_rate}
        deep = Epoch("Encoder", rates, deep_duels, lambda batch: loss(batch, encoder.features))
        schedule += [deep, shallow] * options.rounds
        state |= encoder.weights
    losses = fit(job, "network", state, schedule)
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
    spreads = {name: (shape, fan_in**-0.5) for name, (shape, fan_in) in shapes.items()}
    return tensors(initial(spreads, job.seed), job.device)


def _cases(job: Job[Options], examples: Sequence[Example]) -> Step:
    search, cases = job.options.search, []
    batch = prerank(
        retrieve(Batch.of([*map(marked, examples)], job.kg), search.retrievers), search.preranker
    )
    pairs = search.pairs(batch)
    for i, rows, (_, *span) in zip(
        batch.mentions.document, batch.by_mention, batch.spans, strict=True
    ):
        own = {batch.candidates.iri[row]: pairs[row] for row in rows}
        gold = [link.iri for link in examples[i].links if [link.start, link.end] == span]
        wrong = [pair for iri, pair in own.items() if iri not in gold]
        cases += [[own[iri], *wrong] for iri in gold if iri in own and wrong]
    return Step({}, cases)
