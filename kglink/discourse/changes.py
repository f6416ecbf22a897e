"""Changes to a document's mentions, which their explanations can still account for."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from kglink.document import Document, Mention, Span
from kglink.explanation import DOCUMENT
from kglink.results import Candidate


def with_mentions(document: Document, new: Mapping[Span, Mention]) -> Document:
    """They take the places of those with their spans, within them, or doubtful and overlapping."""
    if document.given:
        return replace(document, mentions=tuple(new.get(m.span, m) for m in document.mentions))
    taken = bytearray(len(document.text))
    for start, end in new:
        taken[start:end] = b"\1" * (end - start)
    others = (m for m in document.mentions if m.span not in new and not _lost(m, taken))
    return replace(document, mentions=(*others, *new.values()))


def _lost(mention: Mention, taken: bytearray) -> bool:
    own = taken[mention.start : mention.end]
    return all(own) or (any(own) and mention.score < 0.5)


def referring(mention: Mention, antecedent: Mention) -> Mention:
    """The mention means what a fuller name does, also if that is nothing in the graph."""
    name = antecedent.antecedent or antecedent.text
    scores = antecedent.probability, antecedent.candidates, antecedent.linkable
    return Mention(mention.text, mention.start, mention.end, *scores, name)


def reweighed(mention: Mention, odds: Sequence[float], reasons: Sequence[str] = ()) -> Mention:
    """Multiplies each candidate's probability by its odds, beside all else at odds of 1."""
    weights = [own.score * factor for own, factor in zip(mention.candidates, odds, strict=True)]
    before = sum(candidate.score for candidate in mention.candidates)
    total = max(1 - before, 0) + sum(weights) + 1e-12
    candidates = [
        _rescored(own, round(weight / total, 6), factor, reason)
        for own, weight, factor, reason in zip(
            mention.candidates, weights, odds, reasons or [""] * len(odds), strict=True
        )
    ]
    linkable = round((max(mention.linkable - before, 0) + sum(weights)) / total, 6)
    candidates.sort(key=lambda candidate: -candidate.score)
    return replace(mention, candidates=tuple(candidates), linkable=linkable)


def _rescored(candidate: Candidate, score: float, factor: float, reason: str) -> Candidate:
    evidence, rule = candidate.evidence, candidate.evidence.rule
    if rule and candidate.score:
        rule = rule._replace(document=rule.document * score / candidate.score)
    features = {**evidence.features, DOCUMENT: evidence.features.get(DOCUMENT, 1) * factor}
    reasons = {**evidence.reasons, DOCUMENT: reason} if reason else evidence.reasons
    evidence = replace(evidence, features=features, rule=rule, reasons=reasons)
    return Candidate(candidate.iri, candidate.label, candidate.description, score, evidence)
