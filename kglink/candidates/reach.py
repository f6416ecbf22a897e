"""The default search for candidates: the likelier a mention, the more ways it is looked up."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from kg_loaders.graph import KnowledgeGraph, NameKind
from kg_loaders.names import key
from kglink.candidates.forms import forms
from kglink.candidates.meanings import Meanings
from kglink.candidates.search import Query, adjusted_spans, search
from kglink.document import Document, Mention

POSSIBLE, LIKELY = 0.03, 0.25  # probabilities of a mention
_FEW = 3
_SIGNS = re.compile(r"[+#]+")


@dataclass(frozen=True)
class Reach:
    limit: int  # namesakes for a possible mention
    meanings: Meanings | None  # without it, the dear searches are left out too

    def __call__(self, documents: Sequence[Document], kg: KnowledgeGraph) -> None:
        queries = [Query(m, m.text, d.lang) for d in documents for m in d.mentions]
        possible = [query for query in queries if query.mention.probability >= POSSIBLE]
        search(possible, kg, "exact", self.limit)
        search((q for q in queries if q.mention.probability < POSSIBLE), kg, "exact", _FEW)

        likely = [query for query in possible if query.mention.probability >= LIKELY]
        unknown = [query for query in likely if not _known(query.mention)]
        if kg.indexed:
            tried = possible if self.meanings else unknown
            search(_in_other_forms(tried), kg, "exact", _FEW)
            search(_adjusted(documents), kg, "exact", _FEW)
        if self.meanings:
            search((q for q in unknown if len(key(q.name)) > 3), kg, "fuzzy", 5)
            search(unknown, kg, "words", 8)
        if self.meanings and kg.indexed:
            vague = [q.mention for q in likely if " " not in q.name or not _known(q.mention)]
            self.meanings.nearest(vague, kg)
            self.meanings.translated([query.mention for query in unknown], kg)
        for document in documents:
            _tell_signs_apart(document)


def _known(mention: Mention) -> bool:
    """Whether the mention is the whole of some entity's name."""
    return any(o.query == mention.text and o.match.kind < NameKind.PART for o in mention.options)


def _in_other_forms(queries: Sequence[Query]) -> list[Query]:
    """A known name is tried only without an ending; an unknown one in every form."""
    return [
        query._replace(name=form)
        for query in queries
        for form in forms(query.name)
        if len(form) >= len(query.name) - 2 or not _known(query.mention)
    ]


def _adjusted(documents: Sequence[Document]) -> list[Query]:
    """Spans that kglink proposes already overlap in every likely way. Given ones do not."""
    return [
        Query(mention, document.text[start:end], document.lang)
        for document in documents
        if document.given
        for mention in document.mentions
        for start, end in adjusted_spans(document, mention)
    ]


def _tell_signs_apart(document: Document) -> None:
    """The index ignores signs, but "C", "C++" and "C#" are three names."""
    for mention in document.mentions:
        if signs := _SIGNS.match(document.text, mention.end):
            signed = [o for o in mention.options if o.match.name.endswith(signs[0])]
            mention.options = signed or mention.options
