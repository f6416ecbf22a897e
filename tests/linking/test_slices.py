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


def linked(kg, text):
    return {link.mention: link for link in kglink.link(text, kg)}


def test_the_sentence_is_read(wikidata):
    assert linked(wikidata, "Coffee is grown on the island of Java")["Java"].iri.endswith("/Q3757")
    jordan = linked(wikidata, "Jordan scored 45 points in the final").get("Jordan")
    assert not jordan or "http://www.wikidata.org/entity/Q5" in jordan.types


def test_a_near_spelling_is_another_name_unless_it_is_a_typo(wikidata):
    assert not linked(wikidata, "Yugansk was sold at auction.")
    assert linked(wikidata, "She moved to Copenhagn in May.")["Copenhagn"].label == "Copenhagen"


def test_a_near_meaning_is_another_thing(wikidata):
    labels = {link.label for link in kglink.link("京都で東京タワーの写真を見た", wikidata)}
    assert {label for label in labels if "Tower" in label} <= {"Tokyo Tower"}


def test_plain_names_are_not_passed_over(wikidata):
    assert {"Lyon", "France"} <= linked(wikidata, "Lyon, France").keys()
    assert linked(wikidata, "He flew to Berlin. Fischer stayed at home.")["Berlin"].iri.endswith(
        "/Q64"
    )


@pytest.mark.parametrize(("ranker", "least"), [("default", 0.85), ("fast", 0.82)])
def test_webqsp_dev_accuracy_holds(shared, wikidata, tmp_path, ranker, least):
    gold, output = shared / "data/gold/wikidata/webqsp.dev.jsonl", tmp_path / "links.jsonl"
    options = ["--kg", wikidata.source, "--ranker", ranker, "--input", gold, "--output", output]
    subprocess.run([sys.executable, "-m", "kglink", "link", *options], check=True)
    scores = subprocess.check_output([sys.executable, shared / "tools/score.py", gold, output])
    assert json.loads(scores)["f1"] >= least


def test_a_catalogues_heading_is_one_name(wikidata):
    text = "Darwin, Charles, 1809-1882"
    for mentions in None, [(0, len(text))]:
        [link] = kglink.link(text, wikidata, mentions=mentions)
        assert (link.mention, link.label) == (text, "Charles Darwin")
