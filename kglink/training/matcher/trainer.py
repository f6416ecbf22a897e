"""Trains a matcher: the tagger, the ranking model, and last the decision."""

from copy import deepcopy
from dataclasses import asdict, replace
from pathlib import Path
from random import Random

from kg_loaders.errors import KglinkError
from kglink.batch import Batch
from kglink.document import Document
from kglink.encoders.loading import load_encoder
from kglink.extras import needs_extra
from kglink.mentions.tagger import Tagger
from kglink.pipeline import detect, prerank, retrieve
from kglink.rankers.folder import Saved
from kglink.rankers.matcher.ranker import Matcher
from kglink.rankers.matcher.reader import Reader
from kglink.training.examples import in_windows
from kglink.training.job import Job
from kglink.training.matcher.options import PAPER, SHIPPED, Options

with needs_extra("train"):
    from kglink.training.loop import chunks
    from kglink.training.matcher.calibration import Reading, fit_decision, fit_threshold
    from kglink.training.matcher.ranking import Features, find_cases, train_network
    from kglink.training.matcher.tagging import train_tagger
    from kglink.training.matcher.tunable import Tunable, adapt

PRESETS = {"matcher": SHIPPED, "paper": PAPER}

_MOST_DEV_TEXTS = 2000  # plenty for the decision's dozen weights


def train(job: Job[Options]) -> Saved:
    job = replace(job, train=list(in_windows(job.train)), dev=list(in_windows(job.dev)))
    options = job.options
    lower_case = all(example.text == example.text.lower() for example in job.train)
    # An encoder from a folder is saved with the ranker, which then depends on no other path.
    own = options.rounds or options.adapt_steps or Path(options.encoder).is_dir()
    encoder = Tunable(options.encoder, job.device, lower_case) if own else None
    frozen = encoder.reader.encoder if encoder else load_encoder(options.encoder, job.device)

    if not (cases := find_cases(job)):
        raise KglinkError(
            "There is nothing to learn from: no gold span has both its entity and a wrong one "
            "among its candidates. Add texts whose names are ambiguous in this graph."
        )
    pairs = (pair for case in cases for pair in (case.right, *case.wrong))
    losses = {"adaptation": adapt(job, pairs, encoder)} if encoder and options.adapt_steps else {}
    tuned = None
    if options.tune_tagger:  # the paper's tagger has an encoder of its own
        tuned = deepcopy(encoder) or Tunable(options.encoder, job.device, lower_case)
    features = Features(Reader(frozen, lower_case))
    network, losses["network"] = train_network(job, cases, features, encoder)
    reader = Reader(frozen, lower_case)  # a new one, as the encoder may have changed
    head, losses["tagger"] = train_tagger(job, tuned or reader)

    tagger = Tagger(tuned.reader if tuned else reader, head, options.joint)
    readings = _read_dev(job, tagger, Matcher(options.search, reader, network, {}))
    decision = fit_decision(readings, options)
    name = encoder.save(job.folder, "encoder") if encoder else options.encoder
    settings = {
        "encoders": {
            "network": name,
            "tagger": tuned.save(job.folder, "tagger") if tuned else name,
        },
        "lower_case": lower_case,
        "search": asdict(options.search),
        "decision": decision,
        "threshold": fit_threshold(readings, decision),
    }
    weights = {f"tagger.{k}": v for k, v in head.items()}
    weights |= {f"network.{k}": v for k, v in network.items()}
    rounded = {part: [round(loss, 4) for loss in own] for part, own in losses.items()}
    return Saved("matcher", settings, weights, {"cases": len(cases), "losses": rounded})


def _read_dev(job: Job[Options], tagger: Tagger, matcher: Matcher) -> list[Reading]:
    dev = Random(job.seed).sample(job.dev, min(len(job.dev), _MOST_DEV_TEXTS))
    readings, search = [], matcher.search
    for examples in job.progress(chunks(dev, 128), "Reading the dev texts"):
        batch = detect(Batch.of([Document(e.text, e.lang) for e in examples], job.kg), tagger)
        batch = prerank(retrieve(batch, search.retrievers), search.preranker)
        if len(batch.candidates):
            readings.append(Reading(examples, batch.bare(), matcher.weigh(batch)[2]))
    return readings
