"""Fits a rule, and its calibration, to mentions whose candidates' features are known."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from kglink.extras import needs_extra
from kglink.features.contest import Contest
from kglink.rankers.logic.derivation import Derivation
from kglink.rankers.logic.learner import Learner, margin_loss
from kglink.rankers.logic.rule import Rule

with needs_extra("train"):
    import torch
    from torch import Tensor

_MAX_SLOPE = 200  # exp() of it is finite


@dataclass(frozen=True)
class Table:
    """Arrays with a row for each mention and a column for each candidate."""

    features: Mapping[str, np.ndarray]
    real: np.ndarray  # false for padding
    gold: np.ndarray

    @classmethod
    def of(cls, contests: Sequence[Contest], iris: Sequence[str]) -> "Table":
        sizes = np.array([len(contest.options) for contest in contests])
        real = np.arange(sizes.max()) < sizes[:, None]

        def padded(rows: Sequence[np.ndarray]) -> np.ndarray:
            array = np.zeros(real.shape, np.float32)
            array[real] = np.concatenate(rows)
            return array

        features = {name: padded([c.values[name] for c in contests]) for name in contests[0].values}
        right = [
            np.array([option.match.iri == iri for option in contest.options])
            for contest, iri in zip(contests, iris, strict=True)
        ]
        return cls(features, real, padded(right) > 0)

    def __getitem__(self, rows: np.ndarray) -> "Table":
        features = {name: values[rows] for name, values in self.features.items()}
        return Table(features, self.real[rows], self.gold[rows])

    def with_gold(self) -> "Table":
        return self[np.flatnonzero(self.gold.any(1))]

    def hits(self, scores: np.ndarray) -> np.ndarray:
        """For each mention, whether its best-scoring candidate is the gold."""
        return self.gold[np.arange(len(scores)), np.where(self.real, scores, -np.inf).argmax(1)]


Loss = Callable[[Tensor, Tensor, Tensor], Tensor]  # of truths, and the masks `real` and `gold`


def margin(size: float) -> Loss:
    """The paper's loss. Like `ranking`, it needs the gold among the candidates."""
    return lambda truths, real, gold: margin_loss(truths[gold], truths, real & ~gold, size)


def ranking(truths: Tensor, real: Tensor, gold: Tensor) -> Tensor:
    """The cross-entropy of a softmax over the candidates, in which close rivals count most."""
    return -(20 * truths).masked_fill(~real, -torch.inf).log_softmax(1)[gold].mean()


def likelihood(truths: Tensor, real: Tensor, gold: Tensor) -> Tensor:
    """As `ranking`, with "no link" as a rival of truth ½, so that wrong candidates end up false."""
    return _surprise(10 * (truths - 0.5), real, gold).mean()


def _surprise(logits: Tensor, real: Tensor, gold: Tensor) -> Tensor:
    """Where no candidate is the gold, no link is right, and its logit is 0."""
    every = torch.nn.functional.pad(logits.masked_fill(~real, -torch.inf), (0, 1))
    return -every.log_softmax(1)[torch.cat([gold, ~gold.any(1, keepdim=True)], 1)]


def fit(rule: Rule, table: Table, loss: Loss, epochs: int, learning_rate: float) -> Rule:
    """Adam, in full batches."""
    learner = Learner(rule)
    features = {name: torch.from_numpy(table.features[name]) for name in rule.features}
    real, gold = torch.from_numpy(table.real), torch.from_numpy(table.gold)
    if not epochs or not len(gold) or not any(free.requires_grad for free in learner.free):
        return rule
    optimiser = torch.optim.Adam(learner.parameters(), learning_rate, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, epochs)
    for _ in range(epochs):
        optimiser.zero_grad()
        loss(learner(features), real, gold).backward()
        optimiser.step()
        schedule.step()
    return learner.rule()


def calibrate(rule: Rule, table: Table) -> Derivation:
    """The likeliest slope and intercept."""
    truths = torch.from_numpy(rule(table.features))
    real, gold = torch.from_numpy(table.real), torch.from_numpy(table.gold)
    free = torch.tensor([-3.0, 0.0], dtype=torch.float64, requires_grad=True)
    optimiser = torch.optim.LBFGS([free], max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        slope = _MAX_SLOPE * free[0].sigmoid()
        surprise = _surprise(slope * truths + free[1], real, gold).sum()
        total = (surprise + 1e-3 * (slope**2 + free[1] ** 2)) / len(truths)  # finite on any data
        total.backward()
        return total

    optimiser.step(loss)
    slope, intercept = _MAX_SLOPE * free[0].sigmoid().item(), free[1].item()
    return Derivation(rule, round(slope, 4), round(intercept, 4))
