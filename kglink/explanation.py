"""Why a candidate got its score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from kg_loaders.errors import KglinkError

if TYPE_CHECKING:
    from kglink.drawing.svg import Picture
    from kglink.rankers.logic.derivation import Derivation
    from kglink.rankers.logic.trace import Trace
    from kglink.results import Candidate


@dataclass(frozen=True, slots=True)
class Similarity:
    """How alike the tokens of two texts are: a row of `values` for each of `rows`."""

    title: str
    rows: Sequence[str]
    columns: Sequence[str]
    values: Sequence[Sequence[float]]


@dataclass(frozen=True, slots=True)
class Evidence:
    """What a ranker saw of one candidate. Plain data, so that results can be pickled."""

    features: Mapping[str, float] = field(default_factory=dict)
    triples: Sequence[str] = ()  # sampled and verbalised
    rule: "Derivation | None" = None  # `rule.score(features)` is the candidate's score
    similarities: Sequence[Similarity] = ()


@dataclass(frozen=True, slots=True)
class Explanation:
    """The evidence for a mention's best candidate and its runner-up."""

    mention: str
    linked: bool
    candidates: "Sequence[Candidate]"

    @property
    def trace(self) -> "Trace | None":
        """The rule, evaluated node by node for each candidate; None if the ranker has no rule."""
        from kglink.rankers.logic.trace import trace

        ruled = [
            (candidate.label[:24], candidate.evidence.features, candidate.evidence.rule)
            for candidate in self.candidates
            if candidate.evidence.rule
        ]
        return trace(ruled) if ruled else None

    def svg(self) -> "Picture":
        """The rule tree as a picture."""
        if trace := self.trace:
            return trace.svg()
        raise KglinkError(
            "No rule scored this mention, so there is no tree. Print the explanation."
        )

    def heat_map(self) -> "Picture":
        """The similarities between the text's tokens and each candidate's, as a picture."""
        from kglink.drawing.heat_map import heat_map

        return heat_map(self)

    def _repr_svg_(self) -> str | None:
        return trace.svg() if (trace := self.trace) else None

    def _repr_html_(self) -> str:
        from kglink.drawing.views import notebook

        return notebook("explanation", self)

    def __repr__(self) -> str:
        if not self.candidates:
            why = "top_k=0 kept no candidate" if self.linked else "no name in the graph is like it"
            return f"{self.mention!r}: {why}"
        verdict = self.candidates[0].label if self.linked else "no candidate scores high enough"
        lines = [f"{self.mention!r}: {verdict}", *map(_describe, self.candidates)]
        return "\n".join([*lines, "", repr(trace)] if (trace := self.trace) else lines)


def _describe(candidate: "Candidate") -> str:
    evidence = candidate.evidence
    traced = evidence.rule.rule.features if evidence.rule else ()
    return "\n    ".join(
        [
            f"  {candidate.score:.3f}  {candidate.label} <{candidate.iri}>",
            *(f"{v:6.3f}  {name}" for name, v in evidence.features.items() if name not in traced),
            *(f"triple: {triple}" for triple in evidence.triples),
        ]
    )
