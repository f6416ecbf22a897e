"""From features to probabilities: small networks give predicates, and a rule joins them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from kglink.document import Document
from kglink.explanation import Evidence
from kglink.mentions.spans import Array, Weights
from kglink.rankers.logic.derivation import Derivation
from kglink.rankers.logic.rule import Rule


class Contest(NamedTuple):
    """For each pair of a text's options, whether they compete and whether they agree."""

    overlap: Array  # their spans overlap; true of an option and itself
    same: Array  # they overlap, and are one entity

    @classmethod
    def of(cls, document: Document) -> "Contest":
        number: dict[str, int] = {}
        starts, ends, entities = np.array(
            [
                (*((i, i + 1) if document.given else (m.start, m.end)), entity)
                for i, m in enumerate(document.mentions)
                for option in m.options
                for entity in [number.setdefault(option.match.iri, len(number))]
            ]
        ).T
        overlap = (starts[:, None] < ends) & (starts < ends[:, None])
        return cls(overlap, overlap & (entities[:, None] == entities))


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
        support, total = np.empty((2, len(weights)))
        first = 0
        for document in documents:
            contest = Contest.of(document)
            own = slice(first, first := first + len(contest.same))
            support[own], total[own] = contest.same @ weights[own], contest.overlap @ weights[own]
        options = (option for d in documents for m in d.mentions for option in m.options)
        for option, score in zip(options, (support / (1 + total)).round(6).tolist(), strict=True):
            option.score = score
        return Verdicts(self, values, weights, support, total)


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
