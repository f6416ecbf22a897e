"""The figures, as pure functions of gold and predicted links."""

import random
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from operator import itemgetter
from typing import Any, NamedTuple, Protocol

from kglink.evaluation.gold import Example, GoldLink


class Predicted(Protocol):
    """What the figures read of a `Link`."""

    @property
    def iri(self) -> str | None: ...
    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...
    @property
    def score(self) -> float: ...


Figures = dict[str, Any]
Pair = tuple[Example, Sequence[Predicted]]


class Counts(NamedTuple):
    right: int = 0
    predicted: int = 0
    gold: int = 0

    @property
    def precision(self) -> float:
        return self.right / max(self.predicted, 1)

    @property
    def recall(self) -> float:
        return self.right / max(self.gold, 1)

    @property
    def f1(self) -> float:
        return 2 * self.right / max(self.predicted + self.gold, 1)


def total(counts: Iterable[Counts]) -> Counts:
    listed = list(counts)
    return Counts(*(sum(map(itemgetter(field), listed)) for field in range(3)))


def compare(gold: Iterable[GoldLink], links: Iterable[Predicted]) -> Counts:
    """Compares two sets of IRIs, wherever in the text they stand."""
    wanted, found = {link.iri for link in gold}, {link.iri for link in links if link.iri}
    return Counts(len(wanted & found), len(found), len(wanted))


def within_graph(
    example: Example, links: Iterable[Predicted]
) -> tuple[list[GoldLink], list[Predicted]]:
    """Leaves the gold entities that the graph lacks out of both sides."""
    absent = {link.iri for link in example.links if not link.in_graph}
    wanted = [link for link in example.links if link.iri not in absent]
    return wanted, [link for link in links if link.iri and link.iri not in absent]


def end_to_end(pairs: Sequence[Pair], seen: Collection[str] | None = None) -> Figures:
    """Micro averages over the complete texts; if there are none, only what needs no negatives.

    `seen` holds the entities of the training data, and adds `recall_unseen`.
    """
    complete = [pair for pair in pairs if pair[0].complete]
    sides = [within_graph(*pair) for pair in complete or pairs]
    counts = [compare(*side) for side in sides]
    overall = total(counts)
    figures: Figures = {"texts": len(sides), "recall": overall.recall}
    if complete:
        unmapped = Counts(gold=sum(example.unmapped for example, _ in pairs))
        every = [compare(example.links, links) for example, links in pairs]
        figures |= {"precision": overall.precision, "f1": overall.f1}
        figures |= {"f1_interval": f1_interval(counts), "f1_all_gold": total([*every, unmapped]).f1}
    if any(link.main for example, _ in pairs for link in example.links):
        figures["f1_main"] = total(_compare_main(*pair) for pair in pairs).f1
    if seen is not None:
        unseen = (compare((g for g in gold if g.iri not in seen), links) for gold, links in sides)
        figures["recall_unseen"] = total(unseen).recall
    if any(link.start is not None for example, _ in pairs for link in example.links):
        figures["f1_spans"] = total(_compare_spans(*pair) for pair in pairs).f1
    figures["links_per_text"] = overall.predicted / max(len(sides), 1)
    if complete:
        figures["calibration_error"] = calibration_error(
            (link.score, any(g.iri == link.iri for g in gold))
            for gold, links in sides
            for link in links
        )
    return figures


def given_mentions(pairs: Sequence[Pair]) -> Figures:
    """The share of gold spans, their entity in the graph, that are linked rightly."""
    answers = [
        (gold, next((link for link in links if link.iri and same_span(gold, link)), None))
        for example, links in pairs
        for gold in example.links
        if gold.in_graph and gold.start is not None
    ]
    outcomes = [(link.score, link.iri in (gold.iri, *gold.also)) for gold, link in answers if link]
    return {
        "mentions": len(answers),
        "accuracy": sum(right for _, right in outcomes) / max(len(answers), 1),
        "calibration_error": calibration_error(outcomes),
    }


def f1_interval(counts: Sequence[Counts], draws: int = 400) -> list[float]:
    """The 95% bootstrap interval of F1 over texts."""
    rng = random.Random(0)
    scores = sorted(total(rng.choices(counts, k=len(counts))).f1 for _ in range(draws))
    return [scores[draws // 40], scores[-1 - draws // 40]]


def calibration_error(outcomes: Iterable[tuple[float, bool]], bins: int = 10) -> float:
    """Expected calibration error: how far scores lie from the share that is right, bin by bin."""
    gaps: dict[int, list[float]] = defaultdict(list)
    for score, right in outcomes:
        gaps[min(int(score * bins), bins - 1)].append(score - right)
    return sum(abs(sum(gap)) for gap in gaps.values()) / max(sum(map(len, gaps.values())), 1)


def same_span(gold: GoldLink, other: Any) -> bool:
    return (gold.start, gold.end) == (other.start, other.end)


def overlap(gold: GoldLink, other: Any) -> bool:
    if gold.start is None or gold.end is None:
        return False
    return other.start < gold.end and gold.start < other.end


def _compare_main(example: Example, links: Sequence[Predicted]) -> Counts:
    """The main entity alone, against the links that overlap its mention."""
    main = [gold for gold in example.links if gold.main and gold.start is not None]
    return compare(main, (link for link in links if any(overlap(gold, link) for gold in main)))


def _compare_spans(example: Example, links: Sequence[Predicted]) -> Counts:
    """Every mention counts. A link is right if it overlaps a gold span that has its IRI."""
    placed = [gold for gold in example.links if gold.start is not None]
    unjudged, unmatched = Counter(example.unknown) - Counter(example.nil), [*placed]
    right = judged = 0
    for link in (link for link in links if link.iri):
        under = [gold for gold in placed if overlap(gold, link)]
        if hits := [g for g in under if link.iri in (g.iri, *g.also) and g in unmatched]:
            unmatched.remove(hits[0])
            right, judged = right + hits[0].in_graph, judged + hits[0].in_graph
        elif not any(start <= link.start and link.end <= end for start, end in unjudged):
            on_nil = any(start < link.end and link.start < end for start, end in example.nil)
            judged += bool(under or on_nil or example.complete)
    return Counts(right, judged, sum(gold.in_graph for gold in placed))
