"""xLNN-EL's features. Each gives a value from 0 to 1 for each candidate of a mention."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from rapidfuzz import fuzz, process
from rapidfuzz.distance import Indel, JaroWinkler, Levenshtein

from kg_loaders.graph import Entity, KnowledgeGraph, NameKind
from kg_loaders.names import WORD, without_qualifier
from kg_loaders.names import words as uncached_words
from kglink.arrays import unit
from kglink.batch import Batch, Candidates
from kglink.cache import identity, remembered
from kglink.candidates.pivots import Vocabulary, vocabulary
from kglink.document import Document, Mention
from kglink.encoders.loading import Pooled
from kglink.encoders.word_vectors import WordVectors
from kglink.rankers.prior import weighted_priors
from sampling.verbalise import readable_names

if TYPE_CHECKING:
    from kglink.encoders.seq2seq import Seq2Seq

_LIKELY = 0.5  # the least probability of a span that counts as another mention
_TYPES = 5  # of a candidate
_DIRECTNESS = np.array([1, 0.7, 0.4, 0])  # by NameKind

words = lru_cache(maxsize=20_000)(uncached_words)


@dataclass(frozen=True)
class CandidateSet:
    """A mention and its candidates."""

    document: Document
    mention: Mention
    candidates: Candidates
    kg: KnowledgeGraph
    other_mentions: Sequence[str]
    other_entities: frozenset[str]  # those that the other mentions name exactly
    description_words: int  # a description is cut after so many

    @classmethod
    def each(cls, batch: Batch, description_words: int) -> list["CandidateSet"]:
        """One for each mention that has candidates."""
        mentions, own, sets = batch.mentions, batch.candidates, []
        for i, rows in ((i, rows) for i, rows in enumerate(batch.by_mention) if rows):
            near = np.flatnonzero(mentions.document == mentions.document[i])
            near = near[(mentions.probability[near] >= _LIKELY) & ~mentions.overlap(i, near)]
            texts = [d.readable[start:end] for d, start, end in map(batch.spans.__getitem__, near)]
            exact = (
                row for j in near for row in batch.by_mention[j] if own.retriever[row] == "exact"
            )
            about = batch.spans[i][0], batch.mention(i), own[rows.start : rows.stop], batch.kg
            sets.append(cls(*about, texts, frozenset(own.iri[[*exact]]), description_words))
        return sets

    @property
    def name(self) -> str:
        return self.document.readable[self.mention.start : self.mention.end]

    @property
    def text(self) -> str:
        return f"{self.document.readable} {self.document.context}".strip()

    @property
    def others(self) -> list[str]:
        """The text's other mentions, and the context that came with it."""
        values = [value for own in self.document.values.values() for value in own]
        return [*self.other_mentions, *filter(None, values or [self.document.context])]

    @cached_property
    def entities(self) -> list[Entity]:
        iris = self.candidates.iri.tolist()
        return [e or Entity(iri) for iri, e in zip(iris, self.kg.entities(iris), strict=True)]

    @cached_property
    def labels(self) -> list[str]:
        return [entity.label() for entity in self.entities]

    @cached_property
    def descriptions(self) -> list[str]:
        return [describe(entity, self.description_words) for entity in self.entities]


def describe(entity: Entity, words: int) -> str:
    """The start of its description, in English if there is one; or else its label."""
    return " ".join((entity.description().split() or entity.label().split())[:words])


Truths = Sequence[float] | np.ndarray
Feature = Callable[[Sequence[CandidateSet]], Iterable[Truths]]
"""For each of a batch of sets, a value from 0 to 1 for each candidate."""


def each(score: Callable[[CandidateSet], Truths]) -> Feature:
    return lambda sets: map(score, sets)


def by_set(values: np.ndarray, sets: Sequence[CandidateSet]) -> list[np.ndarray]:
    """Splits a value for each candidate of each group."""
    return np.split(values, np.cumsum([len(group.candidates) for group in sets])[:-1])


def prominence(group: CandidateSet) -> Truths:
    """log(1 + in-degree), scaled to 0.1..1 among the mention's candidates."""
    logs = np.log(group.candidates.prior)
    return 1 - 0.9 * (logs.max() - logs) / (np.ptp(logs) or 1)


def exact(group: CandidateSet) -> Truths:
    """Whether the mention is a whole name of the candidate."""
    return (group.candidates.retriever == "exact") & (group.candidates.kind != NameKind.PART)


def commonness(group: CandidateSet) -> Truths:
    """The candidate's share of the prior among all that the mention names exactly."""
    priors = weighted_priors(group.candidates) * (group.candidates.retriever == "exact")
    return priors / (priors.sum() or 1)


def main_name(group: CandidateSet) -> Truths:
    """1 for a label, less without its qualifier or for an alias, and 0 for a part of one."""
    return _DIRECTNESS[group.candidates.kind]


def names(group: CandidateSet) -> list[str]:
    found = zip(group.candidates.name, group.candidates.kind, strict=True)
    return [without_qualifier(name) if kind == NameKind.SHORT else name for name, kind in found]


def jaccard(group: CandidateSet) -> Truths:
    own = set(words(group.name))
    return [len(own & set(w)) / (len(own | set(w)) or 1) for w in map(words, names(group))]


def levenshtein(group: CandidateSet) -> Truths:
    return _spelling(group, Levenshtein.normalized_similarity)


def jaro_winkler(group: CandidateSet) -> Truths:
    return _spelling(group, JaroWinkler.normalized_similarity)


def vector(vectors: WordVectors, group: CandidateSet) -> Truths:
    """The cosine of their mean word vectors."""
    own = phrase_vector(vectors, group.name, group.document.lang)
    return [own @ phrase_vector(vectors, label, "en") for label in group.labels]


def phrase_vector(vectors: WordVectors, phrase: str, lang: str | None) -> np.ndarray:
    return unit(vectors(WORD.findall(phrase) or [phrase], lang).mean(0))


def translation(vectors: WordVectors, sets: Sequence[CandidateSet]) -> Iterator[Truths]:
    """How well their words pair off, by meaning or by spelling. It encodes only the mention."""
    known = vocabulary(sets[0].kg, vectors)
    return (_paired_off(group, known) for group in sets)


def _paired_off(group: CandidateSet, known: Vocabulary) -> Truths:
    written = WORD.findall(group.name)
    own = ["".join(words(word)) for word in written]
    cosines = known.cosines(written, group.document.lang)
    named = [words(name) for name in names(group)]
    theirs = list(dict.fromkeys(word for name in named for word in name))
    alike = process.cdist(own, theirs, scorer=Indel.normalized_similarity) ** 2
    listed = [column for column, word in enumerate(theirs) if word in known.rows]
    meant = cosines[:, [known.rows[theirs[column]] for column in listed]].clip(0) ** 3
    alike[:, listed] = np.maximum(alike[:, listed], meant)

    columns = {word: column for column, word in enumerate(theirs)}
    own_weights, weights = (np.array([*map(known.rarity, w)]) for w in (own, theirs))
    scores = np.zeros(len(named))
    for row, name in enumerate(named):
        if own and (at := [columns[word] for word in name]):
            pairs = alike[:, at]
            matched = pairs.max(1) @ own_weights + pairs.max(0) @ weights[at]
            scores[row] = matched / (own_weights.sum() + weights[at].sum())
    return scores


def _spelling(group: CandidateSet, similarity: Callable[[str, str], float]) -> Truths:
    own = "".join(words(group.name))
    return [similarity(own, "".join(words(name))) for name in names(group)]


def context(group: CandidateSet) -> Truths:
    """LNN-EL's: the mean partial ratio of the other mentions in the label and description."""
    others = [other.lower() for other in group.others]
    return [
        sum(fuzz.partial_ratio(other, f"{label} {about}".lower()) for other in others)
        / (100 * len(others) or 1)
        for label, about in zip(group.labels, group.descriptions, strict=True)
    ]


def word_context(vectors: WordVectors, group: CandidateSet) -> Truths:
    """Equation 1, divided by the number of other mentions so that it is a truth value."""
    lang, scores = group.document.lang, np.zeros(len(group.candidates))
    others = [vectors(own, lang) for own in map(WORD.findall, group.others) if own]
    for row, about in enumerate(map(WORD.findall, group.descriptions)):
        if others and about:
            described = vectors(about, "en")
            scores[row] = np.mean([word_partial_ratio(other, described) for other in others])
    return scores


def word_partial_ratio(mention: np.ndarray, description: np.ndarray) -> float:
    """The best cosine of a mention's words and a window of as many in the description."""
    windows = sliding_window_view(description, min(len(mention), len(description)), axis=0)
    return float((unit(windows.mean(-1)) @ unit(mention.mean(0))).max())


def type_named(vectors: WordVectors, group: CandidateSet) -> Truths:
    """How nearly a word of the text names a class of the candidate: "Fluss" names River."""
    types = [entity.types[:_TYPES] for entity in group.entities]
    if not any(types) or not (text := WORD.findall(group.text)):
        return np.zeros(len(types))
    own = vectors(text, group.document.lang)
    labels = readable_names(group.kg, (iri for iris in types for iri in iris), "en")
    fits = {iri: (own @ phrase_vector(vectors, name, "en")).max() for iri, name in labels.items()}
    return [max(map(fits.__getitem__, iris), default=0) for iris in types]


def connected(sets: Sequence[CandidateSet]) -> Iterator[Truths]:
    """Whether a triple joins the candidate to one that another mention names exactly."""
    own, others = [c.candidates.iri for c in sets], [c.other_entities for c in sets]
    groups = [{*iris, *rest} if rest else set() for iris, rest in zip(own, others, strict=True)]
    for iris, rest, triples in zip(own, others, sets[0].kg.connections(groups), strict=True):
        joined = {a for s, _, o in triples for a, b in ((s, o), (o, s)) if b in rest and a != b}
        yield [iri in joined for iri in iris]


Sides = Callable[[CandidateSet], tuple[str, Sequence[str]]]

COSINES: dict[str, Sides] = {  # in the paper's order
    "mention_name": lambda group: (group.name, group.labels),
    "text_name": lambda group: (group.text, group.labels),
    "mention_description": lambda group: (group.name, group.descriptions),
    "text_description": lambda group: (group.text, group.descriptions),
}


def cosine(embed: Pooled, sides: Sides, sets: Sequence[CandidateSet]) -> list[np.ndarray]:
    """A term of equation 2."""
    pairs = [(own, text) for own, texts in map(sides, sets) for text in texts]
    left, right = (embed(texts) for texts in zip(*pairs, strict=True))
    return by_set((left * right).sum(1), sets)


@dataclass
class Likelihood:
    """Equation 3 as a truth value: the text's likelihood per token, over the best candidate's."""

    model: str
    device: str

    def __call__(self, sets: Sequence[CandidateSet]) -> list[np.ndarray]:
        from kglink.encoders.seq2seq import Pair

        pairs = [
            Pair(description, group.document.readable, "en", group.document.lang)
            for group in sets
            for description in group.descriptions
        ]
        scores = remembered(identity(self.model), pairs, lambda new: self._scorer.score(new))
        means = by_set(scores[:, 0] / scores[:, 1], sets)
        return [np.exp(own - own.max()) for own in means]

    @cached_property
    def _scorer(self) -> "Seq2Seq":
        from kglink.encoders.seq2seq import Seq2Seq

        return Seq2Seq(self.model, self.device)
