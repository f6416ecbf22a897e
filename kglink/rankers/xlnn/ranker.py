"""The xLNN-EL ranker: a cheap rule sieves the candidates, and the full one scores the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from kg_loaders.errors import KglinkError
from kg_loaders.graph import KnowledgeGraph
from kglink.candidates.meanings import Meanings
from kglink.candidates.pivots import Pivots
from kglink.candidates.union import ByMeaning, NameSearch, Source, Union, other_forms
from kglink.document import Document
from kglink.encoders.encoder import best_device, load_encoder
from kglink.encoders.word_vectors import open_word_vectors
from kglink.explanation import Evidence
from kglink.features.contest import Contest
from kglink.rankers.default.ranker import shipped_finder
from kglink.rankers.folder import Saved, blaming
from kglink.rankers.logic.derivation import Derivation
from kglink.rankers.logic.rule import Rule
from kglink.rankers.parts import Ranker, Stage
from kglink.rankers.xlnn.catalogue import catalogue, chosen, measure
from kglink.rankers.xlnn.settings import Settings

_LEAST_LIKELY = 0.1


class Parts:
    """What the settings name: the stage that finds candidates, and the features."""

    def __init__(self, settings: Settings, device: str) -> None:
        self.settings, self.device = settings, device
        vectors = open_word_vectors(settings.word_vectors or settings.encoder, device)
        self.features = catalogue(settings, vectors, device)
        names = NameSearch("exact", 50), NameSearch("fuzzy", 20), NameSearch("words", 100)
        meanings = ByMeaning(Meanings(load_encoder(settings.encoder, device)))
        sources: list[Source] = [*names, other_forms, Pivots(vectors), meanings]
        if settings.decoder:
            from kglink.candidates.decoder import Decoder
            from kglink.encoders.seq2seq import Seq2Seq

            writer = Seq2Seq(settings.decoder, device)
            sources.append(Decoder(writer, settings.decoder_entities, settings.beams))
        self.find_candidates = Union(sources, settings.candidates)

    def contests(self, documents: Sequence[Document], kg: KnowledgeGraph) -> list[Contest]:
        return [
            Contest(document, mention, mention.options, kg, self.settings.description_words)
            for document in documents
            for mention in document.mentions
            if mention.options
        ]

    def measure(self, contests: Sequence[Contest], features: Sequence[str]) -> None:
        measure(contests, chosen(self.features, features))

    def survivors(self, contests: Sequence[Contest], sieve: Rule) -> list[Contest]:
        self.measure(contests, sieve.features)
        orders = (np.argsort(-sieve(contest.values), kind="stable") for contest in contests)
        count = self.settings.survivors
        return [c.keeping(order[:count]) for c, order in zip(contests, orders, strict=True)]

    def ranker(self, sieve: Rule, model: Derivation, threshold: float) -> Ranker:
        chosen(self.features, [*sieve.features, *model.rule.features])
        scorer = Scorer(self, sieve, model)
        return Ranker(LikelySpans(self.device), self.find_candidates, scorer, threshold)


@dataclass(frozen=True)
class LikelySpans:
    """The default ranker's spans, but for those that could never reach a threshold."""

    device: str

    def __call__(self, documents: Sequence[Document], kg: KnowledgeGraph) -> None:
        if documents:
            self._finder(documents, kg)
        for document in documents:
            document.mentions = [m for m in document.mentions if m.probability >= _LEAST_LIKELY]

    @cached_property
    def _finder(self) -> Stage:
        return shipped_finder(self.device)


@dataclass(frozen=True)
class Scorer:
    parts: Parts
    sieve: Rule
    model: Derivation

    def __call__(self, documents: Sequence[Document], kg: KnowledgeGraph) -> None:
        contests = self.parts.survivors(self.parts.contests(documents, kg), self.sieve)
        # One request to a remote graph, whose cache then answers each contest.
        kg.entities([option.match.iri for contest in contests for option in contest.options])
        features = self.model.rule.features
        self.parts.measure(contests, features)
        for contest in contests:
            mention = contest.mention
            truths = self.model.rule(contest.values)
            weights = self.model.weight(truths)
            mention.options = list(contest.options)
            for row, option in enumerate(mention.options):
                rivals = float(np.delete(weights, row).sum())
                derivation = replace(self.model, rivals=rivals, mention=mention.probability)
                values = {name: float(contest.values[name][row]) for name in features}
                option.score = float(derivation.calibrate(truths[row]))
                option.evidence = Evidence(values, rule=derivation)


def learnt_rule(ranker: str | Path = "xlnn") -> Rule:
    """The rule of a shipped or trained ranker, to print, edit or compare."""
    saved = Saved.read(ranker)
    if saved.kind != "xlnn":
        raise KglinkError(f"{ranker} is of the kind {saved.kind!r}. Name an xlnn ranker.")
    with blaming(saved.folder):
        return Rule.from_json(saved.settings["rule"])


def build(saved: Saved, device: str) -> Ranker:
    learnt = saved.settings
    sieve, rule = (Rule.from_json(learnt[name]) for name in ("sieve", "rule"))
    model = Derivation(rule, float(learnt["slope"]), float(learnt["intercept"]))
    settings = Settings(**learnt["parts"]).within(saved.folder)
    parts = Parts(settings, best_device() if device == "auto" else device)
    return parts.ranker(sieve, model, float(learnt["threshold"]))
