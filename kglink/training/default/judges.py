"""Trains the predicates' networks, the rule over them and its calibration, all together."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch

from kglink.document import Document
from kglink.features import coherence, context, meaning, names
from kglink.rankers.default.contexts import COLUMNS
from kglink.rankers.default.judge import Judge, predicates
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
        "english_text",
        "rare_mention",
        "label_likeness",
        "ranked",
        "fame",
    ),
    "name": (
        *_SITUATION,
        "characters",
        "cased_text",
        *names.SPELLING,
        *names.MEANING,
        *meaning.COLUMNS,
        "ranked",
        "fame",
    ),
    "prominence": (*_SITUATION, "whole_text", *names.PRIOR, "qualified", "likeness", "label_lead"),
    "context": (
        *context.FIT,
        *context.DESCRIPTION,
        "whole_text",
        "known",
        "share",
        "english_text",
        "label_lead",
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
_HIDDEN = 32  # units a network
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
        overlap, same = _contest(document)
        weights = lesson.weight * (right | ~np.array(doubt)) / same.sum(1)
        own = features[first : (first := first + len(options))].astype(np.float32)
        made.append(Case(own, overlap, same, right, weights))
    return made


def _contest(document: Document) -> tuple[np.ndarray, np.ndarray]:
    """For each pair of options: whether they compete, as each does with itself, and agree."""
    mentions = document.mentions
    competing = [{id(m), *map(id, own)} for m, own in zip(mentions, document.rivals(), strict=True)]
    spans = np.array([[id(other) in own for other in mentions] for own in competing])
    owners = np.repeat(range(len(mentions)), [len(mention.options) for mention in mentions])
    iris = np.array([option.match.iri for mention in mentions for option in mention.options])
    overlap = spans[owners][:, owners]
    return overlap, overlap & (iris[:, None] == iris)


def untrained_judge(text: str, columns: int, members: int) -> Judge:
    """Each predicate is the mean of `members` networks, which learn apart."""
    rule = Rule.parse(text)
    own = [name for name in READS if name in rule.features]
    hidden, out = _masks(own, columns, members)
    weights = {
        "hidden": noise(*hidden.shape, scale=2) * hidden,
        "hidden_bias": np.zeros(len(out)),
        "out": noise(*out.shape, scale=0.3 / members**0.5) * out,
        # A weighted AND is flat unless its inputs are high, and an OR unless they are low.
        "out_bias": np.array([0.9 if name in FIRST else -0.5 for name in own]),
        "calibration": np.array([_SLOPE, -0.6 * _SLOPE]),
    }
    return Judge(rule, own, weights)


def train_judge(start: Judge, all_cases: Sequence[Case], blur: float, descent: Descent) -> Judge:
    """Features are blurred by that share of their spread, as the cases are few."""
    learner = Learner(start.rule).to(descent.device)
    columns, units = start.weights["hidden"].shape
    members = units // len(start.names) // _HIDDEN
    masks = _masks(start.names, columns, members)
    hidden, out = map(descent.tensor, masks)
    calibration = descent.tensor(start.weights["calibration"]).clone().requires_grad_()

    spread = blur * descent.tensor(np.concatenate([c.features for c in all_cases]).std(0))

    def batches() -> list[tuple[int, list[Case]]]:
        """Texts with about as many options go together, so that little is padding."""
        order = sorted(all_cases, key=lambda case: len(case.right) * descent.rng.uniform(1, 1.5))
        runs = [(m, order[i : i + 96]) for i in range(0, len(order), 96) for m in range(members)]
        return descent.rng.sample(runs, len(runs))

    def loss(w: Tensors, step: tuple[int, list[Case]]) -> torch.Tensor:
        own, batch = slice(step[0], None, members), step[1]
        features, overlap, same, right, known = (
            descent.tensor(_padded(part)) for part in zip(*batch, strict=True)
        )
        features += spread * torch.randn_like(features[:, :1])  # alike for a text's options
        w = w | {
            "hidden": w["hidden"][:, own] * hidden[:, own],
            "hidden_bias": w["hidden_bias"][own],
            "out": members * w["out"][own] * out[own],
        }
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


def _masks(own: Sequence[str], columns: int, members: int) -> tuple[np.ndarray, np.ndarray]:
    reads = np.array(
        [[column in READS[name] for name in own] for column in COLUMNS[:columns]], float
    )
    return reads.repeat(members * _HIDDEN, 1), np.eye(len(own)).repeat(members * _HIDDEN, 0)


def _padded(arrays: Sequence[np.ndarray]) -> np.ndarray:
    padded = np.zeros((len(arrays), *np.max([array.shape for array in arrays], 0)), np.float32)
    for row, array in zip(padded, arrays, strict=True):
        row[tuple(map(slice, array.shape))] = array
    return padded
