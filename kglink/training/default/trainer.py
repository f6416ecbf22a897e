"""Trains `default` and `fast`: the encoder if there is none to start from, then spans and rules."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import NamedTuple, cast
from zlib import crc32

import numpy as np
from safetensors.numpy import load_file

from kg_loaders.errors import KglinkError
from kg_loaders.graph import KnowledgeGraph
from kg_loaders.names import LANGUAGES
from kg_loaders.store import Store
from kglink.arrays import Weights, under
from kglink.batch import Batch
from kglink.cache import save_arrays
from kglink.candidates.vocabulary import is_vocabulary
from kglink.document import Document
from kglink.encoders.encoder import DEFAULT_ENCODER, Encoder, Encoding, Tuning
from kglink.encoders.loading import load_encoder
from kglink.evaluation.evaluate import evaluate
from kglink.evaluation.gold import Example
from kglink.evaluation.metrics import end_to_end
from kglink.extras import needs_extra
from kglink.features.names import Anchors
from kglink.pipeline import detect, prerank, retrieve
from kglink.rankers.default import ranker
from kglink.rankers.default.scoring import FIRST, SECOND, TERMS, BiEncoder, RuleScorer
from kglink.rankers.folder import Saved
from kglink.training.default.samples import Kind, Sample, from_gold
from kglink.training.default.synthetic import Corpus, misnamed, shortened, varied
from kglink.training.default.views import Degraded
from kglink.training.job import Job, Step
from kglink.training.loop import Arrays, chunks
from kglink.windows import CORE, MARGIN

with needs_extra("train"):
    from kglink.training.default import rules
    from kglink.training.default.encoder import (
        informative,
        placed,
        pretrain,
        read_entities,
        train_heads,
    )
    from kglink.training.default.spans import train_spans, untrained_spans
    from kglink.training.default.static import train_transliterations
    from kglink.training.default.terms import train_terms

THRESHOLD = 0.4  # for calibrated scores, the best F1 lies at about half of itself
_THRESHOLDS = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7)
_ENOUGH_DEV = 100  # complete texts to choose a threshold by
_HELD_OUT = 400  # texts that are invented to judge by, if there is no gold
_FOLDS = 3
_WINDOW = CORE + 2 * MARGIN
_PARAGRAPHS = 6500  # of the held-out prose, for the rules
_GIVEN = {False: 0.2, True: 0.6}  # the share of texts whose mentions are given, if they are prose
_RULE_EPOCHS = 4  # times those of the spans
_TEXTS_A_RUN = 32
_HEADS = ("spans.", "mentions.", "entities.")
_COLUMNS = {"first": FIRST, "second": SECOND, "terms": TERMS}


@dataclass(frozen=True)
class Options:
    encoder: str = DEFAULT_ENCODER  # "" for none, as in `fast`
    start: str = "default"  # a ranker to go on from, if it has the same encoder; "" for none
    invented: int = 4000  # texts to make from the graph
    epochs: int = 2
    rate: float = 0.2  # of the learning rates that suit training from scratch
    layers: int = 4  # of the encoder, if it is trained
    prose: int = 14_000_000  # characters of linked text that it then reads
    bfloat16: bool = False  # for its layers: twice as fast, on a processor that has the type

    def __post_init__(self) -> None:
        if min(self.epochs, self.layers) < 1 or self.invented < 10:
            raise KglinkError("epochs and layers must be at least 1, and invented at least 10.")


PRESETS = {
    "default": Options(),
    "fast": Options(encoder="", start="fast"),
    "scratch": Options(start="", invented=25_000, epochs=2, rate=1.0),
    "fast-scratch": Options(encoder="", start="", invented=25_000, epochs=3, rate=1.0),
}


def train(job: Job[Options]) -> Saved:
    """If it goes on from a ranker and does no better on held-out texts, it gives that one back."""
    if not isinstance(job.kg, Store):
        raise KglinkError("Training reads the whole graph. Make it local with `kglink pull`.")
    samples = from_gold(job.train, job.kg)
    short, long = ([s for s in samples if (len(s.text) > _WINDOW) == own] for own in (False, True))
    corpus, start = Corpus([job.kg], short, long), _start(job)
    saved = _with_best_threshold(train_ranker(job, corpus), job)
    held_out = job.dev or [
        s.example() for s in corpus.invented(job, _HELD_OUT, Random(-1 - job.seed))
    ]
    measure, after = _figure(saved, held_out, job)
    before = _figure(start, held_out, job)[1] if start else None
    is_worse = before is not None and after < before
    figures = {"measure": measure, "invented": not job.dev, "before": before, "after": after}
    return replace(start if start and is_worse else saved, training={"held_out": figures})


def _figure(saved: Saved, examples: Sequence[Example], job: Job[Options]) -> tuple[str, float]:
    figures = evaluate(
        examples, job.kg, saved.build(job.device), progress=job.show_progress
    ).figures
    measure = next(name for name in ("f1", "f1_spans", "recall") if name in figures)
    return measure, round(figures[measure], 4)


def _start(job: Job[Options]) -> Saved | None:
    """The ranker to go on from, with its encoder in the job's folder."""
    start = Saved.read(job.options.start) if job.options.start else None
    if start and start.kind != "default":
        raise KglinkError(f"start is a {start.kind} ranker. Name a default or a fast one.")
    if not start or start.settings["encoder"] != (job.options.encoder or None):
        return None
    start.check_current()
    if job.options.encoder and not (job.folder / ranker.ENCODER).exists():
        save_arrays(load_file(start.folder / ranker.ENCODER), job.folder / ranker.ENCODER)
    return Saved("default", start.settings, start.weights, folder=job.folder)


def train_ranker(job: Job[Options], corpus: Corpus) -> Saved:
    """It leaves the encoder, if there is one, in the job's folder."""
    options, rng, invented = job.options, Random(job.seed), job.options.invented
    if saved := _start(job):
        if is_vocabulary(job.kg):
            return _with_terms(job, saved, corpus, [*corpus.questions, *corpus.prose])
    else:
        seen, corpus = corpus.split()
        job, invented = replace(job, options=replace(options, rate=1.0)), options.invented // 4 + 10
        saved = _with_terms(job, replace(_pretrained(job, seen), folder=job.folder), seen, ())
    encoder = ranker.bi_encoder(saved, job.device)
    questions = [placed(s, encoder.static) if encoder else s for s in corpus.questions]
    short = corpus.invented(job, invented, rng)
    short += [s if s.complete else varied(s, rng, 0.15) for s in questions]
    paragraphs = sorted(rng.sample(corpus.prose, len(corpus.prose)), key=lambda s: not s.complete)
    parts = (part for s in paragraphs[:_PARAGRAPHS] for part in s.sentences(CORE // 3, _WINDOW))
    prose = [varied(part, rng, lower=0.15, familiar=0.5) for part in parts if part.links]
    samples = [(s, False) for s in short] + [(s, True) for s in prose]
    more = [new for sample in short for new in shortened(sample, rng)]
    fragments = [part for sample in prose for part in sample.fragments(rng)]
    more += [
        s.recased(rng, 0.2) for s in rng.sample(fragments, min(len(fragments), len(short) // 3))
    ]
    samples += [(sample, False) for sample in more]
    samples += [(misnamed(s, rng), own) for s, own in rng.sample(samples, len(samples) // 30)]
    return _Heads(job, saved, samples).train()


def _with_terms(job: Job[Options], saved: Saved, corpus: Corpus, gold: Sequence[Sample]) -> Saved:
    def learn() -> Step:
        start = ranker.term_scorer(saved, ranker.bi_encoder(saved, job.device))
        own = _with_scorer(Saved("default", {}), "terms", train_terms(job, corpus, start, gold))
        return Step(own.weights, own.settings)

    weights, settings = job.checkpoint.once("terms", learn)
    return replace(
        saved, settings={**saved.settings, **settings}, weights={**saved.weights, **weights}
    )


def _pretrained(job: Job[Options], corpus: Corpus) -> Saved:
    """The encoder and the first heads, with rules that have learnt nothing yet."""
    options, rng = job.options, Random(job.seed)
    real = [*corpus.prose, *corpus.questions]
    anchors = Anchors.of(
        s.text[k.start : k.end] for s in real for k in s.labels if k.kind == Kind.NAME
    )
    settings = {"encoder": options.encoder or None, "threshold": THRESHOLD}
    saved = Saved("default", settings, _named("anchors", vars(anchors)))
    saved = _with_scorer(saved, "terms", rules.untrained_scorer(rules.TERMS_RULE, TERMS, job.seed))

    def spans() -> Step:
        samples = informative(job, corpus.prose, options.prose)
        samples += corpus.invented(job, options.invented, rng)
        samples += [varied(sample, rng, lower=0.3) for sample in corpus.questions]
        start = untrained_spans(0, job.seed)
        return Step(train_spans(job, "first spans", start, samples, options.epochs, 1e-2))

    def layers() -> Step:
        return Step(
            pretrain(job, options.encoder, options.layers, corpus, options.prose, options.invented)
        )

    def sounds() -> Step:
        return Step(train_transliterations(job, corpus.graphs, corpus.prose))

    weights = job.checkpoint.once("pretrained", layers if options.encoder else spans).arrays
    if not options.encoder:
        first = rules.untrained_scorer(rules.NAMES_RULE, FIRST, job.seed)
        return _with_scorer(_with(saved, _named("spans", weights)), "first", first)
    tuned = load_encoder(
        options.encoder, job.device, Tuning.of(options.layers, under(weights, "layers"))
    )
    texts = rng.sample(real, min(len(real), 3000))
    texts += corpus.invented(job, min(options.invented, 2000), rng)
    more = _named("sounds", job.checkpoint.once("sounds", sounds).arrays)
    more["languages"] = _language_head(tuned, texts)
    save_arrays({**weights, **more}, job.folder / ranker.ENCODER)
    saved = replace(saved, settings={**saved.settings} | {"layers": options.layers})
    saved = _with(
        saved, {name: array for name, array in weights.items() if name.startswith(_HEADS)}
    )
    for name, rule in ("first", rules.FIRST_RULE), ("second", rules.SECOND_RULE):
        saved = _with_scorer(saved, name, rules.untrained_scorer(rule, _COLUMNS[name], job.seed))
    return saved


def _language_head(encoder: Encoder, samples: Sequence[Sample]) -> np.ndarray:
    """A ridge regression from a text's mean state to its language."""
    known = [sample for sample in samples if sample.lang in LANGUAGES]
    runs = chunks([sample.document().readable[:150] for sample in known], 256)
    x = np.array([e.states.mean(0) for run in runs for e in encoder.encode(run)], float)
    y = np.array([sample.lang for sample in known])[:, None] == np.array(LANGUAGES)
    return np.linalg.solve(x.T @ x + np.eye(x.shape[1]), x.T @ y).astype(np.float32)


class _Run(NamedTuple):
    samples: list[Sample]
    batch: Batch  # with their candidates
    encoder: BiEncoder | None  # whose heads have not seen them


class _Heads:
    """The rules learn from the outputs of heads that have not seen their texts."""

    def __init__(self, job: Job[Options], saved: Saved, samples: list[tuple[Sample, bool]]) -> None:
        """Each sample comes with whether it is prose."""
        self._job, self._saved, self._rng = job, saved, Random(job.seed)
        self._folds: list[list[tuple[Sample, bool]]] = [[] for _ in range(_FOLDS)]
        for sample, is_prose in samples:
            if sample.document().words:
                self._folds[crc32((sample.group or sample.text).encode()) % _FOLDS].append(
                    (sample, is_prose)
                )
        self._encoder = ranker.bi_encoder(saved, job.device)
        self._states = _Remembering(self._encoder.encoder) if self._encoder else None

    def train(self) -> Saved:
        heads = self._cross_fitted()
        runs = [run for own in zip(self._folds, heads, strict=True) for run in self._runs(*own)]
        saved = _with(
            self._saved, {name: np.mean([own[name] for own in heads], 0) for name in heads[0]}
        )
        features = ranker.name_scorer(saved).features
        steps = self._job.progress(runs, "Comparing names")
        saved = self._ruled(
            saved, "first", [rules.Table.of(s, b, features(b)) for s, b, _ in steps]
        )
        if not self._encoder:
            return saved
        preranker, tables = ranker.preranker(ranker.name_scorer(saved)), []
        for samples, batch, encoder in self._job.progress(runs, "Weighing contexts"):
            if encoder and len((batch := prerank(batch.bare(), preranker)).candidates):
                tables.append(rules.Table.of(samples, batch, encoder.features(batch).rows))
        return self._ruled(saved, "second", tables)

    def _cross_fitted(self) -> list[Arrays]:
        """For each fold, the heads that have gone on to learn the others."""
        job, options = self._job, self._job.options
        # Complete texts are few, so they count twice. Prose is much like what was learnt before.
        folds = [
            [
                s
                for s, prose in fold
                for _ in range(2 if s.complete else not prose or self._rng.random() < 0.4)
            ]
            for fold in self._folds
        ]
        others = [[s for fold in folds if fold is not own for s in fold] for own in folds]
        if not (self._encoder and self._states):
            start, rate = under(self._saved.weights, "spans"), 3e-3 * options.rate
            spans = (
                train_spans(job, f"spans {i}", start, own, options.epochs, rate)
                for i, own in enumerate(others)
            )
            return [_named("spans", own) for own in spans]
        every = [sample for fold in folds for sample in fold]
        for run in job.progress(chunks(every, 256), "Reading the texts"):
            self._states.encode([sample.document().readable for sample in run])
        entities = read_entities(job, every, self._encoder.static)
        start = {
            name: array for name, array in self._saved.weights.items() if name.startswith(_HEADS)
        }
        return [
            train_heads(
                job, f"heads {i}", start, self._states, entities, own, options.epochs, options.rate
            )
            for i, own in enumerate(others)
        ]

    def _runs(self, fold: list[tuple[Sample, bool]], heads: Arrays) -> Iterator[_Run]:
        """Each sample is linked to a view of its graph, and a complete one also to the whole."""
        saved, rng, views = _with(self._saved, heads), self._rng, []
        encoder = ranker.bi_encoder(saved, self._job.device)
        encoder = encoder and replace(encoder, encoder=cast(Encoder, self._states))
        detector, retrievers = ranker.detector(saved, encoder), ranker.retrievers(encoder)
        for kg in dict.fromkeys(sample.kg for sample, _ in fold):
            own = [pair for pair in rng.sample(fold, len(fold)) if pair[0].kg is kg]
            for run in chunks(own, _TEXTS_A_RUN):
                gold = {label.iri for sample, _ in run for label in sample.labels if label.iri}
                terms = {str(k.iri) for s, _ in run for k in s.links if k.kind == Kind.TERM}
                views.append((run, cast(KnowledgeGraph, Degraded(kg, gold, terms, rng))))
            views += [(run, kg) for run in chunks([p for p in own if p[0].complete], _TEXTS_A_RUN)]
        for run, view in self._job.progress(views, "Finding candidates"):
            documents = [
                Document.marked(s.text, sorted({k[:2] for k in s.links}), context=s.context)
                if s.links and rng.random() < _GIVEN[is_prose]
                else s.document()
                for s, is_prose in run
            ]
            batch = retrieve(detect(Batch.of(documents, view), detector), retrievers)
            if len(batch.candidates):
                yield _Run([sample for sample, _ in run], batch.bare(), encoder)

    def _ruled(self, saved: Saved, name: str, tables: list[rules.Table]) -> Saved:
        options, columns = self._job.options, _COLUMNS[name]
        start, schedule = (
            ranker.rule_scorer(saved, name, columns),
            (_RULE_EPOCHS * options.epochs, options.rate),
        )
        scorer = rules.train_scorer(self._job, f"{name} rule", start, columns, tables, *schedule)
        return _with_scorer(saved, name, scorer)


class _Remembering:
    """An encoder that keeps the last layer's states of each text, in half precision."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder, self._known = encoder, dict[str, Encoding]()

    def encode(self, texts: Sequence[str]) -> list[Encoding]:
        new = [text for text in dict.fromkeys(texts) if text not in self._known]
        for text, encoding in zip(new, self._encoder.encode(new), strict=True):
            self._known[text] = replace(encoding, layers=encoding.layers[:, -1:].astype(np.float16))
        return [self._known[text] for text in texts]


def _named(part: str, weights: Weights) -> Arrays:
    return {f"{part}.{name}": array for name, array in weights.items()}


def _with(saved: Saved, weights: Weights, dtype: type = np.float16) -> Saved:
    own = {name: array.astype(dtype) for name, array in weights.items()}
    return replace(saved, weights={**saved.weights, **own})


def _with_scorer(saved: Saved, name: str, scorer: RuleScorer) -> Saved:
    own = {
        "rule": scorer.model.rule.to_json(),
        "predicates": scorer.names,
        "columns": _COLUMNS[name],
    }
    weights = _named(name, {**scorer.weights, "calibration": np.array(scorer.model[1:3])})
    return replace(_with(saved, weights, np.float32), settings={**saved.settings, name: own})


def _with_best_threshold(saved: Saved, job: Job[Options]) -> Saved:
    dev = [example for example in job.dev if example.complete]
    if len(dev) < _ENOUGH_DEV:
        return saved
    built, least = saved.build(job.device), _THRESHOLDS[0]
    results = evaluate(dev, job.kg, built, threshold=least, progress=job.show_progress).results

    def f1(threshold: float) -> float:
        kept = ([link for link in result if link.score >= threshold] for result in results)
        return float(end_to_end(list(zip(dev, kept, strict=True)))["f1"])

    best = max(_THRESHOLDS, key=f1)
    settings = {**saved.settings, "threshold": best}
    return replace(saved, settings=settings)
