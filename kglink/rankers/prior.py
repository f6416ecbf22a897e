"""The baseline: each name means its most prominent bearer."""

from collections.abc import Sequence

import numpy as np

from kglink.arrays import group_sums
from kglink.batch import Batch, Candidates, Scores, runner_up
from kglink.candidates.retrievers import NameSearch
from kglink.explanation import Evidence
from kglink.rankers.default.ranker import shipped_detector
from kglink.rankers.parts import Ranker

_KIND_WEIGHTS = np.array([1, 1, 0.3, 0.03])  # by NameKind
_CERTAIN = 20  # a logit that leaves nothing to "no link"


def weighted_priors(candidates: Candidates) -> np.ndarray:
    """Each entity's prior, discounted where the name is not its main one."""
    return candidates.prior * _KIND_WEIGHTS[candidates.kind]


def score_by_prior(batch: Batch) -> Scores:
    mention, priors = batch.candidates.mention, weighted_priors(batch.candidates)
    shares = priors / group_sums(priors, mention, len(batch.mentions))[mention]

    def explain(row: int, ranking: Sequence[int]) -> Evidence:
        chance, share = float(batch.mentions.probability[mention[row]]), float(shares[row])
        leads = (rival := runner_up(row, ranking)) is not None and share > shares[rival]
        reasons = {"prior share": "it is the more prominent bearer of that name"} if leads else {}
        return Evidence({"mention": chance, "prior share": share}, reasons=reasons)

    return Scores(np.log(shares) + _CERTAIN, explain)


def build() -> Ranker:
    detector, exact = shipped_detector("fast", "cpu", floor=0.05), NameSearch("exact", 20)
    return Ranker(detector, [exact], score_by_prior, threshold=0.2, joint=False, calibrated=False)
