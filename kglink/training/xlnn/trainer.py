"""Trains an xLNN-EL ranker: its models, the sieve, the rule, and last the calibration."""

from dataclasses import asdict, replace
from pathlib import Path
from random import Random

from kg_loaders.errors import KglinkError
from kglink.decoding import results
from kglink.document import Document
from kglink.evaluation.metrics import end_to_end
from kglink.linker import run
from kglink.rankers.folder import OWN, Saved
from kglink.rankers.logic.rule import Rule
from kglink.rankers.parts import Ranker
from kglink.rankers.xlnn.catalogue import Settings, chosen
from kglink.rankers.xlnn.ranker import Parts
from kglink.training.examples import in_windows
from kglink.training.job import Job, Step
from kglink.training.xlnn import fitting
from kglink.training.xlnn.fitting import Case, Table, find_cases, measured
from kglink.training.xlnn.options import PRESETS as PRESETS
from kglink.training.xlnn.options import Options

_SIEVE_TEXTS, _DEV_TEXTS = 1500, 300  # plenty for a few dozen parameters, and for one
_THRESHOLDS = sorted((n / 20 for n in range(4, 11)), key=lambda t: abs(t - 0.25))


def train(job: Job[Options]) -> Saved:
    job = replace(job, train=list(in_windows(job.train)), dev=list(in_windows(job.dev)))
    options = job.options
    rule, sieve = options.rule(), options.sieve_rule()
    known = Parts(replace(options.settings, decoder="", word_vectors=""), job.device).features
    chosen(known, [*rule.features, *sieve.features])  # a misspelt name fails before the long work
    if any(name.startswith("generative_") for name in sieve.features):
        raise KglinkError("The sieve cannot read a generative feature. Move it to the rule.")

    settings = prepare_models(job)
    parts = Parts(settings.within(job.folder), job.device)
    sieve, cases = survivors(job, parts, sieve)
    for number in range(1, len(options.generators) + 1):
        if f"generative_{number}" in rule.features:
            from kglink.training.xlnn.tuning import cross_fit

            cases = cross_fit(job, cases, number)
    table = Table.of(measured(cases, parts, rule.features))
    model = fitting.calibrate(fit(rule, table, options), table)
    learnt = {
        "parts": asdict(settings),
        "sieve": sieve.to_json(),
        "rule": model.rule.to_json(),
        "slope": model.slope,
        "intercept": model.intercept,
    }
    threshold = best_threshold(job, parts.ranker(sieve, model, threshold=0))
    return Saved("xlnn", learnt | {"threshold": threshold}, training={"mentions": len(cases)})


def prepare_models(job: Job[Options]) -> Settings:
    """Trains what learns from the graph alone, and says where each model will lie."""
    options = job.options
    vectors, decoder = options.word_vectors, _absolute(options.decoder)
    if vectors == "graph":
        from kglink.encoders.subwords import train_subwords

        vectors = f"{OWN}words.bin"
        if not (job.folder / vectors).exists():
            train_subwords(job.kg, job.checkpoint.folder).replace(job.folder / vectors)
    elif vectors.endswith((".vec", ".bin")):
        vectors = str(Path(vectors).expanduser().resolve())
    if decoder and options.decoder_pairs:
        from kglink.training.xlnn.tuning import fine_tune, naming_pairs

        pairs = naming_pairs(job.kg, options.decoder_pairs, job.seed)
        fine_tune(job, decoder, pairs, epochs=1, folder=job.folder / "decoder")
        decoder = f"{OWN}decoder"
    return replace(
        options.settings,
        encoder=_absolute(options.encoder),
        mbert=_absolute(options.mbert),
        word_vectors=vectors,
        decoder=decoder,
        generators=tuple(f"{OWN}generative_{n + 1}" for n in range(len(options.generators))),
    )


def survivors(job: Job[Options], parts: Parts, sieve: Rule) -> tuple[Rule, list[Case]]:
    """Learns the sieve from some of the texts, and passes them all through it."""
    examples = Random(job.seed).sample(job.train, len(job.train))
    steps = job.progress(find_cases(examples[:_SIEVE_TEXTS], parts, job.kg), "Finding candidates")
    cases = [case for step in steps for case in step]
    if not any(case.iri in case.group.candidates.iri for case in cases):
        raise KglinkError(
            "There is nothing to learn from: no gold span has its entity among its candidates. "
            "Give links with spans, or texts that name their entities."
        )

    def learn() -> Step:
        table = Table.of(measured(cases, parts, sieve.features)).with_gold()
        schedule = Options.epochs, Options.learning_rate
        return Step({}, fitting.fit(sieve, table, fitting.ranking, *schedule).to_json())

    sieve = Rule.from_json(job.checkpoint.once("sieve", learn).state)
    steps = job.progress(find_cases(examples, parts, job.kg, sieve), "Sieving")
    return sieve, [case for step in steps for case in step]


def fit(rule: Rule, table: Table, options: Options) -> Rule:
    schedule = options.epochs, options.learning_rate
    if options.loss == "margin":
        return fitting.fit(rule, table.with_gold(), fitting.margin(options.margin), *schedule)
    return fitting.fit(rule, table, fitting.likelihood, *schedule)


def best_threshold(job: Job[Options], ranker: Ranker) -> float:
    """The one with the best F1 on raw dev texts; among equals, the nearest to the usual."""
    complete = [example for example in job.dev if example.complete]
    examples = Random(job.seed).sample(complete, min(len(complete), _DEV_TEXTS))
    documents = run(ranker, [Document(e.text, e.lang) for e in examples], job.kg).documents(top_k=1)

    def f1(threshold: float) -> float:
        linked = results(documents, job.kg, threshold, threshold, 1)
        return end_to_end(list(zip(examples, linked, strict=True))).get("f1", 0)

    return max(_THRESHOLDS, key=f1)


def _absolute(model: str) -> str:
    """A path stays right wherever the ranker is loaded from. A hub's name stays a name."""
    path = Path(model).expanduser()
    return str(path.resolve()) if model and path.exists() else model
