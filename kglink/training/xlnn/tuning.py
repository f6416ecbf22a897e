"""Fine-tunes seq2seq models: to write a text from a description, or a name from a mention."""

from collections.abc import Iterator, Sequence
from math import ceil
from pathlib import Path
from random import Random

from kg_loaders.graph import Entity, KnowledgeGraph
from kg_loaders.names import without_qualifier
from kglink.candidates.decoder import marked, tagged
from kglink.candidates.prominent import prominent_entities
from kglink.encoders.seq2seq import Pair, Seq2Seq
from kglink.extras import needs_extra
from kglink.training.job import Job
from kglink.training.output import save_model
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
    torch.manual_seed(job.seed)
    batches: list[list[Pair]] = []
    for _ in range(ceil(epochs)):
        alike = sorted(random.sample(pairs, len(pairs)), key=writer.length)  # little padding
        own = [alike[start : start + _BATCH] for start in range(0, len(alike), _BATCH)]
        batches += random.sample(own, len(own))
    del batches[ceil(epochs * ceil(len(pairs) / _BATCH)) :]
    parameters = writer.model.train().parameters()
    optimiser = torch.optim.AdamW(parameters, job.options.tuning_rate, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0.1, len(batches))
    for batch in job.progress(batches, f"Fine-tuning {folder.name}"):
        optimiser.zero_grad()
        likelihoods, lengths = writer.log_likelihoods(batch)
        (-likelihoods.sum() / lengths.sum()).backward()
        optimiser.step()
        schedule.step()
    save_model(writer.model, writer.tokenizer, folder)


def naming_pairs(kg: KnowledgeGraph, count: int, seed: int = 0) -> list[Pair]:
    """The decoder's lessons from a graph alone: a name of an entity, marked, and then its label."""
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
