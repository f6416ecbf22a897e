"""The baseline: each name means its most prominent bearer."""

from collections.abc import Sequence

from kg_loaders.graph import KnowledgeGraph, Match, NameKind
from kglink.candidates.search import exact_candidates
from kglink.document import Document
from kglink.explanation import Evidence
from kglink.rankers.default.ranker import shipped_finder
from kglink.rankers.parts import Ranker

_KIND_WEIGHTS = {NameKind.LABEL: 1, NameKind.SHORT: 1, NameKind.ALIAS: 0.3, NameKind.PART: 0.03}


def weighted_prior(match: Match) -> float:
    """An entity's prior, discounted where the name is not its main one."""
    return match.prior * _KIND_WEIGHTS[match.kind]


def score_by_prior(documents: Sequence[Document], kg: KnowledgeGraph) -> None:
    for mention in (mention for document in documents for mention in document.mentions):
        total = sum(weighted_prior(option.match) for option in mention.options)
        for option in mention.options:
            share = weighted_prior(option.match) / total
            option.score = mention.probability * share
            option.evidence = Evidence({"mention": mention.probability, "prior share": share})


def build() -> Ranker:
    finder = shipped_finder("cpu", "fast")
    return Ranker(finder, exact_candidates, score_by_prior, threshold=0.2, calibrated=False)
