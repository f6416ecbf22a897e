"""Runs the pipeline's first stages over lessons, to give the rules what they will really meet."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kg_loaders.graph import KnowledgeGraph
from kglink.candidates.reach import Reach
from kglink.document import Document
from kglink.mentions.finder import SpanFinder
from kglink.rankers.default.contexts import Contexts, with_options
from kglink.rankers.default.judge import Judge
from kglink.rankers.default.scorer import first_features
from kglink.training.default.descent import Descent
from kglink.training.default.hiding import Blanked, Hidden
from kglink.training.default.judges import Case, cases
from kglink.training.default.lessons import Lesson

_GIVEN = 0.2  # the share of texts whose mentions are given


@dataclass(frozen=True)
class Round:
    """Some lessons, with their candidates in one view of their graph."""

    kg: KnowledgeGraph
    lessons: dict[int, Lesson]  # by the id of their document
    documents: list[Document]
    features: np.ndarray

    def cases(self) -> list[Case]:
        return cases([self.lessons[id(d)] for d in self.documents], self.documents, self.features)

    def survivors(self, first: Judge, contexts: Contexts) -> "Round":
        first(self.documents, self.features)
        documents, features, _ = contexts(self.documents, self.kg, self.features)
        for document in self.documents:
            document.shared.clear()
        return replace(self, documents=documents, features=features)


def rounds(
    lessons: Sequence[Lesson], finder: SpanFinder, reach: Reach, descent: Descent
) -> list[Round]:
    """Each lesson is played with parts of its graph hidden, and a complete one also without."""
    runs: list[tuple[list[Lesson], Any, Any]] = []
    for kg in dict.fromkeys(lesson.kg for lesson in lessons):
        own = [lesson for lesson in lessons if lesson.kg is kg]
        for run in descent.shuffled(own, 32):
            gold = {link.iri for lesson in run for link in lesson.links}
            runs.append((run, Hidden(kg, gold, descent.rng), Blanked(kg, descent.rng)))
        runs += [(run, kg, kg) for run in descent.shuffled([k for k in own if k.complete], 32)]
    steps = descent.progress(runs, "Finding candidates")
    played = (
        replace(_round(run, searched, finder, reach, descent), kg=described)
        for run, searched, described in steps
    )
    return [own for own in played if own.documents]


def _round(
    lessons: list[Lesson], kg: KnowledgeGraph, finder: SpanFinder, reach: Reach, descent: Descent
) -> Round:
    documents = [lesson.document() for lesson in lessons]
    for lesson, document in zip(lessons, documents, strict=True):
        if lesson.spans and descent.rng.random() < _GIVEN:
            document.given, document.mentions = True, [document.mention(*s) for s in lesson.spans]
    finder([document for document in documents if not document.given], kg)
    reach(documents, kg)
    for document in documents:
        document.shared.clear()
    found = with_options(documents)
    by_id = {id(document): lesson for document, lesson in zip(documents, lessons, strict=True)}
    return Round(kg, by_id, found, first_features(found, kg))
