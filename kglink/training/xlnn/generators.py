"""Tunes the generators so that no text is scored by a model that was tuned on it.

Such a model finds its own gold pairs far likelier than it will find new ones, and rules that were
trained on those scores would trust it too much.
"""

from collections.abc import Sequence
from random import Random

import networkx

from kg_loaders.errors import KglinkError
from kglink.encoders.seq2seq import Pair
from kglink.features.contest import describe
from kglink.features.language_models import Likelihood
from kglink.rankers.xlnn.catalogue import measure
from kglink.training.examples import question
from kglink.training.job import Job
from kglink.training.xlnn.cases import Case
from kglink.training.xlnn.options import Options
from kglink.training.xlnn.tuning import fine_tune


def folds_of(cases: Sequence[Case], count: int, seed: int) -> list[int]:
    """Translations of a question share a fold, and so do questions that share a text."""
    sharing = networkx.utils.UnionFind()
    for case in cases:
        sharing.union(("id", question(case.example)), ("text", case.example.text))
    groups = [sharing["text", case.example.text] for case in cases]
    distinct = list(dict.fromkeys(groups))
    Random(seed).shuffle(distinct)
    fold = {group: place % count for place, group in enumerate(distinct)}
    return [fold[group] for group in groups]


def cross_fit(job: Job[Options], cases: Sequence[Case], number: int) -> None:
    """Gives each case the feature of generator `number`, from a model tuned on the other folds.

    The first fold's model is kept, so new texts get scores like those that the rule learnt from.
    """
    options, name = job.options, f"generative_{number}"
    folds = folds_of(cases, options.folds, job.seed)
    pairs = [
        entity
        and Pair(
            describe(entity, options.description_words),
            case.contest.document.readable,
            "en",
            case.example.lang,
        )
        for case, entity in zip(cases, job.kg.entities([case.iri for case in cases]), strict=True)
    ]
    for fold in sorted(set(folds)):
        lessons = [pair for pair, own in zip(pairs, folds, strict=True) if pair and own != fold]
        if not lessons:
            raise KglinkError("The generative features need gold links in several texts. Add more.")
        folder = job.checkpoint.folder / f"{name}-{fold}" if fold else job.folder / name
        schedule = options.tuning_epochs, options.tuning_rate, job.seed, job.device
        fine_tune(options.generators[number - 1], lessons, folder, *schedule)
        held_out = [case.contest for case, own in zip(cases, folds, strict=True) if own == fold]
        measure(held_out, {name: Likelihood(str(folder), job.device)})
