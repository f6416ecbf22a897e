"""The features of the second pass: how the survivors fit their texts and one another."""

from collections.abc import Sequence
from itertools import islice
from operator import add

import numpy as np

from kg_loaders.graph import KnowledgeGraph
from kglink.caching import Memo
from kglink.document import Document
from kglink.encoders.encoder import encodings
from kglink.encoders.name_space import NameSpace
from kglink.encoders.tokens import TokenVectors
from kglink.features import coherence, context, meaning, names
from kglink.features.context import Portrait
from kglink.features.profiles import profiles
from kglink.mentions.spans import Weights
from kglink.rankers.default.pruning import prune

COLUMNS = (*names.COLUMNS, *meaning.COLUMNS, *context.COLUMNS, *coherence.COLUMNS)
_CONTEXT_LENGTH = 400  # characters of `context=` that the encoder reads


def with_options(documents: Sequence[Document]) -> list[Document]:
    return [document for document in documents if any(m.options for m in document.mentions)]


class Contexts:
    """Prunes to the survivors of a first pass, and gives their features."""

    def __init__(self, space: NameSpace, towers: Weights, languages: Weights) -> None:
        self._space, self._towers, self._languages = space, towers, languages
        self._encoder, self._tokens = space.encoder, TokenVectors(space.encoder)
        self._portraits: Memo[tuple[str, str], Portrait] = Memo(20_000)

    def __call__(
        self, documents: Sequence[Document], kg: KnowledgeGraph, first: np.ndarray
    ) -> tuple[list[Document], np.ndarray, list[Sequence[str]]]:
        """The documents that still have options, and each option's features and triples."""
        kept = prune(documents, kg)
        if not (documents := with_options(documents)):
            return [], first[:0], []
        mentions, version = [(d, m) for d in documents for m in d.mentions if m.options], kg.version
        keys = [(version, option.match.iri) for _, m in mentions for option in m.options]
        known = self._portraits.get(keys, lambda new: self._portray(kg, [iri for _, iri in new]))
        labels = np.array([portrait.label for portrait in known])
        likeness = meaning.likeness_features(mentions, labels, self._space)
        remaining = iter(known)
        joint = [
            coherence.coherence_features(d, [*islice(remaining, _count(d))]) for d in documents
        ]
        features = first[kept], likeness, self._fitting(documents, known), np.vstack(joint)
        return documents, np.hstack(features), [portrait.profile.triples for portrait in known]

    def _portray(self, kg: KnowledgeGraph, iris: list[str]) -> list[Portrait]:
        found = profiles(kg, iris, self._tokens)
        summaries = context.summarise(found, self._tokens, self._space)
        return context.portraits(self._towers, found, summaries)

    def _fitting(self, documents: Sequence[Document], known: list[Portrait]) -> np.ndarray:
        read = []
        for document, text in zip(documents, encodings(documents, self._encoder), strict=True):
            more = document.context[:_CONTEXT_LENGTH]
            extra = self._encoder.encode([more])[0] if more else None
            language = meaning.languages(self._languages, text, document.lang)
            mentions = (mention for mention in document.mentions if mention.options)
            read += [(document, m, context.reading(m, text, extra), language) for m in mentions]
        meant = context.tower(self._towers, "mention", np.array([r[2].states for r in read]))
        settings = context.tower(self._towers, "setting", np.array([r[2].setting for r in read]))
        rows: list[tuple[float, ...]] = []
        for i, (document, mention, reading, language) in enumerate(read):
            own = known[len(rows) : len(rows) + len(mention.options)]
            fits = [(p.entity @ meant[i], p.kind @ settings[i]) for p in own]
            described = [portrait.profile for portrait in own]
            rarity = min(2, self._tokens.rarity[reading.inside].sum() / 2)
            wording = meaning.wording_features(mention, rarity, described, language)
            fitting = context.context_features(
                document, mention, reading.around, fits, described, self._tokens
            )
            rows += map(add, wording, fitting)
        return np.array(rows)


def _count(document: Document) -> int:
    return sum(len(mention.options) for mention in document.mentions)
