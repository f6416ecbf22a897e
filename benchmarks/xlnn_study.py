"""The measurements behind xlnn_tables.py, for one store. Each is made once and kept."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import kglink
from kglink.batch import Batch
from kglink.document import Document
from kglink.evaluation.gold import Example
from kglink.rankers.logic.rule import Rule
from kglink.rankers.prior import weighted_priors
from kglink.rankers.xlnn.paper import SETS, paper_rule
from kglink.rankers.xlnn.ranker import Parts
from kglink.training.job import Checkpoint, Job, Step
from kglink.training.xlnn import fitting, trainer
from kglink.training.xlnn.fitting import Case, find_cases, measured
from kglink.training.xlnn.options import Options
from kglink.training.xlnn.tuning import cross_fit

LANGUAGES = ("de", "fr", "en", "it")
REGIMES: dict[str, Callable[[str], Sequence[str]]] = {  # the languages to train on
    "mono": lambda lang: [lang],
    "multi": lambda lang: LANGUAGES,
    "cross": lambda lang: [other for other in LANGUAGES if other != lang],
}
RECALL, POPULARITY, DECODER = "gold among the candidates", "popularity", "constrained decoder alone"

Hits = dict[str, np.ndarray]  # by language: whether each test mention is linked rightly
Model = Callable[[Mapping[str, np.ndarray]], np.ndarray]


def spans(example: Example) -> set[tuple[int | None, int | None]]:
    return {(link.start, link.end) for link in example.links if link.start is not None}


def as_step(cases: Sequence[Case], parts: Parts) -> Step:
    table = fitting.Table.of(measured(cases, parts, paper_rule(SETS).features))
    arrays = {**table.features, "real": table.real, "gold": table.gold}
    return Step(
        arrays, [[c.example.lang, c.example.id, c.group.mention.start, c.iri] for c in cases]
    )


def as_table(step: Step) -> fitting.Table:
    features = dict(step.arrays)
    return fitting.Table(features, features.pop("real"), features.pop("gold"))


class Study:
    """One store. The generators lie in the job's folder, and are shared by both stores."""

    def __init__(self, job: Job[Options], test: Sequence[Example], folder: Path) -> None:
        self._job, self._test, self._folder = job, test, folder
        self._steps = Checkpoint(folder)
        placed = ((e, k) for e in test for k in e.links if k.start is not None)
        self._links = [(e.lang, e.id, k.start, k.iri) for e, k in placed if k.in_graph]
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
            cases = cross_fit(job, cases, number)
        return as_step(cases, parts)

    def _measure_test(self) -> Step:
        kg = self._job.kg
        trainer.prepare_models(replace(self._job, folder=self._folder))
        parts = self._parts(decoder=str(self._folder / "decoder"))
        cases = [case for step in find_cases(self._test, parts, kg) for case in step]
        marked = [
            Document.marked(
                c.example.text, [(c.group.mention.start, c.group.mention.end)], lang=c.example.lang
            )
            for c in cases
        ]
        written = parts.retrievers[-1](Batch.of(marked, kg))
        outcomes = {RECALL: [], POPULARITY: [], DECODER: []}
        for i, (_, group, iri) in enumerate(cases):
            exact = group.candidates[group.candidates.retriever == "exact"]
            outcomes[RECALL].append(iri in group.candidates.iri)
            outcomes[POPULARITY].append(
                iri in exact.iri[np.argsort(-weighted_priors(exact), stable=True)[:1]]
            )
            outcomes[DECODER].append(iri in written.iri[written.mention == i][:1])
        self._steps.save("baselines", Step({k: np.array(v) for k, v in outcomes.items()}))
        sieve = Rule.from_json(self._steps.load("sieve").state)
        return as_step(
            [c for step in find_cases(self._test, parts, kg, sieve) for c in step], parts
        )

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
        right = np.bincount(questions, np.concatenate([*hits.values()]))
        asked = np.bincount(questions)
        draws = np.random.default_rng(0).integers(len(asked), size=(2000, len(asked)))
        low, high = np.percentile(100 * right[draws].sum(1) / asked[draws].sum(1), [2.5, 97.5])
        return f"{100 * right.sum() / asked.sum():.1f} ({low:.1f} to {high:.1f})"
