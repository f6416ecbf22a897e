"""`kglink train` for the `default` and `fast` rankers."""

from dataclasses import dataclass, replace
from random import Random

from kg_loaders.errors import KglinkError
from kg_loaders.store import Store
from kglink.encoders.encoder import DEFAULT_ENCODER, load_encoder
from kglink.evaluation.evaluate import evaluate
from kglink.evaluation.metrics import end_to_end
from kglink.rankers.folder import Saved
from kglink.training.default.descent import Descent  # first, as it names the extra for torch
from kglink.training.job import Job

# isort: split
from kglink.training.default.course import Course, Rereading, untrained

_THRESHOLDS = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7)
_ENOUGH_DEV = 100  # complete texts to choose a threshold by


@dataclass(frozen=True)
class Options:
    encoder: str = DEFAULT_ENCODER  # "" for none, as in `fast`
    start: str = "default"  # a ranker to go on from, if it has the same encoder; "" for none
    invented: int = 4000  # texts to make from the graph
    epochs: int = 2
    rate: float = 0.2  # of the learning rates that suit training from scratch

    def __post_init__(self) -> None:
        if self.epochs < 1 or self.invented < 10:
            raise KglinkError("epochs must be at least 1, and invented at least 10.")


PRESETS = {
    "default": Options(),
    "fast": Options(encoder="", start="fast"),
    "scratch": Options(start="", invented=22_000, epochs=5, rate=1.0),
    "fast-scratch": Options(encoder="", start="", invented=22_000, epochs=4, rate=1.0),
}


def train(job: Job[Options]) -> Saved:
    if not isinstance(job.kg, Store):
        raise KglinkError("Training reads the whole graph. Make it local with `kglink pull`.")
    options = job.options
    encoder = Rereading(load_encoder(options.encoder, job.device)) if options.encoder else None
    start = Saved.read(options.start) if options.start else None
    if start and start.kind != "default":
        raise KglinkError(f"start is a {start.kind} ranker. Name a default or a fast one.")
    if not start or start.settings["encoder"] != (options.encoder or None):
        start, options = None, replace(options, rate=1.0)
    descent = Descent(options.epochs, options.rate, Random(job.seed), job.progress, job.device)
    course = Course(
        {job.kg: job.train}, options.invented, encoder, descent, job.checkpoint, job.seed
    )
    saved = course.teach(start or course.teach_names(untrained(encoder, job.seed)))
    return _with_best_threshold(saved, job)


def _with_best_threshold(saved: Saved, job: Job[Options]) -> Saved:
    dev = [example for example in job.dev if example.complete]
    if len(dev) < _ENOUGH_DEV:
        return saved
    ranker, least = saved.build(job.device), _THRESHOLDS[0]
    results = evaluate(dev, job.kg, ranker, threshold=least, progress=job.show_progress).results

    def f1(threshold: float) -> float:
        kept = ([link for link in result if link.score >= threshold] for result in results)
        return float(end_to_end(list(zip(dev, kept, strict=True)))["f1"])

    best = max(_THRESHOLDS, key=f1)
    settings = {**saved.settings, "threshold": best}
    return replace(saved, settings=settings, training={"dev_f1": round(f1(best), 4)})
