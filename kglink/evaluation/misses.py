"""Which stage of the pipeline lost a gold link, and which links should not be there."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from kglink.document import Document, Mention
from kglink.evaluation.gold import Example, GoldLink
from kglink.evaluation.metrics import overlap, same_span
from kglink.results import Result

Cause = Literal["graph", "mention", "candidates", "ranking", "threshold"]


@dataclass(frozen=True, slots=True)
class Miss:
    """A gold entity that was not linked."""

    id: str
    text: str
    iri: str
    mention: str | None  # None if the gold gives no span and the text has none of its names
    cause: Cause
    rank: int | None = None  # from 1, if the entity was a candidate
    score: float | None = None
    instead: str | None = None  # the entity that was linked in its place


@dataclass(frozen=True, slots=True)
class Spurious:
    """A link to an entity that a complete text does not name."""

    id: str
    text: str
    iri: str
    mention: str
    score: float


def placings(gold: GoldLink, document: Document) -> list[tuple[int, float, Mention]]:
    """The rank and score of the gold entity under each mention that has it as a candidate."""
    return [
        (rank, candidate.score, mention)
        for mention in document.mentions
        if not document.given or same_span(gold, mention)
        for rank, candidate in enumerate(mention.candidates, 1)
        if candidate.iri == gold.iri
    ]


def diagnose(
    example: Example, gold: GoldLink, document: Document, result: Result, in_graph: bool
) -> Miss:
    """Names the first stage after which the gold entity could no longer be linked."""
    name = None if gold.start is None else example.text[gold.start : gold.end]
    about = example.id, example.text, gold.iri
    found = placings(gold, document)
    if not found:
        proposed = name is None or any(same_span(gold, mention) for mention in document.mentions)
        cause: Cause = "graph" if not in_graph else "candidates" if proposed else "mention"
        instead = next((link.iri for link in result if overlap(gold, link)), None)
        return Miss(*about, name, cause, instead=instead)

    rank, score, mention = max(found, key=lambda placing: placing[1])
    place = GoldLink(gold.iri, mention.start, mention.end)
    rival = next((link for link in result if link.iri and overlap(place, link)), None)
    if rival and not same_span(place, rival) and not document.given:
        cause = "mention"  # another span won the same words
    else:
        cause = "ranking" if rank > 1 else "threshold"
    return Miss(*about, name or mention.text, cause, rank, score, rival.iri if rival else None)


def spurious_links(example: Example, result: Result) -> Iterator[Spurious]:
    """One for each wrong entity, as precision counts them."""
    known = {gold.iri for gold in example.links}
    for link in result if example.complete else ():
        if link.iri and link.iri not in known:
            known.add(link.iri)
            yield Spurious(example.id, example.text, link.iri, link.mention, link.score)
