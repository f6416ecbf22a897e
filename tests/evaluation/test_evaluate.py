import json
import re

import numpy as np
import pytest

import kglink
from kg_loaders.prefixes import expand
from kglink.batch import Mentions, Scores
from kglink.candidates.retrievers import NameSearch
from kglink.evaluation.gold import Example, GoldLink
from kglink.rankers.parts import Ranker


def capitalised_words(batch):
    texts = [(i, d.text) for i, d in enumerate(batch.documents) if not d.given]
    return Mentions.of(
        (i, *w.span(), 1) for i, text in texts for w in re.finditer(r"[A-Z]\w+", text)
    )


def by_rank(batch):
    ranks = np.concatenate([np.arange(len(rows)) for rows in batch.by_mention])
    return Scores(
        np.where(batch.texts[batch.candidates.mention] == "Bergen", -1.4, 2) - 2.3 * ranks
    )


@pytest.fixture(scope="module")
def linker():
    return kglink.Linker(
        "demo", Ranker(capitalised_words, [NameSearch("exact", 50)], by_rank, threshold=0.5)
    )


def example(text, item, start=0, end=None, **more):
    link = GoldLink(expand(f"wd:{item}"), start, None if start is None else end or len(text))
    return Example(text, text, (link,), **more)


GOLD = [
    example("Oslo", "Q585", lang="en"),
    example("Oslo or Nairobi", "Q585", end=4, lang="en"),
    example("in lisbon", "Q597", start=None, lang="de"),
    example("Dänisch", "Q35", lang="de"),
    example("Paris", "Q830149", lang="de"),
    example("Bergen", "Q26793", lang="de"),
    example("Zorb", "Q0", lang="de"),
    example("Kampala or Kenya", "Q114", start=11, lang="en", complete=False),
]


def test_each_miss_names_its_stage(linker):
    report = kglink.evaluate(GOLD, linker)
    assert [(miss.mention, miss.cause) for miss in report.misses] == [
        ("lisbon", "mention"),
        ("Dänisch", "candidates"),
        ("Paris", "ranking"),
        ("Bergen", "threshold"),
        ("Zorb", "graph"),
    ]
    assert report.misses[2].instead == expand("wd:Q90")
    assert [link.mention for link in report.spurious] == ["Nairobi", "Paris"]


def test_figures_overall_and_by_language(linker):
    report = kglink.evaluate(GOLD, linker, train=GOLD[:1])
    assert (report["precision"], report["recall"], report["recall_unseen"]) == (2 / 4, 2 / 7, 0)
    assert report["candidate_recall"] == 4 / 7
    assert {lang: figures["f1"] for lang, figures in report.languages.items()} == {
        "de": 0,
        "en": 0.8,
    }
    assert json.loads(json.dumps(report.to_dict()))["causes"]["ranking"] == 1
    assert re.search(r"^en +2 +0.6667 +1.0000 +0.8000", repr(report), re.MULTILINE)


def test_results_are_those_of_linking(linker):
    report = kglink.evaluate(GOLD, linker, threshold=0.1, lang="DE")
    records = [{"id": e.id, "text": e.text, "lang": e.lang} for e in GOLD if e.lang == "de"]
    assert report.results == tuple(linker.link_many(records, threshold=0.1))
    assert "threshold" not in report.causes


def test_given_mentions_are_scored_by_accuracy(linker):
    report = kglink.evaluate(GOLD, linker, mentions_given=True)
    assert (report["mentions"], report["accuracy"]) == (7, 3 / 7)
    assert report.causes == {"candidates": 1, "ranking": 1, "threshold": 1, "graph": 1}


@pytest.mark.parametrize(
    ("gold", "options", "message"),
    [
        ([GOLD[6]], {}, "none of the gold entities"),
        ([GOLD[2]], {"mentions_given": True}, "no spans"),
        (GOLD, {"lang": "fr"}, "languages: de, en"),
        ("nowhere.jsonl", {}, "Cannot read nowhere.jsonl"),
    ],
)
def test_gold_that_measures_nothing_is_refused(linker, gold, options, message):
    with pytest.raises(kglink.KglinkError, match=message):
        kglink.evaluate(gold, linker, **options)
