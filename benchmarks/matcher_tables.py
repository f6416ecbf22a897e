"""Tables 2 and 3 of the multi-grained matching paper, on WebQSP. See docs/matcher.md.

As in the paper, every tagged mention is linked to its best candidate: there is no threshold, no
prior and no sentence-level decision. An interrupted run goes on from what it left in --work.
"""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import combinations
from pathlib import Path
from random import Random
from typing import Any

import click
import numpy as np

import kglink
from kg_loaders.home import cache_folder
from kglink.batch import Batch
from kglink.document import Document
from kglink.encoders.loading import best_device, load_encoder
from kglink.evaluation.gold import Example
from kglink.evaluation.metrics import end_to_end
from kglink.mentions.tagger import Tagger
from kglink.pipeline import detect, prerank, retrieve
from kglink.rankers.matcher.network import INPUTS
from kglink.rankers.matcher.ranker import match
from kglink.rankers.matcher.reader import Reader
from kglink.training.examples import read_examples
from kglink.training.job import Checkpoint, Job
from kglink.training.matcher.options import PAPER, SHIPPED
from kglink.training.matcher.ranking import Features, find_cases, train_network
from kglink.training.matcher.tagging import train_tagger
from kglink.training.matcher.tunable import Tunable

FROZEN = replace(SHIPPED, joint=False, prior=False)
TUNED = replace(PAPER, **asdict(FROZEN.search), batch=16)

Rows = Iterator[tuple[str, str]]


@dataclass
class Exam:
    """The texts to report on, with one tagger's mentions and their candidates."""

    job: Job
    examples: Sequence[Example]
    tagger: Tagger

    def __post_init__(self) -> None:
        search = self.job.options.search
        documents = [Document(example.text, example.lang) for example in self.examples]
        batch = detect(Batch.of(documents, self.job.kg), self.tagger).bare()
        # All are certain, so that each keeps as many survivors as in training.
        certain = replace(batch.mentions, probability=np.ones(len(batch.mentions)))
        self.batch = retrieve(replace(batch, mentions=certain), search.retrievers)
        self.popularity = self.figures(self.batch.candidates.prior)
        self.found = self.coverage()
        self.batch = prerank(self.batch, search.preranker)
        self.pairs = search.pairs(self.batch)

    def coverage(self) -> str:
        batch = self.batch
        reached = [
            link.iri in batch.candidates.iri[rows]
            for example, rows in zip(self.examples, batch.by_document, strict=True)
            for link in example.links
            if link.in_graph
        ]
        each = len(batch.candidates) / len(batch.mentions)
        return f"{each:.1f} a mention, recall {sum(reached) / len(reached):.3f}"

    def figures(self, scores: np.ndarray) -> str:
        batch, links = self.batch, [[] for _ in self.examples]
        for i, rows in enumerate(batch.by_mention):
            if rows:
                iri, m = batch.candidates.iri[rows[scores[rows].argmax()]], batch.mention(i)
                links[batch.mentions.document[i]].append(
                    kglink.Link(iri, None, m.text, m.start, m.end, 1)
                )
        figures = end_to_end(list(zip(self.examples, links, strict=True)))
        return f"{figures['f1_main']:.3f} | {figures['f1_all_gold']:.3f}"

    def sit(self, weights: dict, features: Features) -> str:
        features.prepare(self.job, self.pairs)
        return self.figures(match(weights, self.pairs, features(self.pairs)))


def variant(job: Job, **changes: Any) -> Job:
    """The job with other options, and so with checkpoints of its own."""
    chosen = replace(job.options, **changes)
    name = hashlib.sha256(repr(chosen).encode()).hexdigest()[:12]
    return replace(job, options=chosen, checkpoint=Checkpoint(job.folder / name))


def frozen_rows(job: Job, examples: Sequence[Example]) -> Rows:
    job = variant(replace(job, options=FROZEN))
    reader = Reader(load_encoder(FROZEN.encoder, job.device), lower_case=True)
    exam = Exam(job, examples, Tagger(reader, train_tagger(job, reader)[0]))
    yield "candidates found", exam.found
    yield "survivors", exam.coverage()
    yield "heuristic", exam.popularity
    yield "the first survivor", exam.figures(np.zeros(len(exam.pairs)))
    rng = Random(job.seed)
    yield "a random survivor", exam.figures(np.array([rng.random() for _ in exam.pairs]))
    cases, features = find_cases(job), Features(reader)
    for grains in (some for size in (1, 2, 3) for some in combinations(INPUTS, size)):
        weights, _ = train_network(variant(job, grains=grains), cases, features)
        yield " + ".join(grains), exam.sit(weights, features)


def tuned_rows(job: Job, examples: Sequence[Example], encoder: str, mentions: int) -> Rows:
    job = variant(replace(job, options=TUNED), encoder=encoder)
    fresh = partial(Tunable, encoder, job.device, lower_case=True)
    tagging = fresh()
    exam = Exam(job, examples, Tagger(tagging.reader, train_tagger(job, tagging)[0]))
    yield "heuristic", exam.popularity
    cases = find_cases(job)
    some = Random(job.seed).sample(cases, min(mentions, len(cases)))
    job = replace(job, folder=job.folder / f"{len(some)} mentions")
    still = variant(job, epochs=TUNED.epochs + TUNED.rounds, rounds=0)
    for title, own in ("the whole schedule", variant(job)), ("its shallow epochs alone", still):
        tunable = fresh()
        features = Features(tunable.reader)
        weights, losses = train_network(own, some, features, tunable)
        click.echo(f"{title}, loss by epoch: {[round(x, 3) for x in losses]}", err=True)
        yield title, exam.sit(weights, features)


@click.command(help=__doc__)
@click.option("--kg", default="wikidata")
@click.option("--gold", default="../shared/data/gold/wikidata", type=Path)
@click.option("--split", default="test", type=click.Choice(["dev", "test"]))
@click.option("--work", default=cache_folder() / "matcher-tables", type=Path)
@click.option("--encoder", default="sentence-transformers/all-MiniLM-L6-v2", help="To fine-tune.")
@click.option("--mentions", default=600, help="How many the fine-tuned ranking model learns from.")
def main(kg: str, gold: Path, split: str, work: Path, encoder: str, mentions: int) -> None:
    graph = kglink.open_kg(kg).backend
    train, examples = (read_examples([gold / f"webqsp.{s}.jsonl"], graph) for s in ("train", split))
    job = Job(graph, train, (), FROZEN, Checkpoint(work), work, device=best_device())
    for title, rows in {
        f"frozen {FROZEN.encoder}": frozen_rows(job, examples),
        f"fine-tuned {encoder}": tuned_rows(job, examples, encoder, mentions),
    }.items():
        click.echo(f"\n| {title} | main entity | all entities |\n|---|---|---|")
        for name, figures in rows:
            click.echo(f"| {name} | {figures} |")


if __name__ == "__main__":
    main()
