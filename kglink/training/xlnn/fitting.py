"""Finds gold mentions' candidates as linking does, and fits a rule and its calibration to them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kg_loaders.graph import KnowledgeGraph
from kglink.batch import Batch
from kglink.evaluation.gold import Example
from kglink.extras import needs_extra
from kglink.pipeline import prerank, retrieve
from kglink.rankers.logic.derivation import Derivation
from kglink.rankers.logic.learner import Learner, margin_loss
from kglink.rankers.logic.rule import Rule
from kglink.rankers.xlnn.features import CandidateSet
from kglink.rankers.xlnn.ranker import Parts
from kglink.training import loop
from kglink.training.examples import marked

with needs_extra("train"):
    import torch
    from torch import Tensor

_MAX_SLOPE = 200  # exp() of it is finite
_TEXTS_A_STEP = 256


class Case(NamedTuple):
    example: Example
    group: CandidateSet
    iri: str  # which may be missing from the candidates, or from the graph


def find_cases(
    examples: Sequence[Example], parts: Parts, kg: KnowledgeGraph, sieve: Rule | None = None
) -> Iterator[list[Case]]:
    """A batch at a time, since a mention's candidates take much memory until they are sieved."""
    for run in loop.chunks(examples, _TEXTS_A_STEP):
        batch = retrieve(
            Batch.of([*map(marked, run)], kg), parts.retrievers, parts.settings.candidates
        )
        batch = prerank(batch, parts.preranker(sieve) if sieve else None, joint=False)
        owners = (
            run[i]
            for i, rows in zip(batch.mentions.document, batch.by_mention, strict=True)
            if rows
        )
        yield [
            Case(example, group, link.iri)
            for example, group in zip(owners, parts.sets(batch), strict=True)
            for link in example.links
            if (link.start, link.end) == (group.mention.start, group.mention.end)
        ]


def measured(cases: Sequence[Case], parts: Parts, features: Sequence[str]) -> list[Case]:
    runs = loop.chunks([case.group for case in cases], 8 * _TEXTS_A_STEP)
    groups = (group for run in runs for group in parts.measure(run, features))
    return [case._replace(group=group) for case, group in zip(cases, groups, strict=True)]


@dataclass(frozen=True)
class Table:
    """Arrays with a row for each mention and a column for each candidate."""

    features: Mapping[str, np.ndarray]
    real: np.ndarray  # false for padding
    gold: np.ndarray

    @classmethod
    def of(cls, cases: Sequence[Case]) -> "Table":
        sets = [case.group.candidates for case in cases]
        sizes = np.array([*map(len, sets)])
        real = np.arange(sizes.max()) < sizes[:, None]

        def padded(rows: Sequence[np.ndarray]) -> np.ndarray:
            array = np.zeros(real.shape, np.float32)
            array[real] = np.concatenate(rows)
            return array

        features = {name: padded([own.features[name] for own in sets]) for name in sets[0].features}
        right = [own.iri == case.iri for own, case in zip(sets, cases, strict=True)]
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
    steps = loop.Epoch(
        "Rule",
        {"": learning_rate},
        lambda _: range(epochs),
        lambda _: loss(learner(features), real, gold),
    )
    loop.fit(None, None, dict(learner.named_parameters()), [steps], decay=True)
    return learner.rule()


def calibrate(rule: Rule, table: Table) -> Derivation:
    """The likeliest slope and intercept."""
    truths = torch.from_numpy(rule(table.features))
    real, gold = torch.from_numpy(table.real), torch.from_numpy(table.gold)
    free = torch.tensor([-3.0, 0.0], dtype=torch.float64, requires_grad=True)

    def loss() -> Tensor:
        slope = _MAX_SLOPE * free[0].sigmoid()
        surprise = _surprise(slope * truths + free[1], real, gold).sum()
        return (surprise + 1e-3 * (slope**2 + free[1] ** 2)) / len(truths)  # finite on any data

    loop.minimise(free, loss, 100)
    slope, intercept = _MAX_SLOPE * free[0].sigmoid().item(), free[1].item()
    return Derivation(rule, round(slope, 4), round(intercept, 4))
