"""Tunes the generators so that no text is scored by a model that was tuned on it.

Such a model finds its own gold pairs far likelier than it will find new ones, and rules that were
trained on those scores would trust it too much.
"""

from collections.abc import Sequence
from random import Random

from kg_loaders.errors import KglinkError
from kglink.encoders.seq2seq import Pair
from kglink.evaluation.gold import Example
from kglink.features.contest import describe
from kglink.features.language_models import Likelihood
from kglink.rankers.xlnn.catalogue import measure
from kglink.training.examples import questions
from kglink.training.job import Job
from kglink.training.xlnn.cases import Case
from kglink.training.xlnn.options import Options
from kglink.training.xlnn.tuning import fine_tune


def folds_of(examples: Sequence[Example], count: int, seed: int) -> dict[str, int]:
    """Each text's fold. Translations of a question share one."""
    asked = questions(examples)
    order = list(dict.fromkeys(asked))
    Random(seed).shuffle(order)
    folds = {question: place % count for place, question in enumerate(order)}
    return {e.text: folds[question] for e, question in zip(examples, asked, strict=True)}


def cross_fit(job: Job[Options], cases: Sequence[Case], number: int) -> None:
    """Gives each case the feature of generator `number`, from a model tuned on the other folds.

    The first fold's model is kept, so new texts get scores like those that the rule learnt from.
    """
    options, name = job.options, f"generative_{number}"
    folds = folds_of(job.train, options.folds, job.seed)
    pairs = [
        Pair(describe(entity, options.description_words), example.text, "en", example.lang)
        for example in job.train
        for entity in job.kg.entities([link.iri for link in example.links])
        if entity
    ]
    for fold in sorted(set(folds.values())):
        lessons = [pair for pair in pairs if folds[pair.target] != fold]
        if not lessons:
            raise KglinkError("The generative features need gold links in several texts. Add more.")
        folder = job.checkpoint.folder / f"{name}-{fold}" if fold else job.folder / name
        fine_tune(job, options.generators[number - 1], lessons, options.tuning_epochs, folder)
        held_out = [case.contest for case in cases if folds[case.example.text] == fold]
        measure(held_out, {name: Likelihood(str(folder), job.device)})
