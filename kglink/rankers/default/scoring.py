"""Small networks turn features into predicates, and a rule joins those into a logit."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import log
from typing import Any, NamedTuple

import numpy as np

from kg_loaders.graph import KnowledgeGraph
from kg_loaders.names import ANY_LANGUAGE, LANGUAGES, without_qualifier
from kglink.arrays import Weights, group_leads, numbered
from kglink.batch import LIKELY, Batch, Scores, runner_up
from kglink.cache import MemoryCache
from kglink.candidates.dense import NameEmbeddings
from kglink.candidates.vocabulary import MOST_ENTITIES, Vocabulary, fits
from kglink.encoders.encoder import Encoder, Tokens
from kglink.encoders.static import StaticEmbeddings, Transliterations, is_latin
from kglink.explanation import Evidence
from kglink.features import coherence, context, names, terms
from kglink.features.context import Matching, Sampled, TextWords
from kglink.features.profiles import Fact, Profile, profiles, summaries
from kglink.rankers.default.networks import (
    MentionVectors,
    entity_vectors,
    mention_vectors,
    predicates,
)
from kglink.rankers.logic.derivation import Derivation

FIRST = (*names.COLUMNS, *coherence.JOINED)
MEANING = (
    *("label_likeness", "label_lead", "name_likeness", "spelt_likeness"),
    *("sound_likeness", "sound_lead", "english_text", "in_text_language"),
)
FIT = ("has_profile", "fit", "fit_lead")
SECOND = (
    *(*FIRST, *MEANING, "expected_fame", "fame_surprise", *FIT),
    *(*context.DESCRIPTION, *context.TRIPLES, *coherence.COMPANY),
)
TERMS = terms.COLUMNS
READS = {
    "mention": names.SPAN,
    "name": (
        *("words", "characters", "cased_text", "known"),
        *(*names.ROUTE, *names.SPELLING, *names.LIKENESS, *MEANING, *terms.TERM),
    ),
    "prominence": (*names.PRIOR, "expected_fame", "fame_surprise"),
    "context": (*FIT, *context.DESCRIPTION),
    "relations": context.TRIPLES,
    "coherence": (*coherence.JOINED, *coherence.COMPANY),
}
"""The features that each predicate's network may read."""

_SMALLNESS = 0.07  # logits for each e-fold by which a graph is smaller; set by judgement
_TELLING = 0.3  # the likeness at which a triple is worth naming as a reason
_VERB = re.compile(
    r"(?i)^(is|has|located|contains)\b|(\b(of|in|by|at|to|on|with|for|from)|[^s]s|ed)$"
)


@dataclass(frozen=True)
class RuleScorer:
    model: Derivation
    names: Sequence[str]  # of the predicates
    weights: Weights

    def __call__(self, features: np.ndarray) -> Scores:
        truths = predicates(self.weights, self.names, features)
        table = np.stack([*truths.values()], 1)

        def explain(row: int, ranking: Sequence[int]) -> Evidence:
            return Evidence(
                dict(zip(self.names, table[row].tolist(), strict=True)), rule=self.model
            )

        return Scores(self.model.logit(self.model.rule(truths)), explain, {"first": features})


@dataclass(frozen=True)
class NameScorer:
    """The first pass: spans, names and priors, and if it is to `connect`, joining triples."""

    rule: RuleScorer
    anchors: names.Anchors
    connect: bool

    def __call__(self, batch: Batch) -> Scores:
        return self.rule(self.features(batch))

    def features(self, batch: Batch) -> np.ndarray:
        """A row of FIRST for each candidate."""
        joined = np.zeros((len(batch.candidates), len(coherence.JOINED)))
        if self.connect and batch.kg.indexed:
            likely = batch.mentions.probability[batch.candidates.mention] >= LIKELY
            joined = coherence.joined_features(batch, coherence.edges(batch, likely))
        return np.hstack([names.name_features(batch, self.anchors), joined])


@dataclass(frozen=True)
class TermScorer:
    """The one pass for a vocabulary: the mention beside all the names of each candidate."""

    rule: RuleScorer
    embeddings: NameEmbeddings

    def __call__(self, batch: Batch) -> Scores:
        scores = self.rule(self.features(batch))
        return scores._replace(logits=scores.logits.round(6))  # a batch changes the last digits

    def features(self, batch: Batch) -> np.ndarray:
        return terms.term_features(batch, Vocabulary.open(batch.kg, self.embeddings))


class _Entity(NamedTuple):
    profile: Profile
    neighbours: frozenset[str]
    vectors: np.ndarray  # (5, width): its label's, its own, and the summaries of its profile


class Features(NamedTuple):
    """The second pass's, with the work behind them, which explanations draw on."""

    rows: np.ndarray  # of SECOND
    matching: Matching
    sampled: Sampled
    joining: coherence.Edges


@dataclass(frozen=True, eq=False)
class BiEncoder:
    """Mentions as the tuned encoder reads them, and entities with no pass through it."""

    encoder: Encoder
    static: StaticEmbeddings
    transliterations: Transliterations
    language_head: np.ndarray
    mention_head: Weights  # float64, so that rounding hides what a batch changes
    entity_head: Weights
    _entities: MemoryCache[tuple[str, str], _Entity] = field(
        default_factory=lambda: MemoryCache(15_000)
    )

    def mentions(self, batch: Batch) -> MentionVectors:
        return batch.once((self, batch.mentions), lambda: self._mentions(batch))

    def features(self, batch: Batch) -> Features:
        own, version = batch.candidates, batch.kg.version
        entities = self._entities.get(
            [(version, iri) for iri in own.iri],
            lambda new: self._describe(batch.kg, [iri for _, iri in new]),
        )
        vectors = np.array([entity.vectors for entity in entities])
        label, entity, said = vectors[:, 0], vectors[:, 1], vectors[:, 2:]
        _, fitting, expected = (column[own.mention] for column in self.mentions(batch))
        fit, described = 4 * (fitting * entity).sum(1), entity.any(1)
        lead = group_leads(fit, own.mention, len(batch.mentions), 0) * described
        joining = coherence.edges(batch, np.ones(len(own), bool))
        words = TextWords(batch, self.static)
        matching = Matching(batch, words, [e.profile for e in entities], said)
        sampled = matching.sample(joining, self.static)
        first = own.features["first"][:, : len(names.COLUMNS)]
        ranked = first[:, names.COLUMNS.index("ranked")]
        columns = (
            first,
            coherence.joined_features(batch, joining),
            self._meaning(batch, label),
            *(2 * expected * ranked, 4 * (names.fames(batch) - expected) * ranked),
            *(described, fit, lead),
            matching.description_features(),
            matching.triple_features(sampled),
            coherence.company_features(batch, joining, [e.neighbours for e in entities], entity),
        )
        return Features(np.column_stack(columns), matching, sampled, joining)

    def _mentions(self, batch: Batch) -> MentionVectors:
        encodings, own = batch.encodings(self.encoder), batch.mentions
        tokens = Tokens([document.text for document in batch.documents], encodings)
        states = np.concatenate([encoding.states for encoding in encodings], dtype=float)
        spelt = self.static.names(batch.texts.tolist())
        spans = own.document, own.start, own.end
        return mention_vectors(self.mention_head, tokens, states, spans, spelt)

    def _meaning(self, batch: Batch, labels: np.ndarray) -> np.ndarray:
        """A row of MEANING for each candidate."""
        own = batch.candidates
        numbers, distinct = numbered([*map(without_qualifier, own.name), *batch.texts[own.mention]])
        name, spelt = self.static.names(distinct)[numbers].reshape(2, len(own), -1)
        meant = self.mentions(batch).name[own.mention]
        label = 4 * (meant * labels).sum(1) - 2.4
        lead = group_leads(label, own.mention, len(batch.mentions), 0)
        latin, sound = (
            np.array([*map(is_latin, distinct)])[numbers].reshape(2, -1),
            np.zeros(len(own)),
        )
        if len(rows := np.flatnonzero(latin[0] & ~latin[1])):
            pairs = [distinct[i] for i in numbers.reshape(2, -1)[:, rows].ravel()]
            sound[rows] = (
                4 * self.transliterations.names(pairs).reshape(2, len(rows), -1).prod(0).sum(1) - 2
            )
        sound_lead = group_leads(sound, own.mention, len(batch.mentions), 0) * (sound != 0)
        language = self._languages(batch)[batch.mentions.document[own.mention]]
        spoken = own.languages[:, None] & (1 << np.arange(len(LANGUAGES)) | ANY_LANGUAGE) > 0
        alike = (4 * (vectors * name).sum(1) - 2.4 for vectors in (meant, spelt))
        return np.column_stack(
            [label, lead, *alike, sound, sound_lead, language[:, 0], (language * spoken).sum(1)]
        )

    def _languages(self, batch: Batch) -> np.ndarray:
        """For each document, the probability of each of LANGUAGES."""
        means = np.array([e.states.mean(0) for e in batch.encodings(self.encoder)], float)
        shares = (means @ self.language_head).clip(1e-3, 1) ** 2
        return shares / shares.sum(1, keepdims=True)

    def _describe(self, kg: KnowledgeGraph, iris: list[str]) -> list[_Entity]:
        found = profiles(kg, iris)
        said, labels = summaries(found, self.static), self.static.names([p.name for p in found])
        own = entity_vectors(self.entity_head, said.astype(float)).astype(np.float32)
        vectors = np.concatenate([labels[:, None], own[:, None], said], 1)
        return [
            _Entity(profile, frozenset(_far_end(iri, fact) for fact in profile.facts), rows.copy())
            for iri, profile, rows in zip(iris, found, vectors, strict=True)
        ]


@dataclass(frozen=True)
class ContextScorer:
    """The second pass: how the survivors fit their texts and one another."""

    encoder: BiEncoder
    rule: RuleScorer

    def __call__(self, batch: Batch) -> Scores:
        features = self.encoder.features(batch)
        scores, sampled = self._for(batch.kg)(features.rows), features.sampled

        def explain(row: int, ranking: Sequence[int]) -> Evidence:
            own = range(*sampled.row.searchsorted([row, row + 1]).tolist())
            sample = sorted(own, key=sampled.rank.__getitem__)[: context.SAMPLE]
            name, iri = features.matching.profiles[row].name, batch.candidates.iri[row]
            triples = tuple(_verbalised(iri, name, sampled.facts[i]) for i in sample)
            rival = runner_up(row, ranking)
            reasons = {} if rival is None else _reasons(features, row, rival, sample)
            evidence = scores.explain(row, ranking)
            return Evidence(evidence.features, triples, evidence.rule, reasons=reasons)

        return Scores(scores.logits, explain, triples=features.joining.triples)

    def _for(self, kg: Any) -> RuleScorer:
        """The rule learnt on large graphs. In a small one, fewer names fit a text by chance."""
        lift = _SMALLNESS * log(MOST_ENTITIES / max(kg.snapshot().size, 1)) if fits(kg) else 0
        model = self.rule.model
        return replace(self.rule, model=model._replace(intercept=model.intercept + lift))


def _reasons(features: Features, row: int, rival: int, sample: list[int]) -> Mapping[str, str]:
    """What is particular to say for each predicate, should it be the one that decides."""
    _, matching, sampled, joining = features
    iri, reasons = matching.batch.candidates.iri[row], {}
    if word := matching.telling_word(row, rival):
        reasons["context"] = f"what the graph says of it fits “{word}” in the text"
    joined = {joining.triple[i] for i in np.flatnonzero(joining.row == row).tolist()}
    for i in reversed(sample):
        stated = _stated(iri, fact := sampled.facts[i])
        if fact.triple in joined or sampled.named[i]:
            reasons["relations"] = f"{stated}, which the text also names"
        if fact.triple in joined:
            reasons["coherence"] = reasons["relations"]
    if "relations" not in reasons and sample and sampled.fit[sample[0]] > _TELLING:
        word = matching.words.text[sampled.word[sample[0]]]
        reasons["relations"] = f"{_stated(iri, sampled.facts[sample[0]])}, which fits “{word}”"
    return reasons


def _far_end(iri: str, fact: Fact) -> str:
    return fact.triple.object if fact.triple.subject == iri else fact.triple.subject


def _verbalised(iri: str, name: str, fact: Fact) -> str:
    parts = name, fact.predicate, fact.neighbour
    return " ".join(parts if fact.triple.subject == iri else parts[::-1])


def _stated(iri: str, fact: Fact) -> str:
    if _VERB.search(fact.predicate):
        return f"the graph has “{fact.predicate}” between it and {fact.neighbour}"
    if fact.triple.subject == iri:
        return f"its {fact.predicate} is {fact.neighbour}"
    return f"it is the {fact.predicate} of {fact.neighbour}"
