"""Fine-tunes seq2seq models: to write a text from a description, or a name from a mention."""

from collections.abc import Iterator, Sequence
from math import ceil
from pathlib import Path
from random import Random

from kg_loaders.errors import KglinkError
from kg_loaders.graph import Entity, KnowledgeGraph, prominent_entities
from kg_loaders.names import without_qualifier
from kglink.candidates.decoder import marked, tagged
from kglink.encoders.seq2seq import Pair, Seq2Seq
from kglink.evaluation.gold import Example
from kglink.extras import needs_extra
from kglink.rankers.xlnn.catalogue import measure
from kglink.rankers.xlnn.features import Likelihood, describe
from kglink.training.examples import questions
from kglink.training.job import Job
from kglink.training.loop import Epoch, fit
from kglink.training.output import save_model
from kglink.training.xlnn.fitting import Case
from kglink.training.xlnn.options import Options

with needs_extra("train"):
    import torch

_BATCH, _WORDS_AROUND = 16, 4


def fine_tune(
    job: Job[Options], model: str, pairs: Sequence[Pair], epochs: float, folder: Path
) -> None:
    """Writes `folder` whole or not at all, and does nothing if an earlier run wrote it."""
    if folder.exists():
        return
    writer, random = Seq2Seq(model, job.device), Random(job.seed)
    batches: list[list[Pair]] = []
    for _ in range(ceil(epochs)):
        alike = sorted(random.sample(pairs, len(pairs)), key=writer.length)  # little padding
        own = [alike[start : start + _BATCH] for start in range(0, len(alike), _BATCH)]
        batches += random.sample(own, len(own))
    del batches[ceil(epochs * ceil(len(pairs) / _BATCH)) :]

    def loss(batch: list[Pair]) -> torch.Tensor:
        likelihoods, lengths = writer.log_likelihoods(batch)
        return -likelihoods.sum() / lengths.sum()

    epoch = Epoch(
        f"Fine-tuning {folder.name}", {"": job.options.tuning_rate}, lambda _: batches, loss
    )
    fit(job, None, dict(writer.model.train().named_parameters()), [epoch], decay=True)
    save_model(writer.model, writer.tokenizer, folder)


def folds_of(examples: Sequence[Example], count: int, seed: int) -> dict[str, int]:
    """Each text's fold. Translations of a question share one."""
    asked = questions(examples)
    order = list(dict.fromkeys(asked))
    Random(seed).shuffle(order)
    folds = {question: place % count for place, question in enumerate(order)}
    return {e.text: folds[question] for e, question in zip(examples, asked, strict=True)}


def cross_fit(job: Job[Options], cases: Sequence[Case], number: int) -> list[Case]:
    """Gives each case the feature of generator `number`, from a model tuned on the other folds.

    A model finds its own gold pairs far likelier than new ones, and would be trusted too much.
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
    measured = list(cases)
    for fold in sorted(set(folds.values())):
        seen = [pair for pair in pairs if folds[pair.target] != fold]
        if not seen:
            raise KglinkError("The generative features need gold links in several texts. Add more.")
        folder = job.checkpoint.folder / f"{name}-{fold}" if fold else job.folder / name
        fine_tune(job, options.generators[number - 1], seen, options.tuning_epochs, folder)
        held_out = [i for i, case in enumerate(cases) if folds[case.example.text] == fold]
        scorer = {name: Likelihood(str(folder), job.device)}
        for i, group in zip(
            held_out, measure([cases[i].group for i in held_out], scorer), strict=True
        ):
            measured[i] = cases[i]._replace(group=group)
    return measured


def naming_pairs(kg: KnowledgeGraph, count: int, seed: int = 0) -> list[Pair]:
    """The decoder's examples, from a graph alone: an entity's name, marked, then its label."""
    random = Random(seed)
    pairs = [pair for e in prominent_entities(kg, count) for pair in _namings(e, random)]
    return random.sample(pairs, min(count, len(pairs)))


def _namings(entity: Entity, random: Random) -> Iterator[Pair]:
    """One for each language with a label, amid a few words of the description."""
    around = entity.description().split()
    for lang, label in entity.labels.items():
        aliases = entity.aliases.get(lang) or [label]
        name = random.choice([without_qualifier(label), random.choice(aliases)])
        start = random.randrange(len(around) + 1)
        before, after = around[:start][-_WORDS_AROUND:], around[start:][:_WORDS_AROUND]
        yield Pair(marked(" ".join(before), name, " ".join(after)), tagged(label, lang), lang)
