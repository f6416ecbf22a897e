"""Candidates from a graph's names."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from kg_loaders.graph import KnowledgeGraph, Search
from kglink.document import Document, Mention, Option, Span


class Query(NamedTuple):
    mention: Mention
    name: str  # the mention's text, or another form of it
    lang: str | None


def search(queries: Iterable[Query], kg: KnowledgeGraph, how: Search, limit: int) -> None:
    """Adds to each mention the entities that its queries find and that it does not have yet."""
    by_lang = defaultdict(list)
    for query in queries:
        by_lang[None if kg.indexed else query.lang].append(query)
    for lang, group in by_lang.items():
        found = kg.find([query.name for query in group], how, limit, lang)
        for (mention, name, _), matches in zip(group, found, strict=True):
            if matches:
                mention.add([Option(match, how, name) for match in matches])


def adjusted_spans(document: Document, mention: Mention) -> Iterator[Span]:
    """The mention, a word wider or a word narrower at either end."""
    words = document.words
    inside = [i for i, (a, b) in enumerate(words) if a < mention.end and mention.start < b]
    if inside:
        first, last = inside[0], inside[-1]
        for i, j in ((first - 1, last), (first, last + 1), (first + 1, last), (first, last - 1)):
            if 0 <= i <= j < len(words):
                yield words[i][0], words[j][1]


def exact_candidates(documents: Sequence[Document], kg: KnowledgeGraph) -> None:
    queries = (Query(m, m.text, d.lang) for d in documents for m in d.mentions)
    search(queries, kg, "exact", limit=20)
