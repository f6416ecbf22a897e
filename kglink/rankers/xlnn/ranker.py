"""The xLNN-EL ranker: a cheap rule sieves the candidates, and the full one scores the rest."""

from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path

from kg_loaders.errors import KglinkError
from kglink.batch import Batch, Candidates, Mentions, Scores
from kglink.candidates.dense import DenseSearch
from kglink.candidates.pivots import Pivots
from kglink.candidates.retrievers import NameSearch, Retriever, everything, in_other_forms
from kglink.encoders.loading import resolved
from kglink.encoders.word_vectors import open_word_vectors
from kglink.explanation import Evidence
from kglink.rankers.default.ranker import shipped_detector, shipped_static
from kglink.rankers.folder import Saved, blaming
from kglink.rankers.logic.derivation import Derivation
from kglink.rankers.logic.rule import Rule
from kglink.rankers.parts import Detector, Preranker, Ranker
from kglink.rankers.xlnn.catalogue import Settings, catalogue, chosen, measure
from kglink.rankers.xlnn.features import CandidateSet

_LEAST_LIKELY = 0.1  # a less likely span could never reach a threshold


class Parts:
    """What the settings name: the retrievers, and the features."""

    def __init__(self, settings: Settings, device: str) -> None:
        self.settings, self.device = settings, device
        vectors = open_word_vectors(settings.word_vectors or settings.encoder, device)
        self.features = catalogue(settings, vectors, device)
        self.retrievers: list[Retriever] = [
            NameSearch("exact", 50),
            NameSearch("fuzzy", 20, remote=False),
            NameSearch("words", 100, remote=False),
            NameSearch("exact", 3, queries=in_other_forms, remote=False, name="form"),
            Pivots(vectors),
            lambda batch: self._by_meaning(batch),
        ]
        if settings.decoder:
            from kglink.candidates.decoder import Decoder
            from kglink.encoders.seq2seq import Seq2Seq

            writer = Seq2Seq(settings.decoder, device)
            self.retrievers.append(Decoder(writer, settings.decoder_entities, settings.beams))

    def sets(self, batch: Batch) -> list[CandidateSet]:
        return CandidateSet.each(batch, self.settings.description_words)

    def measure(self, sets: Sequence[CandidateSet], features: Sequence[str]) -> list[CandidateSet]:
        return measure(sets, chosen(self.features, features))

    def preranker(self, sieve: Rule) -> Preranker:
        """Its logits are the rule's truths: only their order counts."""
        return Preranker(
            partial(self._scores, Derivation(sieve, 1, 0)), lambda _: self.settings.survivors
        )

    def ranker(self, sieve: Rule, model: Derivation, threshold: float) -> Ranker:
        chosen(self.features, [*sieve.features, *model.rule.features])

        def rerank(batch: Batch) -> Scores:
            batch.kg.entities(batch.candidates.iri.tolist())  # one request to a remote graph
            return self._scores(model, batch)

        parts = self._detect, self.retrievers, rerank, threshold, self.preranker(sieve)
        return Ranker(*parts, most_candidates=self.settings.candidates, joint=False)

    def _scores(self, model: Derivation, batch: Batch) -> Scores:
        names = model.rule.features
        measured = [group.candidates for group in self.measure(self.sets(batch), names)]
        features = Candidates.concat(measured).features

        def explain(row: int, ranking: Sequence[int]) -> Evidence:
            return Evidence({name: float(features[name][row]) for name in names}, rule=model)

        return Scores(model.logit(model.rule(features)), explain, features)

    def _detect(self, batch: Batch) -> Mentions:
        found = self._detector(batch)
        return found[found.probability >= _LEAST_LIKELY]

    @cached_property
    def _detector(self) -> Detector:
        return shipped_detector("default", self.device, _LEAST_LIKELY)

    @cached_property
    def _by_meaning(self) -> Retriever:
        static = shipped_static(self.device)
        return DenseSearch(static, lambda batch: static.names(batch.texts.tolist()), everything)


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
    parts = Parts(settings, resolved(device))
    return parts.ranker(sieve, model, float(learnt["threshold"]))
