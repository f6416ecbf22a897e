"""From a candidate's features to its score: the rule, then the calibration."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from kglink.rankers.logic.nodes import Array
from kglink.rankers.logic.rule import Rule
from kglink.rankers.logic.trace import Trace, trace


class Derivation(NamedTuple):
    """All that a score depends on, apart from the features.

    A candidate's weight is odds·exp(slope·truth + intercept). It competes with the weight of its
    `rivals`, and with 1 for no link. `allies` is the weight of its entity under overlapping spans.
    """

    rule: Rule
    slope: float
    intercept: float
    rivals: float = 0.0
    allies: float = 0.0
    mention: float = 1.0  # the probability that the span is a name, unless the rule weighs that
    odds: float = 1.0  # from ids, taught links and the values in the context
    document: float = 1.0  # by which the rest of the document multiplies the score

    def logit(self, truth: Array) -> Array:
        return self.slope * truth + self.intercept

    def weight(self, truth: Array) -> Array:
        return self.odds * np.exp(self.logit(truth))

    def calibrate(self, truth: Array) -> Array:
        support = self.weight(truth) + self.allies
        return self.document * self.mention * support / (1 + support + self.rivals)

    def score(self, features: Mapping[str, float]) -> float:
        return float(self.calibrate(self.rule(features)))

    @staticmethod
    def trace(candidates: Sequence[tuple[str, Mapping[str, float], "Derivation"]]) -> Trace:
        return trace(candidates)
