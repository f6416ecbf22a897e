"""Tables 1 and 2 and Figure 1 of xLNN-EL, on QALD-9 and the DBpedia slice, as Markdown.

    python benchmarks/xlnn_tables.py ../shared/data --work /tmp/xlnn-tables

Each finished step is kept under --work, so an interrupted run goes on where it stopped.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations
from pathlib import Path

import click
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import kglink
from kg_loaders.store import Store, is_store, locate
from kglink.encoders.encoder import best_device
from kglink.evaluation.gold import Example, GoldLink, read_gold
from kglink.features.language_models import COSINES
from kglink.rankers.logic.rule import Rule
from kglink.rankers.logic.trace import compare
from kglink.rankers.prior import weighted_prior
from kglink.rankers.xlnn.paper import SETS, paper_rule
from kglink.rankers.xlnn.ranker import Parts
from kglink.training.checkpoint import Checkpoint, Step
from kglink.training.job import Job
from kglink.training.xlnn import fitting, trainer
from kglink.training.xlnn.cases import Case, find_cases, sieved, table
from kglink.training.xlnn.generators import cross_fit
from kglink.training.xlnn.options import PRESETS, Options

LANGUAGES = ("de", "fr", "en", "it")
REGIMES: dict[str, Callable[[str], Sequence[str]]] = {  # the languages to train on
    "mono": lambda lang: [lang],
    "multi": lambda lang: LANGUAGES,
    "cross": lambda lang: [other for other in LANGUAGES if other != lang],
}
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
        learning_rate=0.2,
    ),
}


RECALL, POPULARITY, DECODER = "gold among the candidates", "popularity", "constrained decoder alone"

Hits = dict[str, np.ndarray]  # by language: whether each test mention is linked rightly
Model = Callable[[Mapping[str, np.ndarray]], np.ndarray]


def gold_links(examples: Sequence[Example]) -> list[tuple[Example, GoldLink]]:
    return [(e, k) for e in examples for k in e.links if k.in_graph and k.start is not None]


def spans(example: Example) -> set[tuple[int | None, int | None]]:
    return {(link.start, link.end) for link in example.links if link.start is not None}


def as_step(cases: Sequence[Case], parts: Parts) -> Step:
    measured = table(cases, parts, paper_rule(SETS).features)
    arrays = {**measured.features, "real": measured.real, "gold": measured.gold}
    return Step(
        arrays, [[c.example.lang, c.example.id, c.contest.mention.start, c.iri] for c in cases]
    )


def as_table(step: Step) -> fitting.Table:
    features = dict(step.arrays)
    return fitting.Table(features, features.pop("real"), features.pop("gold"))


class Study:
    """One store. The generators lie in the job's folder, and are shared by both stores."""

    def __init__(self, job: Job[Options], test: Sequence[Example], folder: Path) -> None:
        self._job, self._test, self._folder = job, test, folder
        self._steps = Checkpoint(folder)
        self._links = [(e.lang, e.id, k.start, k.iri) for e, k in gold_links(test)]
        self._train = self._steps.once("train", self._measure_train)
        self._tested = self._steps.once("test", self._measure_test)

    def _parts(self, decoder: str = "") -> Parts:
        generators = tuple(str(self._job.folder / f"generative_{n}") for n in (1, 2))
        settings = replace(self._job.options.settings, generators=generators, decoder=decoder)
        return Parts(settings, self._job.device)

    def _measure_train(self) -> Step:
        job, parts = self._job, self._parts()
        own = replace(job, checkpoint=self._steps)
        _, cases = trainer.survivors(own, parts, job.options.sieve_rule())
        for number in (1, 2):
            cross_fit(job, cases, number)
        return as_step(cases, parts)

    def _measure_test(self) -> Step:
        kg = self._job.kg
        trainer.prepare_models(replace(self._job, folder=self._folder))
        parts = self._parts(decoder=str(self._folder / "decoder"))
        cases = [case for step in find_cases(self._test, parts, kg) for case in step]
        mentions = [(case.contest.document, case.contest.mention) for case in cases]
        written = parts.find_candidates.sources[-1](mentions, kg)
        outcomes = {RECALL: [], POPULARITY: [], DECODER: []}
        for (_, contest, iri), decoded in zip(cases, written, strict=True):
            exact = [option.match for option in contest.options if option.how == "exact"]
            outcomes[RECALL].append(any(option.match.iri == iri for option in contest.options))
            outcomes[POPULARITY].append(bool(exact) and max(exact, key=weighted_prior).iri == iri)
            outcomes[DECODER].append(bool(decoded) and decoded[0].match.iri == iri)
        self._steps.save("baselines", Step({k: np.array(v) for k, v in outcomes.items()}))
        sieve = Rule.from_json(self._steps.load("sieve").state)
        return as_step(sieved(cases, parts, sieve), parts)

    def _by_language(self, hits: np.ndarray) -> Hits:
        """A gold mention with no candidate is a miss."""
        right = {tuple(link) for link, hit in zip(self._tested.state, hits, strict=True) if hit}
        return self._among(right)

    def _among(self, right: set[tuple]) -> Hits:
        return {
            lang: np.array([link in right for link in self._links if link[0] == lang])
            for lang in LANGUAGES
        }

    def baseline(self, name: str) -> Hits:
        return self._by_language(self._steps.load("baselines").arrays[name])

    def survived(self) -> Hits:
        return self._by_language(as_table(self._tested).gold.any(1))

    def shipped(self) -> Hits:
        """The weights that come with kglink, which were trained with all labels."""
        records = (
            {"text": e.text, "lang": e.lang, "mentions": sorted(spans(e))} for e in self._test
        )
        results = kglink.Linker(self._job.kg, "xlnn").link_many(records)
        pairs = zip(self._test, results, strict=True)
        return self._among({(e.lang, e.id, k.start, k.iri) for e, links in pairs for k in links})

    def _rows(self, langs: Sequence[str]) -> fitting.Table:
        return as_table(self._train)[np.isin([row[0] for row in self._train.state], langs)]

    def rule(self, sets: Sequence[str], langs: Sequence[str], without: str = "") -> Rule:
        def learn() -> Step:
            rule = paper_rule(sets, without=without)
            return Step({}, trainer.fit(rule, self._rows(langs), self._job.options).to_json())

        return Rule.from_json(self._steps.once(" ".join([*sets, *langs, without]), learn).state)

    def regression(self, langs: Sequence[str]) -> Model:
        """Logistic regression on each (mention, candidate) pair, over all the features."""
        rows, names = self._rows(langs), paper_rule(SETS).features

        def stacked(features: Mapping[str, np.ndarray]) -> np.ndarray:
            return np.stack([features[name] for name in names], -1)

        model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
        model.fit(stacked(rows.features)[rows.real], rows.gold[rows.real])
        return lambda features: np.array([*map(model.decision_function, stacked(features))])

    def hits(self, learn: Callable[[Sequence[str]], Model], regime: str) -> Hits:
        test = as_table(self._tested)
        return {
            lang: self._by_language(test.hits(learn(REGIMES[regime](lang))(test.features)))[lang]
            for lang in LANGUAGES
        }

    def interval(self, hits: Hits) -> str:
        """The 95% bootstrap interval of the languages' mean. Translations are drawn together."""
        ids = [link[1] for lang in LANGUAGES for link in self._links if link[0] == lang]
        _, questions = np.unique(ids, return_inverse=True)
        right, asked = (
            np.bincount(questions, np.concatenate([*hits.values()])),
            np.bincount(questions),
        )
        draws = np.random.default_rng(0).integers(len(asked), size=(2000, len(asked)))
        low, high = np.percentile(100 * right[draws].sum(1) / asked[draws].sum(1), [2.5, 97.5])
        return f"{100 * right.sum() / asked.sum():.1f} ({low:.1f} to {high:.1f})"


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
    train, test = (
        [
            e
            for lang in LANGUAGES
            for e in read_gold(data / f"gold/dbpedia/qald9-{lang}.{split}.jsonl")
        ]
        for split in ("train", "test")
    )
    folder = work.resolve() / size
    for labels, given, lang in (("english", english_labels, "en"), ("all", all_labels, None)):
        store = locate(given or work.resolve() / f"dbpedia-{labels}")
        if not given and not is_store(store):
            sources, counts = (
                sorted(data.glob("dbpedia/*.ttl.bz2")),
                data / "dbpedia/popularity.csv.bz2",
            )
            kglink.load(store, *sources, popularity=counts, lang=lang)
        folds = Checkpoint(folder / "folds")
        job = Job(Store(store), train, [], SIZES[size], folds, folder, device=best_device())
        click.echo(f"\n## With {labels} labels")
        for line in report(Study(job, test, folder / labels)):
            click.echo(line)


if __name__ == "__main__":
    main()
