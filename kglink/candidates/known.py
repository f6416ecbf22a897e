"""What needs no model: ids, and the wordings that a store was taught, as mentions and as odds."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import log
from typing import Any

import numpy as np

from kg_loaders.graph import KnowledgeGraph, NameKind
from kg_loaders.store.anchors import COUNTED, Anchor
from kg_loaders.store.schema import digest
from kglink.arrays import group_maxima
from kglink.batch import LARGEST_LOGIT, LIKELY, Batch, Mentions, Scores
from kglink.candidates.ids import id_spans
from kglink.candidates.spelling import signs
from kglink.candidates.vocabulary import fits
from kglink.document import Document, Span
from kglink.explanation import TAUGHT

_TAUGHT = 0.9  # the probability that a taught wording is a mention
_CERTAIN, _LEAD = 12.0, 3.0  # logits by which an entity leads at its own place, and elsewhere
_ANCHORED = 1.0  # the logit by which a wording that has anchor counts is likelier to be a link
_COUNTS = 0.5  # the weight of the logarithm of an anchor's count
_LONGEST = 10  # words of a taught wording that is sought in a text
_NEAR = 30  # characters on either side that make a place
_STOPS = re.compile(r"[.!?。\n]")


def place(text: str, start: int, end: int) -> int:
    """A hash of a span with what stands beside it in its sentence."""
    before = _STOPS.split(text[max(0, start - _NEAR) : start])[-1]
    after = _STOPS.split(text[end : end + _NEAR])[0]
    return digest(f"{before.strip()}\0{text[start:end]}\0{after.strip()}") or 1


def with_known(batch: Batch) -> Mentions:
    """The batch's mentions, with the ids and taught wordings of its texts."""
    own = batch.mentions
    kept, chances, more = np.ones(len(own), bool), own.probability.copy(), []
    for number, document in enumerate(batch.documents):
        for (start, end), chance in () if document.given else _known(document, batch.kg):
            rows = np.arange(*own.document.searchsorted([number, number + 1]))
            rows = rows[(own.start[rows] < end) & (start < own.end[rows])]
            same = (own.start[rows] == start) & (own.end[rows] == end)
            around = (own.start[rows] <= start) & (end <= own.end[rows]) & ~same
            if chance != _TAUGHT:  # this very place was judged, so no other span has a say
                kept[rows[~same]] = False
            elif (own.probability[rows[around]] >= LIKELY).any():
                continue
            chances[rows[same]] = chances[rows[same]].clip(chance)
            if chance and not same.any():
                more.append((number, start, end, chance))
    return Mentions.concat([replace(own, probability=chances)[kept], Mentions.of(more)])


def judged_spans(document: Document, kg: KnowledgeGraph) -> list[Span]:
    """The places whose links, or lack of one, the store has been taught."""
    return [span for span, chance in _taught_spans(document, kg) if chance != _TAUGHT]


def _known(document: Document, kg: KnowledgeGraph) -> list[tuple[Span, float]]:
    """Spans that do not overlap, each with 1 if it is certain, 0 if it was refused, or _TAUGHT."""
    found = {*((span, 1.0) for span in id_spans(document.text, kg)), *_taught_spans(document, kg)}
    if _is_a_label(document, kg):
        found.add(((document.words[0][0], len(document.text.rstrip())), 1.0))
    chosen: list[tuple[Span, float]] = []
    for span, chance in sorted(found, key=_precedence):
        if not any(first < span[1] and span[0] < last for (first, last), _ in chosen):
            chosen.append((span, chance))
    return chosen


def _is_a_label(document: Document, kg: KnowledgeGraph) -> bool:
    """Whether the whole text is spelt as one in a small graph, which is no chance."""
    if not 0 < len(document.words) <= _LONGEST or not fits(kg):
        return False
    matches = kg.find([text := document.text.strip()], limit=5)[0]
    return any(match.name == text and match.kind == NameKind.LABEL for match in matches)


def _taught_spans(document: Document, kg: Any) -> Iterator[tuple[Span, float]]:
    if not getattr(kg, "has_judged_anchors", False):
        return
    text, words = document.text, document.words
    spans = [(s, end) for i, (s, _) in enumerate(words) for _, end in words[i : i + _LONGEST]]
    spans += [(words[0][0], words[-1][1])] if 0 < len(words) <= 5 * _LONGEST else []
    for (start, _), rows in zip(spans, kg.anchors([text[s:e] for s, e in spans]), strict=True):
        for anchor in (a for a, _ in rows if a.place and text.startswith(a.text, start)):
            span = start, start + len(anchor.text)
            if anchor.place == place(text, *span):
                yield span, float(bool(anchor.iri))
            elif anchor.iri:
                yield span, _TAUGHT


def _precedence(known: tuple[Span, float]) -> tuple[int, ...]:
    (start, end), chance = known
    return (1, 0, _TAUGHT).index(chance), start - end, start


def taught(batch: Batch, scores: Scores) -> Scores:
    """The scores, after ids and anchors have had their say."""
    own, count = batch.candidates, len(batch.mentions)
    best = group_maxima(scores.logits, own.mention, count, 0)
    logits = np.where(own.retriever == "id", best[own.mention] + _CERTAIN, scores.logits)
    found = batch.kg.anchors(batch.texts.tolist()) if hasattr(batch.kg, "anchors") else []
    for mention, anchors in enumerate(found):
        if anchors and (rows := batch.by_mention[mention]):
            logits[rows] = _taught(batch, mention, anchors, logits[rows].clip(-LARGEST_LOGIT))
    if (logits == scores.logits).all():
        return scores
    return scores.shifted(logits, TAUGHT, batch)


def _taught(
    batch: Batch, mention: int, anchors: Sequence[tuple[Anchor, float]], logits: np.ndarray
) -> np.ndarray:
    (document, start, end), text = batch.spans[mention], batch.texts[mention]
    iris, here = batch.candidates.iri[batch.by_mention[mention]], place(document.text, start, end)
    counted = _counts([row for row in anchors if row[0].place == COUNTED], text)
    if counted:
        evidence = _COUNTS * np.log([counted[iri] + 0.2 for iri in iris])
        total = np.logaddexp.reduce(logits) + _ANCHORED * any(counted[iri] for iri in iris)
        logits = logits + evidence
        logits += total - np.logaddexp.reduce(logits)
    at_place = [row for row in anchors if row[0].place == here]
    judged = _counts(at_place or [row for row in anchors if row[0].place != COUNTED], text)
    refusals = judged.pop("", 0) * (bool(at_place) or not document.given)
    counts = np.array([judged[iri] for iri in iris])
    if counts.any() and batch.mentions.probability[mention] >= _TAUGHT:
        # A row's other cells may still speak for a namesake.
        lead = _CERTAIN if at_place and not document.context else _LEAD
        doubt = (logits - logits[counts > 0].max()).clip(-6) / 2
        lifted = max(logits.max(), 0) + lead + doubt + np.log(counts / counts.max() + 1e-9)
        logits = np.where(counts > 0, lifted, logits)
    if refusals:
        most = log((counts.sum() + (1e-3 if at_place else 1)) / refusals)
        logits = logits - max(0, np.logaddexp.reduce(logits) - most)
    return logits


def _counts(anchors: Sequence[tuple[Anchor, float]], text: str) -> Counter[str]:
    """Those that are spelt like the text; if none is, those that have its signs."""
    counts: Counter[str] = Counter()
    alike = (row for row in anchors if row[0].iri and signs(row[0].text) == signs(text))
    for anchor, count in [row for row in anchors if row[0].text == text] or alike:
        counts[anchor.iri] += count  # type: ignore[assignment]
    return counts
