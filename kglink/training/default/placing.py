"""Finds by meaning the spans of gold links that no spelling gives away, such as translations."""

from dataclasses import replace

from kg_loaders.names import without_qualifier
from kglink.document import Document, Span
from kglink.encoders.name_space import NameSpace
from kglink.training.default.lessons import Lesson, touches

_LEAST_LIKENESS = 0.65
_LONGEST = 40  # characters


def with_spans(lesson: Lesson, space: NameSpace) -> Lesson:
    """Each link that lacks a span takes the free one that is most like its label, if any is."""
    document = lesson.document()
    for index, link in enumerate(lesson.links):
        if link.start is not None or not (label := lesson.kg.labels([link.iri])[0]):
            continue
        free = [span for span in _spans(document) if not touches(span, lesson.spans)]
        places = space.mentions([(document, document.mention(*span)) for span in free])
        likeness = places @ space.names([without_qualifier(label)])[0]
        if likeness.max(initial=0) >= _LEAST_LIKENESS:
            start, end = free[likeness.argmax()]
            links = list(lesson.links)
            links[index] = replace(link, start=start, end=end)
            lesson = replace(lesson, links=tuple(links))
    return lesson


def _spans(document: Document) -> list[Span]:
    """Those between spaces or marks: likeness cannot tell where an unspaced name ends."""
    text, words = f" {document.text} ", document.words
    starts = [start for start, _ in words if not text[start].isalnum()]
    ends = [end for _, end in words if not text[end + 1].isalnum()]
    return [(start, end) for start in starts for end in ends if 0 < end - start <= _LONGEST]
