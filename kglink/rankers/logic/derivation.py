"""From a candidate's features to its score: the rule, then the calibration."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from kglink.rankers.logic.nodes import Array
from kglink.rankers.logic.rule import Rule


@dataclass(frozen=True, slots=True)
class Derivation:
    """All that a score depends on, apart from the features.

    A candidate's weight is exp(slope·truth + intercept). It competes with the weight of its
    `rivals`, and with 1 for no link. `allies` is the weight of its entity under overlapping spans.
    """

    rule: Rule
    slope: float
    intercept: float
    rivals: float = 0.0
    allies: float = 0.0
    mention: float = 1.0  # the probability that the span is a name, unless the rule weighs that

    def weight(self, truth: Array) -> Array:
        return np.exp(self.slope * truth + self.intercept)

    def calibrate(self, truth: Array) -> Array:
        support = self.weight(truth) + self.allies
        return self.mention * support / (1 + support + self.rivals)

    def score(self, features: Mapping[str, float]) -> float:
        return float(self.calibrate(self.rule(features)))
