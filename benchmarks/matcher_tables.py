"""Tables 2 and 3 of the multi-grained matching paper, on WebQSP. See docs/matcher.md.

As in the paper, every tagged mention is linked to its best candidate: there is no threshold, no
prior and no sentence-level decision. An interrupted run goes on from what it left in --work.
"""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import combinations
from pathlib import Path
from random import Random
from typing import Any

import click

import kglink
from kg_loaders.home import cache_folder
from kglink.document import Document, Option
from kglink.encoders.encoder import best_device, load_encoder
from kglink.evaluation.gold import Example
from kglink.evaluation.metrics import end_to_end
from kglink.mentions.tagger import Tagger
from kglink.rankers.matcher.network import INPUTS
from kglink.rankers.matcher.pairs import options
from kglink.rankers.matcher.reader import Reader
from kglink.rankers.matcher.stages import match
from kglink.training.checkpoint import Checkpoint
from kglink.training.examples import read_examples
from kglink.training.job import Job
from kglink.training.matcher.cases import find_cases
from kglink.training.matcher.features import Features
from kglink.training.matcher.options import PAPER, SHIPPED
from kglink.training.matcher.ranking import train_network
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
        search, kg = self.job.options.search, self.job.kg
        self.documents = [Document(example.text, example.lang) for example in self.examples]
        self.tagger(self.documents, kg)
        for document in self.documents:
            document.shared.clear()
            for mention in document.mentions:
                mention.probability = 1  # so that each keeps as many survivors as in training
        search.find_candidates(self.documents, kg)
        self.popularity = self.figures(lambda option: option.match.prior)
        self.found = self.coverage()
        self.pairs = [pair for own in search.pairs(self.documents, kg) for pair in own]

    def coverage(self) -> str:
        counts = [len(mention.options) for d in self.documents for mention in d.mentions]
        reached = [
            any(option.match.iri == link.iri for _, option in options(document))
            for example, document in zip(self.examples, self.documents, strict=True)
            for link in example.links
            if link.in_graph
        ]
        return (
            f"{sum(counts) / len(counts):.1f} a mention, recall {sum(reached) / len(reached):.3f}"
        )

    def figures(self, score: Callable[[Option], float]) -> str:
        links = [
            [
                kglink.Link(max(m.options, key=score).match.iri, None, m.text, m.start, m.end, 1)
                for m in document.mentions
                if m.options
            ]
            for document in self.documents
        ]
        figures = end_to_end(list(zip(self.examples, links, strict=True)))
        return f"{figures['f1_main']:.3f} | {figures['f1_all_gold']:.3f}"

    def sit(self, weights: dict, features: Features) -> str:
        features.prepare(self.job, self.pairs)
        every = (option for document in self.documents for _, option in options(document))
        scores = match(weights, self.pairs, features(self.pairs))
        for option, score in zip(every, scores, strict=True):
            option.score = score
        return self.figures(lambda option: option.score)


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
    yield "the first survivor", exam.figures(lambda option: 0)
    rng = Random(job.seed)
    yield "a random survivor", exam.figures(lambda option: rng.random())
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
