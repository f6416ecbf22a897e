"""The parts of `default`, and of `fast`, which is its first pass with no encoder."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from kg_loaders.names import key
from kglink.arrays import group_sums, under
from kglink.batch import LIKELY, Batch
from kglink.candidates.dense import DenseSearch
from kglink.candidates.retrievers import NameSearch, Queries, Retriever, adjusted, completed, forms
from kglink.candidates.vocabulary import NoMeaning, TermSearch
from kglink.encoders.encoder import Encoder, Tuning
from kglink.encoders.loading import load_encoder, resolved
from kglink.encoders.static import StaticEmbeddings, Transliterations, is_latin
from kglink.features.names import Anchors
from kglink.mentions.spans import SpanDetector
from kglink.mentions.terms import TermDetector
from kglink.rankers.default.scoring import (
    FIRST,
    SECOND,
    TERMS,
    BiEncoder,
    ContextScorer,
    NameScorer,
    RuleScorer,
    TermScorer,
)
from kglink.rankers.folder import Saved
from kglink.rankers.logic.derivation import Derivation
from kglink.rankers.logic.rule import Rule
from kglink.rankers.parts import Preranker, Ranker

ENCODER = "encoder.safetensors"  # in the ranker's folder

_POSSIBLE, _PLAUSIBLE = 0.03, 0.06  # probabilities of a mention
_FEW = 3
_SURVIVORS = 12  # of a mention
_HOPELESS = 0.001  # a first-pass score that context does not make up for


def build(saved: Saved, device: str) -> Ranker:
    encoder, threshold = bi_encoder(saved, device), saved.settings["threshold"]
    spans, first = detector(saved, encoder), name_scorer(saved)
    scorer = term_scorer(saved, encoder)
    found = TermDetector(spans, scorer.embeddings), term_retrievers(scorer)
    for_terms = Ranker(*found, scorer, threshold, joint=False, reads_documents=False)
    ranker = Ranker(spans, retrievers(encoder), first, threshold, for_terms=for_terms)
    if not encoder:
        return ranker
    reranker = ContextScorer(encoder, rule_scorer(saved, "second", SECOND))
    return replace(ranker, preranker=preranker(first), reranker=reranker)


def bi_encoder(saved: Saved, device: str) -> BiEncoder | None:
    if not (name := saved.settings["encoder"]):
        return None
    file = saved.folder / ENCODER
    mentions, entities = (under(saved.weights, head, float) for head in ("mentions", "entities"))
    shared = _pretrained(
        name, saved.settings["layers"], file, file.stat().st_mtime_ns, resolved(device)
    )
    return BiEncoder(*shared, mentions, entities)


@lru_cache(4)
def _pretrained(
    name: str, depth: int, file: Path, _stamp: int, device: str
) -> tuple[Encoder, StaticEmbeddings, Transliterations, np.ndarray]:
    weights = load_file(file)
    encoder = load_encoder(name, device, Tuning.of(depth, under(weights, "layers")))
    static, sounds = (
        StaticEmbeddings(encoder, under(weights, "static")),
        Transliterations(under(weights, "sounds")),
    )
    return encoder, static, sounds, weights["languages"].astype(float)


def name_scorer(saved: Saved) -> NameScorer:
    anchors = Anchors(**under(saved.weights, "anchors"))
    return NameScorer(rule_scorer(saved, "first", FIRST), anchors, bool(saved.settings["encoder"]))


def term_scorer(saved: Saved, encoder: BiEncoder | None) -> TermScorer:
    embeddings = encoder.static if encoder else NoMeaning()
    return TermScorer(rule_scorer(saved, "terms", TERMS), embeddings)


def term_retrievers(scorer: TermScorer) -> list[Retriever]:
    return [NameSearch("exact", 10), TermSearch(scorer.embeddings)]


def detector(saved: Saved, encoder: BiEncoder | None) -> SpanDetector:
    weights = under(saved.weights, "spans", float)
    return (
        SpanDetector(weights, encoder.encoder, 0.001)
        if encoder
        else SpanDetector(weights, None, 0.004)
    )


def shipped_detector(name: str, device: str, floor: float) -> SpanDetector:
    """That of `default` or `fast`, for the rankers that have none of their own."""
    saved = Saved.read(name)
    return replace(detector(saved, bi_encoder(saved, device)), floor=floor)


def shipped_static(device: str) -> StaticEmbeddings:
    encoder = bi_encoder(Saved.read("default"), device)
    assert encoder
    return encoder.static


def retrievers(encoder: BiEncoder | None) -> list[Retriever]:
    """The likelier a mention, the more ways it is looked up."""
    exact = [
        NameSearch("exact", 40 if encoder else 5, lambda b: b.mentions.probability >= _POSSIBLE),
        NameSearch("exact", _FEW, lambda b: b.mentions.probability < _POSSIBLE),
        NameSearch("exact", _FEW, _possible if encoder else _unknown, _forms, False, "form"),
        # Spans that kglink proposes already overlap in every likely way. Given ones do not.
        NameSearch("exact", _FEW, lambda b: b.given, adjusted, False, "adjusted"),
    ]
    if not encoder:
        return [*exact]
    sounds = encoder.transliterations
    return [
        *exact,
        NameSearch(
            "fuzzy", 5, lambda b: _unknown(b) & np.array([len(key(t)) > 3 for t in b.texts], bool)
        ),
        NameSearch("words", 8, lambda b: _unknown(b) | (b.given & b.kg.indexed)),
        DenseSearch(
            encoder.static,
            lambda b: encoder.mentions(b).name,
            lambda b: b.mentions.probability >= _PLAUSIBLE,
        ),
        DenseSearch(
            sounds, lambda b: sounds.names(b.texts.tolist()), _romanisable, "sound", is_latin
        ),
        NameSearch("words", _FEW, lambda b: b.given, completed, False, "completed"),
    ]


def preranker(first: NameScorer) -> Preranker:
    return Preranker(first, _survivors)


def rule_scorer(saved: Saved, name: str, columns: Sequence[str]) -> RuleScorer:
    """It reads `columns` by their names, and gives no weight to those that it did not learn."""
    settings, weights = saved.settings[name], under(saved.weights, name, float)
    hidden = np.zeros((len(columns), weights["hidden"].shape[1]))
    hidden[[columns.index(column) for column in settings["columns"]]] = weights["hidden"]
    model = Derivation(Rule.from_json(settings["rule"]), *weights["calibration"].tolist())
    return RuleScorer(model, settings["predicates"], weights | {"hidden": hidden})


def _possible(batch: Batch) -> np.ndarray:
    return batch.mentions.probability >= _POSSIBLE


def _unknown(batch: Batch) -> np.ndarray:
    return (batch.mentions.probability >= LIKELY) & ~batch.is_named


def _romanisable(batch: Batch) -> np.ndarray:
    return _unknown(batch) & ~np.array([*map(is_latin, batch.texts)], bool)


def _forms(batch: Batch, rows: list[int]) -> Queries:
    """A known name is tried only without an ending; an unknown one in every form."""
    for row, name, known in zip(rows, batch.texts[rows], batch.is_named[rows], strict=True):
        yield from ((row, form) for form in forms(name) if not known or len(form) >= len(name) - 2)


def _survivors(batch: Batch) -> np.ndarray:
    """A likely mention keeps a few even if they are hopeless, so that users can see why."""
    own = batch.candidates
    hopeful = group_sums(own.score >= _HOPELESS, own.mention, len(batch.mentions))
    return hopeful.clip(_FEW * (batch.mentions.probability >= LIKELY), _SURVIVORS)
