import random
import runpy

import pytest

from kglink.evaluation import metrics
from kglink.evaluation.gold import read_gold
from kglink.results import Link


def noisy_links(example, rng):
    """Some right, some wrong, some unlinked and some misplaced, each on a span of its own."""
    links = {}
    for gold in example.links * 2:
        start = rng.randrange(20) if gold.start is None or rng.random() < 0.3 else gold.start
        end = gold.end if start == gold.start else start + 5
        iri = rng.choice([gold.iri, gold.iri, "wrong", None])
        links[start, end] = Link(iri, "", "", start, end, rng.random())
    return list(links.values())


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("wikidata/webqsp.dev", False),
        ("wikidata/webqsp.dev", True),
        ("wikidata/simplequestions.dev", False),
        ("dbpedia/qald9-de.train", False),
        ("dbpedia/gerdaq.train", False),
        ("dbpedia/gerdaq.train", True),
    ],
)
def test_figures_equal_the_reference_scorers(shared, name, given):
    reference = runpy.run_path(shared / "tools/score.py")
    path, rng = shared / f"data/gold/{name}.jsonl", random.Random(0)
    pairs = [(example, noisy_links(example, rng)) for example in read_gold(path)]
    seen = {link.iri for example, _ in pairs[::2] for link in example.links}
    rows = [{"id": e.id, "links": [link.to_dict() for link in links]} for e, links in pairs]

    expected = reference["score"](reference["read"](path), rows, given, seen)
    figures = metrics.given_mentions(pairs) if given else metrics.end_to_end(pairs, seen)
    if "f1_spans" in figures:
        expected["f1_spans"] = reference["score_spans"](reference["read"](path), rows)["f1_spans"]
    assert figures.keys() - {"calibration_error"} == expected.keys()
    for figure, value in expected.items():
        rounding = 5e-4 if figure == "f1_interval" else 5e-5
        assert figures[figure] == pytest.approx(value, abs=rounding), figure


@pytest.mark.parametrize("name", ["wikidata/nerel", "wikidata/news-fair", "dbpedia/gum"])
def test_so_does_the_figure_for_documents(shared, name):
    reference = runpy.run_path(shared / "tools/score.py")
    path, rng = shared / f"data/prose/{name}.dev.jsonl.bz2", random.Random(0)
    pairs = [(example, noisy_links(example, rng)) for example in read_gold(path)]
    rows = [{"id": e.id, "links": [link.to_dict() for link in links]} for e, links in pairs]
    expected = reference["score_spans"](reference["read"](path), rows)["f1_spans"]
    assert metrics.end_to_end(pairs)["f1_spans"] == pytest.approx(expected, abs=5e-5)


def test_calibration_error_weighs_each_bin_by_its_size():
    calibrated = [(0.75, True)] * 3 + [(0.75, False)]
    assert metrics.calibration_error(calibrated) == 0
    assert metrics.calibration_error([*calibrated, (1.0, False)]) == pytest.approx(0.2)
    assert metrics.calibration_error([(0.9, False), (0.1, True)]) == pytest.approx(0.9)
