"""Training texts, with what is known of their spans and what is not, and their augmentation."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from itertools import islice, pairwise
from random import Random
from typing import NamedTuple

import regex

from kg_loaders.graph import KnowledgeGraph
from kglink.document import Document, Span
from kglink.evaluation.gold import Example, GoldLink
from kglink.training.examples import question

# A word with a capital, or a run of a script that has none, apart from Japanese particles.
_NAME_LIKE = regex.compile(r"\b\w*\p{Lu}\w*|[[\p{Lo}\p{M}ー]--\p{Hiragana}]+", regex.V1)
_SENTENCE_END = regex.compile(r"(?<=[\p{Ll}\d)\"»]{3}[.!?]) +(?=\p{Lu})|(?<=。)|\n+")
_SMALL_WORD = regex.compile(r"(?<!\S)\p{L}{1,3} |[^\w\s']")
_LINKED_SHARE = 0.08  # a word that is more rarely part of a link is no name


class Kind(Enum):
    NAME = "name"
    TERM = "term"  # a common noun that is linked
    UNKNOWN = "unknown"  # it may hold a name


class Label(NamedTuple):
    """A link whose place is not known is UNKNOWN, and spans the text."""

    start: int
    end: int
    kind: Kind
    iri: str | None = None

    def touches(self, start: int, end: int) -> bool:
        return self.start < end and start < self.end


@dataclass(frozen=True)
class Sample:
    """No span outside its labels is a name."""

    kg: KnowledgeGraph
    text: str
    labels: tuple[Label, ...]
    lang: str | None = None
    context: str = ""
    complete: bool = False  # a real text with all its links
    group: str = ""  # equal for the translations of a question, and the paragraphs of an article

    @property
    def links(self) -> list[Label]:
        """Those with both a span and an entity."""
        return [label for label in self.labels if label.iri and label.kind != Kind.UNKNOWN]

    def document(self) -> Document:
        return Document(self.text, context=self.context)

    def example(self) -> Example:
        links = tuple(GoldLink(str(link.iri), link.start, link.end) for link in self.links)
        unknown = tuple(label[:2] for label in self.labels if label not in self.links)
        return Example("", self.text, links, self.lang, not unknown, unknown=unknown)

    def edited(self, edits: Iterable[tuple[int, int, str]]) -> "Sample":
        """Puts new text in the place of spans that do not overlap. Labels move with their text."""
        text, labels = self.text, self.labels
        for start, end, new in sorted(edits, reverse=True):
            text, stop = text[:start] + new + text[end:], start + len(new)
            labels = tuple(
                label._replace(
                    start=label.start + stop - end
                    if label.start >= end
                    else min(label.start, start),
                    end=label.end if label.end <= start else max(label.end, end) + stop - end,
                )
                for label in labels
            )
        return replace(self, text=text, labels=tuple(k for k in labels if k.start < k.end))

    def window(self, start: int, end: int) -> "Sample":
        """What is left of a label that it cuts is UNKNOWN."""
        labels = tuple(
            Label(k.start - start, k.end - start, k.kind, k.iri)
            if start <= k.start and k.end <= end
            else Label(max(k.start - start, 0), min(k.end, end) - start, Kind.UNKNOWN)
            for k in self.labels
            if k.touches(start, end)
        )
        return replace(self, text=self.text[start:end], labels=labels)

    def sentences(self, least: int, most: int) -> Iterator["Sample"]:
        """Runs of sentences, of about `least` to `most` characters. Longer ones are cut."""
        start, last = 0, len(self.text)
        for end, after in [
            *(gap.span() for gap in _SENTENCE_END.finditer(self.text)),
            (last, last),
        ]:
            if end - start >= least or start < end == last:
                parts = -(-(end - start) // most)
                cuts = [start + (end - start) * part // parts for part in range(1, parts)]
                cuts = [start, *(max(self.text.find(" ", c, c + 20) + 1, c) for c in cuts), end]
                yield from map(self.window, cuts, cuts[1:])
                start = after

    def recased(self, rng: Random, lower: float) -> "Sample":
        """Sometimes in lower case, and now and then in capitals or as a title."""
        cases = str, str.lower, str.upper, str.title
        text = rng.choices(cases, (0.96 - lower, lower, 0.015, 0.025))[0](self.text)
        return replace(self, text=text) if len(text) == len(self.text) else self

    def fragments(self, rng: Random) -> Iterator["Sample"]:
        """A few words from anywhere, and two close links. A short text need not be one name."""
        words, links = self.document().words, sorted(self.links, key=lambda link: link.start)
        runs = [words[first : first + rng.randrange(2, 8)] for first in range(len(words) - 1)]
        pairs = [(a.start, b.end) for a, b in pairwise(links) if 0 < b.start - a.end < 8]
        for spans in [(run[0][0], run[-1][1]) for run in runs], pairs:
            parts = [self.window(*span) for span in rng.sample(spans, min(len(spans), 4))]
            known = (p for p in parts if all(label.kind != Kind.UNKNOWN for label in p.labels))
            yield from (replace(part, complete=False) for part in islice(known, 1))

    def as_keywords(self, rng: Random) -> "Sample":
        """A link and a few of the words around it, without the small ones, as in a search box."""
        link = rng.choice(self.links)
        start = self.text.rfind(" ", 0, max(0, link.start - rng.randrange(25))) + 1
        end = f"{self.text} ".find(" ", min(len(self.text), link.end + rng.randrange(25)))
        near = self.window(start, end)
        small = (word.span() for word in _SMALL_WORD.finditer(near.text))
        free = (span for span in small if not any(k.touches(*span) for k in near.links))
        return replace(near.edited((start, end, "") for start, end in free), complete=False)


def from_gold(examples: Sequence[Example], kg: KnowledgeGraph) -> list[Sample]:
    """In an incomplete text, whatever looks like a name and is not linked is UNKNOWN.

    That holds for a translation only if its English original has such a word too.
    """
    iris = list({link.iri: None for example in examples for link in example.links})
    labels = dict(zip(iris, kg.labels(iris), strict=True))
    has_terms = any(label and label.islower() for label in labels.values())
    proper = {iri for iri, label in labels.items() if has_terms and label and not label.islower()}
    common = {iri for iri, label in labels.items() if label and label.islower()}
    ordinary = _ordinary_words(examples)

    def label(example: Example, link: GoldLink) -> Label:
        if link.start is None or link.end is None:
            return Label(0, len(example.text), Kind.UNKNOWN, link.iri)
        name = example.text[link.start : link.end]
        # Capitals tell in English. Other languages write the adjectives of places without.
        told = example.lang == "en" and not example.text[1:].islower()
        is_name = not name.islower() or (not told and link.iri in proper)
        is_name = example.complete or (is_name and link.iri not in common)
        start = link.start + 4 * (name.startswith("the ") and not example.complete)
        return Label(start, link.end, Kind.NAME if is_name else Kind.TERM, link.iri)

    def unlinked(example: Example) -> list[Label]:
        spans = _spans(example)
        return [
            Label(word.start(), word.end(), Kind.UNKNOWN)
            for word in _NAME_LIKE.finditer(example.text)
            if word[0] not in ordinary and not _inside(word.start(), spans)
        ]

    clean = {question(e) for e in examples if e.lang == "en" and not unlinked(e)}
    return [
        Sample(
            kg,
            example.text,
            (
                *(label(example, link) for link in example.links),
                *(_unmapped(example.text, *span) for span in example.unknown),
                *(() if example.complete or question(example) in clean else unlinked(example)),
            ),
            example.lang,
            complete=example.complete,
            group=question(example).partition("#")[0],
        )
        for example in examples
    ]


def _unmapped(text: str, start: int, end: int) -> Label:
    name = text[start:end]
    if name.islower():
        return Label(start, end, Kind.TERM)
    is_name = name[:1].isupper() and (start > 0 or not name[1:].islower())
    return Label(start, end, Kind.NAME if is_name else Kind.UNKNOWN)


def _ordinary_words(examples: Sequence[Example]) -> set[str]:
    """Those that look like names, and that editors hardly ever link: "However", "January"."""
    seen: set[tuple[str, str, bool]] = set()
    for example in examples:
        spans, article = _spans(example), question(example).partition("#")[0]
        words = _NAME_LIKE.finditer(example.text)
        seen.update((word[0], article, _inside(word.start(), spans)) for word in words)
    every, linked = Counter(w for w, _, _ in seen), Counter(w for w, _, link in seen if link)
    return {word for word, count in every.items() if linked[word] + 1 < _LINKED_SHARE * count}


def _spans(example: Example) -> list[Span]:
    placed = ((k.start, k.end) for k in example.links if k.start is not None and k.end)
    return [*placed, *example.unknown]


def _inside(position: int, spans: Iterable[Span]) -> bool:
    return any(start <= position < end for start, end in spans)
