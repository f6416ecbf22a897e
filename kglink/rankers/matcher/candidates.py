"""The paper's candidate search, and the choice of those that are worth an encoder's time."""

from collections.abc import Sequence
from math import ceil

from kg_loaders.graph import KnowledgeGraph, Triple
from kglink.candidates.search import Query, adjusted_spans
from kglink.document import Document, Mention, Option
from kglink.rankers.prior import weighted_prior

_INEXACT = 0.01  # how much less a candidate promises for a misspelling, or for another span
_CONNECTED = 100  # and how much more for a triple that joins it to another mention's candidate
_FEWEST = 2
_PLAUSIBLE = 0.1


def queries(documents: Sequence[Document]) -> list[Query]:
    return [Query(m, m.text, d.lang) for d in documents for m in d.mentions]


def adjusted(documents: Sequence[Document]) -> list[Query]:
    """Each mention's one-word widenings and narrowings."""
    return [
        Query(m, d.text[start:end], d.lang)
        for d in documents
        for m in d.mentions
        for start, end in adjusted_spans(d, m)
    ]


def is_unknown(query: Query) -> bool:
    """Whether the query is a plausible mention that is nobody's name, as it is written."""
    mention = query.mention
    return (
        query.name == mention.text and mention.probability > _PLAUSIBLE and not mention.is_named()
    )


def promise(mention: Mention, option: Option) -> float:
    """A cheap guess at a candidate's worth: its prominence, and how directly it was found."""
    doubts = (option.how != "exact") + (option.query != mention.text)
    return weighted_prior(option.match) * _INEXACT**doubts


def prune(documents: Sequence[Document], kg: KnowledgeGraph, survivors: int) -> None:
    """Keeps the most promising candidates: up to `survivors`, and fewer for a doubtful mention."""
    groups = [{o.match.iri for m in d.mentions for o in m.options} for d in documents]
    for document, triples in zip(documents, kg.connections(groups), strict=True):
        joined = [_joined(triples, others(document, m)) for m in document.mentions]
        for mention, connected in zip(document.mentions, joined, strict=True):
            room = min(survivors, max(_FEWEST, ceil(survivors * mention.probability)))
            mention.options = _best_first(mention, connected)[:room]
        kept = {o.match.iri for m in document.mentions for o in m.options}
        document.triples = [t for t in triples if t.subject in kept and t.object in kept]


def others(document: Document, mention: Mention) -> frozenset[str]:
    """The entities that the rest of the text spells out exactly: a mention's context."""
    return frozenset(
        option.match.iri
        for other in document.mentions
        if not other.overlaps(mention)
        for option in other.options
        if option.how == "exact" and option.query == other.text
    )


def _best_first(mention: Mention, connected: set[str]) -> list[Option]:
    def worth(option: Option) -> float:
        return promise(mention, option) * _CONNECTED ** (option.match.iri in connected)

    return sorted(mention.options, key=lambda option: (-worth(option), option.match.iri))


def _joined(triples: Sequence[Triple], context: frozenset[str]) -> set[str]:
    forward = {triple.subject for triple in triples if triple.object in context}
    return forward | {triple.object for triple in triples if triple.subject in context}
