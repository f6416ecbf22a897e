"""Trains the scorer of terms on vocabularies that are made of a graph's own names."""

import string
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby
from operator import attrgetter
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

import orjson

from kg_loaders.graph import Entity, prominent_entities
from kg_loaders.load import load
from kg_loaders.names import key, without_qualifier
from kg_loaders.store import Store
from kglink.batch import Batch
from kglink.candidates.vocabulary import Vocabulary, bag, is_term, is_vocabulary
from kglink.document import Document
from kglink.pipeline import retrieve
from kglink.rankers.default.ranker import term_retrievers
from kglink.rankers.default.scoring import TERMS, RuleScorer, TermScorer
from kglink.terms import stem, term_words
from kglink.training.default import rules
from kglink.training.default.samples import Kind, Label, Sample
from kglink.training.default.synthetic import Corpus, mistyped, reworded
from kglink.training.job import Job
from kglink.training.loop import chunks

_ENTITIES = 400_000  # of a graph, among which terms are sought
_FEW, _MENTIONS, _TEXTS_A_RUN = 30, 4000, 32
_NOISE = 0.2  # on the features, since real vocabularies are unlike these in ways that none foresees
_ABSENT = 0.12  # of the entities that are asked for
_SHAPES = [(1.0, True, False), (1.0, False, True), (0.3, True, True), (0.01, True, False)]
"""Each vocabulary's share of the terms, whether it has one language, and whether it has priors."""

Row = dict[str, Any]  # of a table of entities
Asked = tuple[str, str]  # a mention, and its entity


def train_terms(job: Job, corpus: Corpus, start: TermScorer, gold: Sequence[Sample]) -> RuleScorer:
    """`gold` are real texts, whose links count as mentions that are given."""
    options, tables = job.options, []
    with TemporaryDirectory() as folder:
        invented = simulated(job, corpus, min(options.invented, _MENTIONS), Path(folder))
        real = (replace(s.window(k.start, k.end), complete=True) for s in gold for k in s.links)
        for kg, own in groupby(chain(invented, real), attrgetter("kg")):
            Vocabulary.open(kg, start.embeddings, keep=False)
            for run in job.progress(chunks([*own], _TEXTS_A_RUN), "Comparing terms"):
                documents = [Document.marked(s.text, [(0, len(s.text))]) for s in run]
                batch = retrieve(Batch.of(documents, kg), term_retrievers(start))
                if len(batch.candidates):
                    tables.append(rules.Table.of(run, batch, start.features(batch)))
    schedule = options.epochs + 1, options.rate, _NOISE
    return rules.train_scorer(job, "terms rule", start.rule, TERMS, tables, *schedule)


def simulated(job: Job, corpus: Corpus, count: int, folder: Path) -> Iterator[Sample]:
    """About `count` mentions for each vocabulary. Their stores are built in `folder`."""
    rng = Random(job.seed)
    for number, kg in enumerate(corpus.graphs):
        entities = job.progress(prominent_entities(kg, _ENTITIES), "Reading terms")
        # Long labels are mostly those of events and works, which a thesaurus has few of.
        terms = [e for e in entities if is_term(e.label()) and e.label().count(" ") < 4]
        if len(terms) < _FEW or is_vocabulary(kg):
            terms = [*prominent_entities(kg, _ENTITIES)]
        priors = {match.iri: match.prior for match in kg.prominent(_ENTITIES)}
        english = [sample for sample in corpus.prose if sample.kg is kg and sample.lang == "en"]
        real = [(s.text[k.start : k.end], str(k.iri)) for s in english for k in s.links]
        common = " ".join(sample.text for sample in english[:300]).split()
        words = [word for word in common if word.isalpha() and word.islower()]
        words += " ".join(entity.label() for entity in terms[:5000]).split()
        for shape, (share, one_language, ranked) in enumerate(_SHAPES):
            own = rng.sample(terms, max(min(len(terms), _FEW), int(share * len(terms))))
            rows, asked = _thesaurus(own, real, words, count, one_language, rng)
            rows = [row | {"popularity": priors[row["id"]] * ranked} for row in rows]
            yield from _samples(rows, asked, folder / f"{number}-{shape}", rng)
        yield from _samples(*_catalogue(terms, count // 2, rng), folder / str(number), rng)


def _thesaurus(
    entities: Sequence[Entity],
    real: Sequence[Asked],
    words: Sequence[str],
    count: int,
    one_language: bool,
    rng: Random,
) -> tuple[list[Row], list[Asked]]:
    """It is asked for by wordings from real text, by names that it lacks, and by changed ones."""
    rows, held_out, kept = [], [], []
    for entity in entities:
        label = without_qualifier(entity.label())
        by_lang = {lang: [name] for lang, name in entity.labels.items()}
        for lang, aliases in entity.aliases.items():
            by_lang.setdefault(lang, []).extend(aliases)
        main = [lang for lang in by_lang if lang in ("en", "mul", "")] or [*by_lang][:1]
        groups = [own for lang, own in by_lang.items() if lang in main or not one_language]
        names = [*{key(name): name for name in chain(*groups, [label])}.values()]
        others = [name for name in rng.choice(groups) if key(name) != key(label) and name in names]
        # A name in another language is asked for only if the entity keeps one in that language.
        if others and (one_language or len(others) > 1) and rng.random() < 0.5:
            held_out.append((name := rng.choice(others), entity.iri))
            names.remove(name)
        about = entity.description()
        kept.append((rng.choice(names), entity.iri))
        rows.append({"id": entity.iri, "label": label, "aliases": names, "description": about})
    # In a thesaurus, a name seldom means anything but the entity that has it.
    bearers = {_stems(name): row["id"] for row in rows for name in row["aliases"]}
    iris = {entity.iri for entity in entities}
    held_out, written = (
        [
            (name, iri)
            for name, iri in pairs
            if iri in iris and bearers.get(_stems(name), iri) == iri
        ]
        for pairs in (held_out, dict.fromkeys(real))
    )
    parts = ((held_out, 0.35, 0.3), (written, 0.3, 0.4), (kept, 0.35, 0.8))
    return rows, [
        (_changed(name, words, rng) if rng.random() < changed else name, iri)
        for pairs, share, changed in parts
        for name, iri in rng.sample(pairs, min(len(pairs), int(share * count)))
    ]


def _stems(name: str) -> int:
    return bag(map(stem, term_words(name)))


def _changed(name: str, words: Sequence[str], rng: Random) -> str:
    """With further words, with a typo or an ending, or reworded."""
    draw, parts = rng.random(), name.split()
    if draw < 0.6:
        for word in rng.choices(words, k=rng.choice([1, 1, 1, 2, 3])):
            parts.insert(rng.choice([0, 0, len(parts), rng.randrange(len(parts) + 1)]), word)
        return " ".join(parts)
    if draw < 0.75 and len(parts) > 1:
        return reworded((name.title() if rng.random() < 0.3 else name).split(), "X", rng)
    return mistyped(name, rng) if draw < 0.87 and len(name) > 5 else f"{name}s"


def _catalogue(terms: Sequence[Entity], count: int, rng: Random) -> tuple[list[Row], list[Asked]]:
    """Families of products that differ in a code and a word or two, as two shops list them."""
    words = [word for entity in terms[:3000] for word in entity.label().title().split()]
    brands, traits = rng.choices(words, k=30), rng.choices(words, k=300)
    kinds = [rng.choices(words, k=3) for _ in range(60)]
    rows: list[Row] = []
    asked = []
    while len(rows) < count:
        brand, common = rng.choice(brands), rng.choice(kinds) + rng.sample(traits, rng.randrange(4))
        series, number = _letters(rng.choice([0, 1, 2, 3, 3, 4]), rng), rng.randrange(10, 9999)
        for _ in range(rng.choice([1, 1, 2, 3, 5])):
            number += rng.choice([0, 1, 10, 100, 200])
            code = [series, str(number), _letters(rng.choice([0, 1, 2, 3]), rng)]
            said, iri = common + rng.sample(traits, rng.randrange(3)), f"urn:product:{len(rows)}"
            label = [brand, *rng.sample(said, len(said)), "".join(code) * (rng.random() < 0.9)]
            said += rng.choices(traits, k=rng.randrange(3))
            about = " ".join(said + rng.choices(traits, k=8))
            rows.append({"id": iri, "label": " ".join(label), "description": about})
            said = [word for word in said if rng.random() < 0.55]
            said += rng.choices(rng.choice([traits, words]), k=rng.choice([0, 0, 1, 2, 3, 6]))
            said += [str(rng.randrange(10 ** rng.randrange(1, 7)))] * (rng.random() < 0.3)
            written = rng.choice(["", "", "-", " "]).join(
                filter(None, code[: rng.choice([2, 3, 3])])
            )
            said += [written] * (rng.random() < 0.8)
            asked.append((" ".join([brand, *rng.sample(said, len(said))]), iri))
    return rows, asked


def _letters(count: int, rng: Random) -> str:
    return "".join(rng.choices(string.ascii_uppercase, k=count))


def _samples(rows: list[Row], asked: list[Asked], folder: Path, rng: Random) -> Iterator[Sample]:
    absent = {iri for _, iri in asked if rng.random() < _ABSENT} - {rows[0]["id"]}
    table = folder.with_suffix(".jsonl")
    table.write_bytes(b"\n".join(orjson.dumps(row) for row in rows if row["id"] not in absent))
    kg: Store = load(folder, table, workers=1, progress=False)
    for text, iri in asked:
        yield Sample(kg, text, (Label(0, len(text), Kind.NAME, iri),), group=iri)
