"""Trains the predicates' networks, the rule over them and its calibration, all together."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch

from kglink.document import Document
from kglink.features import coherence, context, names
from kglink.rankers.default.judge import Contest, Judge, predicates
from kglink.rankers.default.scorer import COLUMNS
from kglink.rankers.logic.learner import Learner
from kglink.rankers.logic.rule import Rule
from kglink.training.default.descent import Descent, Tensors, noise
from kglink.training.default.lessons import Lesson, touches

_SITUATION = ("odds", "given", "words", "known", *names.ROUTE)
READS = {
    "mention": (
        *names.SPAN,
        *names.ROUTE,
        "name_in_lower_case",
        "name_in_capitals",
        "same_text",
        "same_words",
        "ranked",
        "fame",
    ),
    "name": (
        *_SITUATION,
        "characters",
        "cased_text",
        *names.SPELLING,
        *names.MEANING,
        "ranked",
        "fame",
    ),
    "prominence": (*_SITUATION, "whole_text", *names.PRIOR, "qualified", "likeness"),
    "context": (
        *context.FIT,
        *context.DESCRIPTION,
        "whole_text",
        "known",
        "share",
        "rest_in_text",
        "likeness",
    ),
    "relations": (*context.TRIPLES, "fit", "share"),
    "coherence": (*coherence.COLUMNS, "fame", "is_part"),
}
FIRST = "alpha = 0.98\nscore = AND(mention, name, prominence)"
SECOND = """alpha = 0.98
Support = OR(context, relations, coherence)
score = AND(mention, name, prominence, Support)"""
_HIDDEN = 32  # units a predicate
_SLOPE = 12.0


class Case(NamedTuple):
    """The options of one text."""

    features: np.ndarray
    overlap: np.ndarray
    same: np.ndarray
    right: np.ndarray
    weights: np.ndarray  # 0 where the gold does not say


def cases(
    lessons: Sequence[Lesson], documents: Sequence[Document], features: np.ndarray
) -> list[Case]:
    made, first = [], 0
    for lesson, document in zip(lessons, documents, strict=True):
        options = [((m.start, m.end), o.match.iri) for m in document.mentions for o in m.options]
        places: dict[str, list[tuple[int, int]]] = {}
        for link in lesson.links:
            places.setdefault(link.iri, []).append((link.start or 0, link.end or len(lesson.text)))
        right = np.array([touches(span, places.get(iri, ())) for span, iri in options])
        doubt = [touches(s, lesson.unsure) and not touches(s, lesson.spans) for s, _ in options]
        overlap, same = Contest.of(document)
        weights = lesson.weight * (right | ~np.array(doubt)) / same.sum(1)
        own = features[first : (first := first + len(options))].astype(np.float32)
        made.append(Case(own, overlap, same, right, weights))
    return made


def untrained_judge(text: str, columns: int) -> Judge:
    rule = Rule.parse(text)
    own = [name for name in READS if name in rule.features]
    hidden, out = _masks(own, columns)
    weights = {
        "hidden": noise(*hidden.shape, scale=2) * hidden,
        "hidden_bias": np.zeros(len(out)),
        "out": noise(*out.shape, scale=0.3) * out,
        # A weighted AND is flat unless its inputs are high, and an OR unless they are low.
        "out_bias": np.array([0.9 if name in FIRST else -0.5 for name in own]),
        "calibration": np.array([_SLOPE, -0.6 * _SLOPE]),
    }
    return Judge(rule, own, weights)


def train_judge(start: Judge, all_cases: Sequence[Case], descent: Descent) -> Judge:
    learner = Learner(start.rule).to(descent.device)
    masks = _masks(start.names, len(start.weights["hidden"]))
    hidden, out = map(descent.tensor, masks)
    calibration = descent.tensor(start.weights["calibration"]).clone().requires_grad_()

    def batches() -> list[list[Case]]:
        """Texts with about as many options go together, so that little is padding."""
        order = sorted(all_cases, key=lambda case: len(case.right) * descent.rng.uniform(1, 1.5))
        runs = [order[i : i + 96] for i in range(0, len(order), 96)]
        return descent.rng.sample(runs, len(runs))

    def loss(w: Tensors, batch: list[Case]) -> torch.Tensor:
        features, overlap, same, right, known = (
            descent.tensor(_padded(part)) for part in zip(*batch, strict=True)
        )
        w = w | {"hidden": w["hidden"] * hidden, "out": w["out"] * out}
        truth = learner(predicates(w, start.names, features, torch))
        weights = (calibration[0] * truth + calibration[1]).exp()[..., None]
        support, rivals = (same @ weights)[..., 0], ((overlap - same) @ weights)[..., 0]
        chosen = right * support + (1 - right) * (1 + rivals)
        return (known * ((1 + support + rivals) / chosen).log()).sum() / len(batch)

    networks: Mapping[str, np.ndarray] = {
        k: v for k, v in start.weights.items() if k != "calibration"
    }
    rest = {"params": [calibration, *learner.parameters()], "lr": 0.02, "weight_decay": 0}
    weights = descent("Learning the rule", networks, batches, loss, 4e-3, [rest])
    weights["calibration"] = calibration.detach().cpu().numpy()
    return Judge(learner.rule(), start.names, {k: v.astype(float) for k, v in weights.items()})


def _masks(own: Sequence[str], columns: int) -> tuple[np.ndarray, np.ndarray]:
    reads = np.array(
        [[column in READS[name] for name in own] for column in COLUMNS[:columns]], float
    )
    return reads.repeat(_HIDDEN, 1), np.eye(len(own)).repeat(_HIDDEN, 0)


def _padded(arrays: Sequence[np.ndarray]) -> np.ndarray:
    padded = np.zeros((len(arrays), *np.max([array.shape for array in arrays], 0)), np.float32)
    for row, array in zip(padded, arrays, strict=True):
        row[tuple(map(slice, array.shape))] = array
    return padded
