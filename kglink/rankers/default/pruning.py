"""Chooses the candidates that are worth the second pass."""

from collections.abc import Sequence

from kg_loaders.graph import KnowledgeGraph
from kglink.candidates.reach import LIKELY
from kglink.document import Document, Mention, Option

SURVIVORS = 8  # a mention
_HOPELESS = 0.002  # a first-pass score that context does not make up for


def prune(documents: Sequence[Document], kg: KnowledgeGraph) -> list[bool]:
    """Keeps each mention's best options, and any that the graph joins to another mention's.

    Sets the documents' triples, and returns for each option whether it was kept.
    """
    best = [[_best(mention) for mention in document.mentions] for document in documents]
    groups = [
        {
            option.match.iri
            for mention, options in zip(document.mentions, own, strict=True)
            for option in (
                mention.options if kg.indexed and mention.probability >= LIKELY else options
            )
        }
        if _has_company(document)
        else set()
        for document, own in zip(documents, best, strict=True)
    ]
    kept = []
    for document, own, triples in zip(documents, best, kg.connections(groups), strict=True):
        rescued = _joined(document, {(s, o) for s, _, o in triples})
        for mention, options in zip(document.mentions, own, strict=True):
            staying = {*map(id, options), *rescued}
            kept += [id(option) in staying for option in mention.options]
            mention.options = [option for option in mention.options if id(option) in staying]
        left = {option.match.iri for m in document.mentions for option in m.options}
        document.triples = [t for t in triples if t.subject in left and t.object in left]
    return kept


def _best(mention: Mention) -> list[Option]:
    """A likely mention keeps a few even if they are hopeless, so that users can see why."""
    ranked = sorted(mention.options, key=lambda option: -option.score)[:SURVIVORS]
    least = 2 * (mention.probability >= LIKELY)
    return [option for i, option in enumerate(ranked) if i < least or option.score >= _HOPELESS]


def _has_company(document: Document) -> bool:
    mentions = [mention for mention in document.mentions if mention.options]
    return min(mention.end for mention in mentions) <= max(mention.start for mention in mentions)


def _joined(document: Document, pairs: set[tuple[str, str]]) -> set[int]:
    """The ids of the options of likely mentions that are joined to one of another such mention."""
    places: dict[str, list[tuple[Mention, Option]]] = {}
    for mention in document.mentions if pairs else ():
        for option in mention.options if mention.probability >= LIKELY else ():
            places.setdefault(option.match.iri, []).append((mention, option))
    return {
        id(option)
        for subject, target in pairs
        for mention, own in places.get(subject, ())
        for other, its in places.get(target, ())
        if not mention.overlaps(other)
        for option in (own, its)
    }
