"""Finds the spans of gold links that have none, by their entities' names."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from rapidfuzz import fuzz, process

from kg_loaders.graph import Entity, KnowledgeGraph
from kg_loaders.names import WORD, key, without_qualifier
from kglink.document import Span
from kglink.evaluation.gold import Example

_LONGEST = 24  # words, or characters in a script without spaces
_LEAST_LIKENESS = 85  # of 100: enough for an ending or a typo


def align(examples: Sequence[Example], kg: KnowledgeGraph) -> list[Example]:
    """A link whose entity is not named in the text keeps no span."""
    iris = list({link.iri: None for e in examples for link in e.links if link.start is None})
    keys = {i: name_keys(e) for i, e in zip(iris, kg.entities(iris), strict=True) if e}
    aligned = []
    for example in examples:
        links = list(example.links)
        for index, link in enumerate(links):
            if link.start is None and link.iri in keys:
                taken = [(k.start, k.end) for k in links if k.start is not None and k.end]
                if span := find_name(example.text, keys[link.iri], taken):
                    links[index] = replace(link, start=span[0], end=span[1])
        aligned.append(replace(example, links=tuple(links)))
    return aligned


def name_keys(entity: Entity) -> set[str]:
    names = [*entity.labels.values(), *(name for own in entity.aliases.values() for name in own)]
    return {key(form) for name in names for form in (name, without_qualifier(name))} - {""}


def find_name(text: str, keys: set[str], taken: Iterable[Span] = ()) -> Span | None:
    """The longest free span that spells one of the names, or else the one most like any."""
    words = [(word.start(), word.end(), key(word[0])) for word in WORD.finditer(text)]
    blocked = {i for start, end in taken for i in range(start, end)}
    spans: dict[str, Span] = {}
    for first, (start, _, _) in enumerate(words):
        spelling = ""
        for word_start, end, word in words[first : first + _LONGEST]:
            if word_start in blocked:
                break
            spelling += word
            spans.setdefault(spelling, (start, end))
    if exact := [spelling for spelling in spans if spelling in keys]:
        return spans[max(exact, key=len)]
    spellings, names = list(spans), [name for name in keys if len(name) > 4]
    likeness = process.cdist(spellings, names, scorer=fuzz.ratio, score_cutoff=_LEAST_LIKENESS)
    return spans[spellings[likeness.max(1).argmax()]] if likeness.any() else None
