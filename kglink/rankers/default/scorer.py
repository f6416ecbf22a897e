"""Two passes: names and priors rank every candidate, then context judges the survivors."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from kg_loaders.graph import KnowledgeGraph
from kglink.caching import Memo
from kglink.candidates.reach import LIKELY
from kglink.document import Document, Mention, Option
from kglink.encoders.encoder import Encoder, encodings
from kglink.encoders.tokens import TokenVectors
from kglink.features import coherence, context, names
from kglink.features.profiles import Profile, profiles
from kglink.mentions.spans import Weights
from kglink.rankers.default.judge import Judge

COLUMNS = (*names.COLUMNS, *context.COLUMNS, *coherence.COLUMNS)
SURVIVORS = 8  # a mention
_HOPELESS = 0.002  # a first-pass score that context does not make up for
_CONTEXT_LENGTH = 400  # characters of `context=` that the encoder reads


def with_options(documents: Sequence[Document]) -> list[Document]:
    return [document for document in documents if any(m.options for m in document.mentions)]


def first_features(documents: Sequence[Document], kg: KnowledgeGraph) -> np.ndarray:
    top_prior = kg.top_prior
    return np.array([row for d in documents for row in names.name_features(d, top_prior)], float)


@dataclass(frozen=True)
class QuickScorer:
    """The first pass alone."""

    judge: Judge

    def __call__(self, documents: Sequence[Document], kg: KnowledgeGraph) -> None:
        if documents := with_options(documents):
            self.judge(documents, first_features(documents, kg)).settle(documents)


class Contexts:
    """Prunes to the survivors of a first pass, and gives their features."""

    def __init__(self, encoder: Encoder, towers: Weights) -> None:
        self._encoder, self._towers, self._tokens = encoder, towers, TokenVectors(encoder)
        self._profiles: Memo[tuple[str, str], tuple[Profile, np.ndarray]] = Memo(30_000)

    def __call__(
        self, documents: Sequence[Document], kg: KnowledgeGraph, first: np.ndarray
    ) -> tuple[list[Document], np.ndarray, list[Sequence[str]]]:
        """The documents that still have options, and each option's features and triples."""
        kept = _prune(documents, kg)
        documents = with_options(documents)
        version = kg.version
        keys = [(version, o.match.iri) for d in documents for m in d.mentions for o in m.options]
        known = self._profiles.get(keys, lambda new: self._describe(kg, [iri for _, iri in new]))
        encodings(documents, self._encoder)
        remaining = iter(known)
        rows = [
            self._features(d, list(islice(remaining, sum(len(m.options) for m in d.mentions))))
            for d in documents
        ]
        features = np.hstack([first[kept], np.vstack(rows)]) if rows else first[:0]
        return documents, features, [profile.triples for profile, _ in known]

    def _describe(self, kg: KnowledgeGraph, iris: list[str]) -> list[tuple[Profile, np.ndarray]]:
        return [
            (p, bool(p) * context.tower(self._towers, "entity", p.means(self._tokens)))
            for p in profiles(kg, iris, self._tokens)
        ]

    def _features(self, document: Document, known: list[tuple[Profile, np.ndarray]]) -> np.ndarray:
        described, vectors = [p for p, _ in known], np.array([vector for _, vector in known])
        [text] = encodings([document], self._encoder)
        extra = (
            self._encoder.encode([document.context[:_CONTEXT_LENGTH]])[0]
            if document.context
            else None
        )
        rows: list[tuple[float, ...]] = []
        for mention in filter(lambda mention: mention.options, document.mentions):
            own = slice(len(rows), len(rows) + len(mention.options))
            states, around = context.reading(mention, text, extra)
            fits = vectors[own] @ context.tower(self._towers, "mention", states)
            rows += context.context_features(
                document, mention, around, fits, described[own], self._tokens
            )
        return np.hstack([rows, list(coherence.coherence_features(document, described, vectors))])


@dataclass(frozen=True)
class FullScorer:
    first: Judge
    contexts: Contexts
    second: Judge

    def __call__(self, documents: Sequence[Document], kg: KnowledgeGraph) -> None:
        if documents := with_options(documents):
            features = first_features(documents, kg)
            self.first(documents, features)
            documents, features, triples = self.contexts(documents, kg, features)
        if documents:
            self.second(documents, features).settle(documents, triples)


def _prune(documents: Sequence[Document], kg: KnowledgeGraph) -> list[bool]:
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
