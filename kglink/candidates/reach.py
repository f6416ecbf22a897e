"""The default search for candidates: the likelier a mention, the more ways it is looked up."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from kg_loaders.graph import KnowledgeGraph
from kg_loaders.names import key
from kglink.candidates.forms import forms
from kglink.candidates.glossary import Glossary
from kglink.candidates.search import Query, adjusted_spans, search
from kglink.document import Document

POSSIBLE, _PLAUSIBLE, LIKELY = 0.03, 0.06, 0.25  # probabilities of a mention
_FEW = 3
_SIGNS = re.compile(r"[+#]+")


@dataclass(frozen=True)
class Reach:
    limit: int  # namesakes for a possible mention
    glossary: Glossary | None  # without it, the dear searches are left out too

    def __call__(self, documents: Sequence[Document], kg: KnowledgeGraph) -> None:
        queries = [Query(m, m.text, d.lang) for d in documents for m in d.mentions]
        possible = [query for query in queries if query.mention.probability >= POSSIBLE]
        search(possible, kg, "exact", self.limit)
        search((q for q in queries if q.mention.probability < POSSIBLE), kg, "exact", _FEW)

        likely = [query for query in possible if query.mention.probability >= LIKELY]
        unknown = [query for query in likely if not query.mention.is_named()]
        if kg.indexed:
            tried = possible if self.glossary else unknown
            search(_in_other_forms(tried), kg, "exact", _FEW)
            search(_adjusted(documents), kg, "exact", _FEW)
        if self.glossary:
            search((q for q in unknown if len(key(q.name)) > 3), kg, "fuzzy", 5)
            search(unknown, kg, "words", 8)
        if self.glossary and kg.indexed:
            mentions = ((d, m) for d in documents for m in d.mentions)
            self.glossary([(d, m) for d, m in mentions if m.probability >= _PLAUSIBLE], kg)
        for document in documents:
            _tell_signs_apart(document)


def _in_other_forms(queries: Sequence[Query]) -> list[Query]:
    """A known name is tried only without an ending; an unknown one in every form."""
    return [
        query._replace(name=form)
        for query in queries
        for form in forms(query.name)
        if len(form) >= len(query.name) - 2 or not query.mention.is_named()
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
