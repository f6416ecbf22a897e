"""Why a candidate got its score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import log
from textwrap import shorten
from typing import TYPE_CHECKING

from kg_loaders.errors import KglinkError

if TYPE_CHECKING:
    from kglink.drawing.svg import Picture
    from kglink.rankers.logic.derivation import Derivation
    from kglink.rankers.logic.trace import Trace
    from kglink.results import Candidate

VALUES = "odds from the context's values"
TAUGHT = "odds from ids and taught links"
DOCUMENT = "odds from the rest of the document"
ODDS = (
    VALUES,
    TAUGHT,
    DOCUMENT,
)  # by which a candidate's weight is multiplied, whatever the ranker
_BRIEF = 60  # characters of a description
_REASONS = {  # for a feature of which the ranker has nothing more particular to say
    VALUES: "it agrees better with the values that were given as context",
    TAUGHT: "the mention is its id, or the store has been taught to link this wording so",
    "mention": "its span is likelier to be a name",
    "name": "its name fits the mention better",
    "prominence": "it is the more prominent in the graph",
    "commonness": "it is the more prominent bearer of that name",
    "context": "what the graph says of it fits the text better",
    "relations": "its triples fit the text better",
    "coherence": "it goes better with the text's other mentions",
    "connected": "a triple joins it to another of the text's mentions",
}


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
    reasons: Mapping[str, str] = field(default_factory=dict)  # by feature, why it beats the next


@dataclass(frozen=True, slots=True)
class Explanation:
    """The evidence for a mention's best candidate and its runner-up."""

    mention: str
    linked: bool
    candidates: "Sequence[Candidate]"
    antecedent: str = ""  # the name elsewhere in the text whose candidates these are

    @property
    def trace(self) -> "Trace | None":
        """The rule, evaluated node by node for each candidate; None if the ranker has no rule."""
        ruled = [
            (candidate.label[:24], candidate.evidence.features, candidate.evidence.rule)
            for candidate in self.candidates
            if candidate.evidence.rule
        ]
        return ruled[0][2].trace(ruled) if ruled else None

    @property
    def decided_by(self) -> str | None:
        """The feature to which the best candidate owes most of its lead over the runner-up."""
        if len(self.candidates) < 2:
            return None
        best, other = (candidate.evidence for candidate in self.candidates[:2])
        losses = {
            name: log(best.features.get(name, 1) / other.features.get(name, 1)) for name in ODDS
        }
        if rule := best.rule:
            for name in rule.rule.features:
                levelled = {**best.features, name: other.features[name]}
                losses[name] = rule.slope * float(rule.rule(best.features) - rule.rule(levelled))
        else:
            losses |= dict.fromkeys(best.reasons, 1e-3)
        name = max(losses, key=losses.__getitem__)
        return name if losses[name] > 1e-6 else None

    @property
    def summary(self) -> str:
        """One plain sentence."""
        if self.antecedent and not self.linked and self.antecedent != self.mention:
            return f"No link: it stands for “{self.antecedent}”, which fits nothing in the graph."
        if not self.candidates:
            kept = "top_k=0 kept no candidate to explain."
            return kept if self.linked else "No link: no name in the graph is like this one."
        best, *others = self.candidates[:2]
        if not self.linked:
            return f"No link: the best candidate, {_brief(best)}, scores only {best.score:.2f}."
        if self.antecedent == self.mention:
            return f"{_brief(best)}: the name means that elsewhere in the document."
        if self.antecedent:
            return f"{_brief(best)}: in this text it stands for “{self.antecedent}”."
        if not others and best.evidence.features.get(TAUGHT, 1) > 1:
            return f"{_brief(best)}: {_REASONS[TAUGHT]}."
        if not others:
            return f"{_brief(best)}: there is no other candidate to compare it with."
        if name := self.decided_by:
            usual = _REASONS.get(name, f"it scores higher on {name.replace('_', ' ')}")
            reason = best.evidence.reasons.get(name, usual)
        elif best.score > others[0].score:
            reason = "overlapping spans name it too"
        else:
            reason = "nothing tells them apart, so the first IRI was taken"
        return f"{_brief(best)}, not {_brief(others[0])}: {reason}."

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
        lines = [f"{self.mention!r}: {self.summary}", *map(_describe, self.candidates)]
        return "\n".join([*lines, "", repr(trace)] if (trace := self.trace) else lines)


def _brief(candidate: "Candidate") -> str:
    about = shorten(candidate.description, _BRIEF, placeholder="…").strip("…. ")
    cut = "…" * (len(candidate.description) > _BRIEF)
    return f"{candidate.label} ({about}{cut})" if about else candidate.label


def _describe(candidate: "Candidate") -> str:
    evidence = candidate.evidence
    traced = (*evidence.rule.rule.features, *ODDS) if evidence.rule else ()
    return "\n    ".join(
        [
            f"  {candidate.score:.3f}  {candidate.label} <{candidate.iri}>",
            *(f"{v:6.3f}  {name}" for name, v in evidence.features.items() if name not in traced),
            *(f"triple: {triple}" for triple in evidence.triples),
        ]
    )
