"""The real Wikidata slice, loaded as the docs say, keeps its answers and its accuracy."""

import json
import subprocess
import sys

import pytest

import kglink


@pytest.fixture(scope="module")
def wikidata(shared, tmp_path_factory):
    data = shared / "data" / "wikidata"
    sources = data / "entities.json.bz2", data / "wikipedia.nt.bz2"
    store = tmp_path_factory.mktemp("slices") / "wikidata"
    return kglink.load(store, *sources, popularity=data / "popularity.csv.bz2", progress=False)


def test_a_question_links_to_wikidata(wikidata):
    [link] = kglink.link("where did andy murray start playing tennis?", kg=wikidata)
    assert link.iri == "http://www.wikidata.org/entity/Q10125"


@pytest.mark.parametrize(("ranker", "least"), [("default", 0.85), ("fast", 0.82)])
def test_webqsp_dev_accuracy_holds(shared, wikidata, tmp_path, ranker, least):
    gold, output = shared / "data/gold/wikidata/webqsp.dev.jsonl", tmp_path / "links.jsonl"
    options = ["--kg", wikidata.source, "--ranker", ranker, "--input", gold, "--output", output]
    subprocess.run([sys.executable, "-m", "kglink", "link", *options], check=True)
    scores = subprocess.check_output([sys.executable, shared / "tools/score.py", gold, output])
    assert json.loads(scores)["f1"] >= least
