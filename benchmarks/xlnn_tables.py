"""Tables 1 and 2 and Figure 1 of xLNN-EL, on QALD-9 and the DBpedia slice, as Markdown.

    python -m benchmarks.xlnn_tables ../shared/data --work /tmp/xlnn-tables

Each finished step is kept under --work, so an interrupted run goes on where it stopped.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations
from pathlib import Path

import click
import numpy as np

import kglink
from benchmarks.xlnn_study import DECODER, LANGUAGES, POPULARITY, RECALL, REGIMES, Hits, Study
from kg_loaders.store import Store, is_store, locate
from kglink.encoders.loading import best_device
from kglink.evaluation.gold import read_gold
from kglink.rankers.logic.trace import compare
from kglink.rankers.xlnn.features import COSINES
from kglink.rankers.xlnn.paper import SETS
from kglink.training.job import Checkpoint, Job
from kglink.training.xlnn.options import PRESETS

FEATURE_SETS = [("base", *more) for count in range(4) for more in combinations(SETS[1:], count)]
ABLATED = [*(f"mbert_{name}" for name in COSINES), "generative_1", "generative_2"]
SIZES = {
    "paper": PRESETS["paper"],
    "small": replace(
        PRESETS["paper"],
        generators=("google/flan-t5-small", "google-t5/t5-small"),
        decoder="google/flan-t5-small",
        decoder_pairs=800,
        beams=3,
        survivors=4,
        description_words=12,
        folds=2,
        tuning_epochs=0.5,
        tuning_rate=5e-4,
        epochs=80,
    ),
}


def report(study: Study) -> Iterator[str]:
    def row(*cells: str) -> str:
        return f"| {' | '.join(cells)} |"

    def heading(title: str, *columns: str) -> str:
        return f"\n{title}\n\n{row('', *columns)}\n{row(*['---'] * (1 + len(columns)))}"

    def percent(hits: Hits) -> list[str]:
        return [f"{100 * hits[lang].mean():.1f}" for lang in LANGUAGES]

    def gain(hits: Hits, over: Hits) -> str:
        return study.interval({lang: 1.0 * hits[lang] - over[lang] for lang in LANGUAGES})

    yield heading("Candidates", *LANGUAGES, "mean")
    for name, hits in ((RECALL, study.baseline(RECALL)), ("and survives", study.survived())):
        yield row(name, *percent(hits), study.interval(hits))

    shipped, popular = study.shipped(), study.baseline(POPULARITY)
    yield heading("The shipped ranker", *LANGUAGES, "mean")
    yield row("xlnn", *percent(shipped), study.interval(shipped))
    yield row(POPULARITY, *percent(popular), study.interval(popular))
    hard = [shipped[lang][~popular[lang]] for lang in LANGUAGES]
    hard.append(np.concatenate(hard))
    yield row("xlnn, where popularity errs", *(f"{own.sum()} of {len(own)}" for own in hard))

    methods = {name: dict.fromkeys(REGIMES, study.baseline(name)) for name in (POPULARITY, DECODER)}
    learners = {"logistic regression": study.regression}
    learners |= {" + ".join(sets): partial(study.rule, sets) for sets in FEATURE_SETS}
    methods |= {
        name: {r: study.hits(learn, r) for r in REGIMES} for name, learn in learners.items()
    }
    yield heading("Table 1", *(f"{regime} {lang}" for regime in REGIMES for lang in LANGUAGES))
    for name, own in methods.items():
        yield row(name, *(cell for hits in own.values() for cell in percent(hits)))
    yield heading("Table 1, means", *REGIMES, "multi, gain over base")
    for name, own in methods.items():
        yield row(
            name, *map(study.interval, own.values()), gain(own["multi"], methods["base"]["multi"])
        )

    whole = methods[" + ".join(SETS)]["mono"]
    yield heading("Table 2", *LANGUAGES, "Δ")
    yield row("all", *percent(whole), "")
    for feature in ABLATED:
        hits = study.hits(partial(study.rule, SETS, without=feature), "mono")
        yield row(f"− {feature}", *percent(hits), gain(hits, whole))

    rules = {lang: study.rule(["base", "mbert", "generative"], [lang]) for lang in LANGUAGES}
    yield heading("Figure 1, the weights of the top OR", *LANGUAGES)
    for branch in compare(rules).tree:
        if branch.depth == 1:
            yield row(branch.label.removesuffix(": AND"), *(f"{w:.2f}" for w in branch.values))


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--work", required=True, type=click.Path(path_type=Path))
@click.option("--size", default="small", type=click.Choice(list(SIZES)), show_default=True)
@click.option("--all-labels", metavar="STORE", help="The slice, if it is loaded already.")
@click.option("--english-labels", metavar="STORE", help="The same, loaded with --lang en.")
def main(data: Path, work: Path, size: str, all_labels: str, english_labels: str) -> None:
    gold = data / "gold" / "dbpedia"
    train, test = (
        [e for lang in LANGUAGES for e in read_gold(gold / f"qald9-{lang}.{split}.jsonl")]
        for split in ("train", "test")
    )
    folder = work.resolve() / size
    for labels, given, lang in (("english", english_labels, "en"), ("all", all_labels, None)):
        store = locate(given or work.resolve() / f"dbpedia-{labels}")
        if not given and not is_store(store):
            sources = sorted(data.glob("dbpedia/*.ttl.bz2"))
            kglink.load(store, *sources, popularity=data / "dbpedia/popularity.csv.bz2", lang=lang)
        folds = Checkpoint(folder / "folds")
        job = Job(Store(store), train, [], SIZES[size], folds, folder, device=best_device())
        click.echo(f"\n## With {labels} labels")
        for line in report(Study(job, test, folder / labels)):
            click.echo(line)


if __name__ == "__main__":
    main()
