"""Why a candidate got its score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kglink.results import Candidate


@dataclass(frozen=True, slots=True)
class Evidence:
    """What a ranker saw of one candidate. Plain data, so that results can be pickled."""

    features: Mapping[str, float] = field(default_factory=dict)
    triples: Sequence[str] = ()  # sampled and verbalised


@dataclass(frozen=True, slots=True)
class Explanation:
    """The evidence for a mention's best candidate and its runner-up."""

    mention: str
    linked: bool
    candidates: "Sequence[Candidate]"

    def __repr__(self) -> str:
        if not self.candidates:
            return f"{self.mention!r}: no name in the graph is like it"
        verdict = self.candidates[0].label if self.linked else "no candidate scores high enough"
        return "\n".join([f"{self.mention!r}: {verdict}", *map(_describe, self.candidates)])


def _describe(candidate: "Candidate") -> str:
    evidence = candidate.evidence
    return "\n    ".join(
        [
            f"  {candidate.score:.3f}  {candidate.label} <{candidate.iri}>",
            *(f"{value:6.3f}  {name}" for name, value in evidence.features.items()),
            *(f"triple: {triple}" for triple in evidence.triples),
        ]
    )
