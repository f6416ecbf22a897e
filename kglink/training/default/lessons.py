"""Training texts, each with what is known of it and what is not."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from random import Random

from kg_loaders.graph import KnowledgeGraph
from kg_loaders.names import WORD
from kglink.document import Document, Span
from kglink.evaluation.gold import Example, GoldLink
from kglink.training.examples import question


@dataclass(frozen=True)
class Lesson:
    kg: KnowledgeGraph
    text: str
    links: tuple[GoldLink, ...]
    lang: str | None = None
    unsure: tuple[Span, ...] = ()  # an unlisted entity here is neither right nor wrong
    names: tuple[Span, ...] = ()  # further names, of entities that are not given
    context: str = ""
    complete: bool = False  # a real text with all its links, which counts for more

    @property
    def spans(self) -> list[Span]:
        return spans_of(self.links)

    @property
    def weight(self) -> float:
        return 2 if self.complete else 1

    def document(self) -> Document:
        return Document(self.text, context=self.context)

    def recased(self, rng: Random, lower: float) -> "Lesson":
        """Sometimes in lower case, and now and then in capitals or as a title."""
        cases = str, str.lower, str.upper, str.title
        text = rng.choices(cases, (0.95 - lower, lower, 0.025, 0.025))[0](self.text)
        return replace(self, text=text) if len(text) == len(self.text) else self


def spans_of(links: Iterable[GoldLink]) -> list[Span]:
    return [(k.start, k.end) for k in links if k.start is not None and k.end is not None]


def touches(span: Span, spans: Iterable[Span]) -> bool:
    return any(start < span[1] and span[0] < end for start, end in spans)


def capitalised_outside(text: str, spans: Sequence[Span]) -> tuple[Span, ...]:
    """The words that look like names, and that no link accounts for."""
    words = list(WORD.finditer(text))[1:]
    return tuple(w.span() for w in words if w[0][0].isupper() and not touches(w.span(), spans))


def from_gold(examples: Sequence[Example], kg: KnowledgeGraph) -> list[Lesson]:
    """An incomplete example is sure wherever it, or its English version, has no stray capital.

    Its links to common nouns are left unsure too: such sets list them only now and then.
    """
    iris = list({link.iri: None for e in examples if not e.complete for link in e.links})
    common = {i for i, name in zip(iris, kg.labels(iris), strict=True) if name and name.islower()}
    clean: dict[str, bool] = defaultdict(bool)
    for example in examples:
        if example.lang == "en":
            clean[question(example)] = not capitalised_outside(
                example.text, spans_of(example.links)
            )
    lessons = []
    for example in examples:
        text, links = example.text, example.links
        if example.complete:
            lessons.append(Lesson(kg, text, links, example.lang, complete=True))
            continue
        if example.lang in ("en", None):
            unsure = capitalised_outside(text, spans_of(links))
        else:
            unsure = () if clean[question(example)] else ((0, len(text)),)
        unsure += tuple(spans_of(link for link in links if link.iri in common))
        names = tuple(link for link in links if link.iri not in common)
        lessons.append(Lesson(kg, text, names, example.lang, unsure))
    return lessons
