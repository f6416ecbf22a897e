"""LNN-EL's prominence, and what else is known of a candidate before its record is read."""

import numpy as np

from kg_loaders.graph import NameKind
from kglink.features.contest import Contest, Scores
from kglink.rankers.prior import weighted_prior

_DIRECTNESS = {NameKind.LABEL: 1, NameKind.SHORT: 0.7, NameKind.ALIAS: 0.4, NameKind.PART: 0}


def prominence(contest: Contest) -> Scores:
    """log(1 + in-degree), scaled to 0.1..1 among the mention's candidates."""
    logs = np.log([option.match.prior for option in contest.options])
    return 1 - 0.9 * (logs.max() - logs) / (np.ptp(logs) or 1)


def exact(contest: Contest) -> Scores:
    """Whether the mention is a whole name of the candidate."""
    return [o.how == "exact" and o.match.kind != NameKind.PART for o in contest.options]


def commonness(contest: Contest) -> Scores:
    """The candidate's share of the prior among all that the mention names exactly."""
    priors = np.array([weighted_prior(o.match) * (o.how == "exact") for o in contest.options])
    return priors / (priors.sum() or 1)


def main_name(contest: Contest) -> Scores:
    """1 for a label, less without its qualifier or for an alias, and 0 for a part of one."""
    return [_DIRECTNESS[option.match.kind] for option in contest.options]
