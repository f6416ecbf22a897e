"""xLNN-EL's candidates: the union of what several sources find."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

from kg_loaders.graph import KnowledgeGraph, Search
from kglink.candidates.forms import forms
from kglink.candidates.meanings import Meanings
from kglink.candidates.search import Query, search
from kglink.document import Document, Mention, Option

_OF_A_FORM = 3

Mentions = Sequence[tuple[Document, Mention]]
Source = Callable[[Mentions, KnowledgeGraph], list[list[Option]]]
"""Each mention's options, the likeliest first."""


@dataclass(frozen=True)
class Union:
    """The sources take turns, so that none crowds out another. Earlier ones name an entity."""

    sources: Sequence[Source]
    limit: int = 250

    def __call__(self, documents: Sequence[Document], kg: KnowledgeGraph) -> None:
        mentions = [(document, mention) for document in documents for mention in document.mentions]
        found = [source(mentions, kg) for source in self.sources]
        for (_, mention), *lists in zip(mentions, *found, strict=True):
            first = {option.match.iri: option for option in reversed([*chain(*lists)])}
            turns = (option.match.iri for turn in zip_longest(*lists) for option in turn if option)
            mention.options = [first[iri] for iri in dict.fromkeys(turns)][: self.limit]


@dataclass(frozen=True)
class NameSearch:
    how: Search
    limit: int

    def __call__(self, mentions: Mentions, kg: KnowledgeGraph) -> list[list[Option]]:
        copies = _bare(mentions)
        if kg.indexed or self.how == "exact":  # a remote graph is asked once a name
            pairs = zip(copies, mentions, strict=True)
            search((Query(m, m.text, d.lang) for m, (d, _) in pairs), kg, self.how, self.limit)
        return [copy.options for copy in copies]


@dataclass(frozen=True)
class ByMeaning:
    meanings: Meanings

    def __call__(self, mentions: Mentions, kg: KnowledgeGraph) -> list[list[Option]]:
        copies = _bare(mentions)
        if kg.indexed:
            self.meanings.nearest(copies, kg)
            self.meanings.translated(copies, kg)
        return [copy.options for copy in copies]


def other_forms(mentions: Mentions, kg: KnowledgeGraph) -> list[list[Option]]:
    """Names that a mention is an inflection, a compound or an inversion of."""
    spelt = [list(forms(mention.text)) if kg.indexed else [] for _, mention in mentions]
    found = iter(kg.find([*chain(*spelt)], "exact", _OF_A_FORM))
    return [[Option(m, "form", form) for form in own for m in next(found)] for own in spelt]


def _bare(mentions: Mentions) -> list[Mention]:
    return [document.mention(mention.start, mention.end) for document, mention in mentions]
