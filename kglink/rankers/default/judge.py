"""From features to probabilities: small networks give predicates, and a rule joins them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kglink.document import Document
from kglink.explanation import Evidence
from kglink.mentions.spans import Array, Weights
from kglink.rankers.logic.derivation import Derivation
from kglink.rankers.logic.rule import Rule


def predicates(w: Weights, names: Sequence[str], features: Array, xp: Any = np) -> dict[str, Array]:
    """Each predicate's network reads only its own features: the other weights are zero."""
    hidden = (features @ w["hidden"] + w["hidden_bias"]).clip(0, None)
    truths = (1 + xp.tanh(hidden @ w["out"] + w["out_bias"])) / 2
    return {name: truths[..., i] for i, name in enumerate(names)}


@dataclass(frozen=True)
class Judge:
    rule: Rule
    names: Sequence[str]  # of the predicates
    weights: Weights

    def __call__(self, documents: Sequence[Document], features: np.ndarray) -> "Verdicts":
        """Scores each option of each mention; `features` has a row for each, in order."""
        values = predicates(self.weights, self.names, features)
        slope, intercept = self.weights["calibration"].tolist()
        weights = np.exp(slope * self.rule(values) + intercept)
        support, total = np.array(list(_contests(documents, iter(weights.tolist())))).T
        options = (option for d in documents for m in d.mentions for option in m.options)
        for option, score in zip(options, (support / (1 + total)).round(6).tolist(), strict=True):
            option.score = score
        return Verdicts(self, values, weights, support, total)


def _contests(
    documents: Sequence[Document], weights: Iterator[float]
) -> Iterator[tuple[float, float]]:
    """For each option, the weight of its entity under all overlapping spans, and of all there."""
    for document in documents:
        own = {id(m): {o.match.iri: next(weights) for o in m.options} for m in document.mentions}
        for mention, rivals in zip(document.mentions, document.rivals(), strict=True):
            if mention.options:
                support = own[id(mention)].copy()
                total = sum(support.values())
                for rival in rivals:
                    for iri, weight in own[id(rival)].items():
                        total += weight
                        if iri in support:
                            support[iri] += weight
                for weight in support.values():
                    yield weight, total


@dataclass(frozen=True)
class Verdicts:
    judge: Judge
    values: Mapping[str, np.ndarray]
    weights: np.ndarray
    support: np.ndarray  # the weight of the option and its allies
    total: np.ndarray  # with its rivals

    def settle(self, documents: Sequence[Document], triples: Sequence[Sequence[str]] = ()) -> None:
        """Gives options their evidence, and leaves each entity under the best of its spans."""
        judge, calibration = self.judge, self.judge.weights["calibration"].tolist()
        columns = *self.values.values(), self.total - self.support, self.support - self.weights
        rows = enumerate(
            zip(np.stack(columns, 1).tolist(), self.weights.round(9).tolist(), strict=True)
        )
        for document in documents:
            claims = []
            for mention in document.mentions:
                for option, (i, (row, weight)) in zip(mention.options, rows, strict=False):
                    features = dict(zip(judge.names, row, strict=False))
                    derivation = Derivation(judge.rule, *calibration, *row[-2:])
                    option.evidence = Evidence(features, triples[i] if triples else (), derivation)
                    if row[-1] > 0:
                        loose = option.how == "words"  # such a span may hold a stray word
                        claims.append((weight / 10 if loose else weight, mention, option))
            for weight, mention, option in claims:
                if any(
                    w > weight and o.match.iri == option.match.iri and m.overlaps(mention)
                    for w, m, o in claims
                ):
                    mention.options = [o for o in mention.options if o is not option]
