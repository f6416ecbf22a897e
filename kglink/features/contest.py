"""A mention and its candidates, as xLNN-EL's features see them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from kg_loaders.graph import Entity, KnowledgeGraph
from kglink.document import Document, Mention, Option

_LIKELY = 0.5  # the least probability of a span that counts as another mention


@dataclass
class Contest:
    document: Document
    mention: Mention
    options: Sequence[Option]
    kg: KnowledgeGraph
    description_words: int  # a description is cut after so many
    values: dict[str, np.ndarray] = field(default_factory=dict)  # by feature; one for each option

    @property
    def name(self) -> str:
        return self.document.readable[self.mention.start : self.mention.end]

    @property
    def text(self) -> str:
        return " ".join([self.document.readable, *self._context])

    @property
    def others(self) -> list[str]:
        """The text's other mentions, and the context that came with it."""
        spans = (self.document.readable[m.start : m.end] for m in self.other_mentions)
        return [*spans, *self._context]

    @property
    def other_mentions(self) -> list[Mention]:
        mentions = self.document.mentions
        return [m for m in mentions if m.probability >= _LIKELY and not m.overlaps(self.mention)]

    @cached_property
    def entities(self) -> list[Entity]:
        iris = [option.match.iri for option in self.options]
        return [e or Entity(iri) for iri, e in zip(iris, self.kg.entities(iris), strict=True)]

    @cached_property
    def labels(self) -> list[str]:
        return [entity.label() for entity in self.entities]

    @cached_property
    def descriptions(self) -> list[str]:
        return [describe(entity, self.description_words) for entity in self.entities]

    def keeping(self, rows: np.ndarray) -> "Contest":
        values = {name: column[rows] for name, column in self.values.items()}
        return replace(self, options=[self.options[row] for row in rows], values=values)

    @property
    def _context(self) -> list[str]:
        values = (value for own in self.document.values.values() for value in own)
        return [text for text in (self.document.context, *values) if text]


def describe(entity: Entity, words: int) -> str:
    """The start of its description, in English if there is one; or else its label."""
    return " ".join((entity.description().split() or entity.label().split())[:words])


Scores = Sequence[float] | np.ndarray
Feature = Callable[[Sequence[Contest]], Iterable[Scores]]
"""For each of a batch of contests, a value from 0 to 1 for each option."""


def each(score: Callable[[Contest], Scores]) -> Feature:
    return lambda contests: map(score, contests)


def by_contest(values: np.ndarray, contests: Sequence[Contest]) -> list[np.ndarray]:
    """Splits a value for each option of each contest."""
    return np.split(values, np.cumsum([len(contest.options) for contest in contests])[:-1])
