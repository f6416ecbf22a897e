"""Trains the predicates' networks, the rule over them and its calibration, all together."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from kglink.arrays import beside
from kglink.batch import Batch
from kglink.decoding import Softmax
from kglink.rankers.default.networks import predicates
from kglink.rankers.default.scoring import READS, RuleScorer
from kglink.rankers.logic.derivation import Derivation
from kglink.rankers.logic.learner import Learner
from kglink.rankers.logic.rule import Rule
from kglink.training.default.samples import Kind, Sample
from kglink.training.job import Job
from kglink.training.loop import Epoch, arrays, dense, fit, initial, shuffled, tensors

NAMES_RULE = "score = AND(mention, name, prominence)"
TERMS_RULE = "score = AND(name, prominence)"
FIRST_RULE = "score = AND(mention, name, prominence, coherence)"
SECOND_RULE = """Support = OR(context, relations, coherence)
score = AND(mention, name, prominence, Support)"""

_HIDDEN = 48  # units of a predicate's network
_SLOPE = 20.0
_COMPLETE, _INVENTED = 4, 0.4  # the weights of a real text with all its links, and of a made-up one
_TABLES_A_STEP = 4


class Table(NamedTuple):
    """The candidates of a batch of samples."""

    features: np.ndarray
    softmax: Softmax
    right: np.ndarray
    weights: np.ndarray  # 0 where the gold does not say

    @classmethod
    def of(cls, samples: Sequence[Sample], batch: Batch, features: np.ndarray) -> "Table":
        own, softmax = batch.candidates, Softmax.of(batch)
        right, weights = np.zeros((2, len(own)))
        for i, rows, (document, start, end) in zip(
            batch.mentions.document, batch.by_mention, batch.spans, strict=True
        ):
            sample = samples[i]
            near = [label for label in sample.labels if label.touches(start, end)]
            if document.given:
                near = [label for label in near if label[:2] == (start, end)]
            iris = {label.iri for label in near}
            right[rows] = [iri in iris for iri in own.iri[rows]]
            placed = [label for label in near if label.kind != Kind.UNKNOWN]
            known = sample.complete or not near or (placed and all(k.iri for k in placed))
            weights[rows] = bool(known) * (
                _COMPLETE if sample.complete else 1 if sample.group else _INVENTED
            )
            if not document.given and all(label.kind == Kind.TERM for label in placed):
                weights[rows] *= np.maximum(1 - right[rows], not placed)  # a term may go unlinked
        weights /= np.bincount(softmax.allies[0], minlength=len(own))
        return cls(features.astype(np.float16), softmax, right, weights)


def untrained_scorer(text: str, columns: Sequence[str], seed: int) -> RuleScorer:
    rule = Rule.parse(f"alpha = 0.98\n{text}")
    hidden, out = _masks(rule.features, columns)
    weights = initial(
        {
            "hidden": dense(len(columns), len(out), 2),
            "out": dense(len(out), len(rule.features), 0.2),
        },
        seed,
    )
    # A weighted AND is flat unless its inputs are high, and an OR unless they are low.
    conjuncts = {node.name for node in rule.root.inputs}
    biases = np.array([0.9 if name in conjuncts else -0.5 for name in rule.features])
    weights = {"hidden": weights["hidden"] * hidden, "out": weights["out"] * out}
    weights |= {"hidden_bias": np.zeros(len(out)), "out_bias": biases}
    return RuleScorer(Derivation(rule, _SLOPE, -0.6 * _SLOPE), rule.features, weights)


def train_scorer(
    job: Job,
    name: str,
    start: RuleScorer,
    columns: Sequence[str],
    tables: Sequence[Table],
    epochs: int,
    rate: float,
    noise: float = 0,
) -> RuleScorer:
    """With `noise` on the features, it leans on none of them alone."""
    learner = Learner(start.model.rule).to(job.device)
    w = tensors({**start.weights, "calibration": np.array(start.model[1:3])}, job.device)
    hidden, out = (beside(w["out"], mask) for mask in _masks(start.names, columns))

    def loss(batch: Sequence[Table]) -> torch.Tensor:
        features = beside(hidden, np.concatenate([table.features for table in batch]))
        features = features + noise * torch.randn_like(features) if noise else features
        masked = w | {"hidden": w["hidden"] * hidden, "out": w["out"] * out}
        truths = learner(predicates(masked, start.names, features))
        odds = (w["calibration"][0] * truths + w["calibration"][1]).double().exp()
        parts = odds.split([len(table.right) for table in batch])
        penalty = 1e-3 * (masked["hidden"].square().sum() + masked["out"].square().sum())
        return torch.stack([*map(_log_loss, batch, parts)]).mean() + penalty

    rule = {f"rule.{key}": parameter for key, parameter in learner.named_parameters()}
    rates = {"": 4e-3 * rate, "rule.": 0.02 * rate, "calibration": 0.03 * rate}
    epoch = Epoch("Rule", rates, shuffled(tables, _TABLES_A_STEP), loss)
    fit(job, name, w | rule, [epoch] * epochs, decay=True)
    weights = {key: array.astype(float) for key, array in arrays(w).items()}
    model = Derivation(learner.rule(), *weights.pop("calibration").tolist())
    return replace(start, model=model, weights=weights)


def _log_loss(table: Table, odds: torch.Tensor) -> torch.Tensor:
    support, total = table.softmax.sums(odds)
    right, weights = beside(odds, table.right), beside(odds, table.weights)
    chosen = right * support + (1 - right) * (1 + (total - support).clamp(min=0))
    return (weights * ((1 + total) / chosen).log()).sum()


def _masks(names: Sequence[str], columns: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    reads = np.array([[column in READS[name] for name in names] for column in columns], float)
    return reads.repeat(_HIDDEN, 1), np.eye(len(names)).repeat(_HIDDEN, 0)
