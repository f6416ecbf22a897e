import json
from random import Random

import numpy as np
import pytest

import kglink
from kglink.encoders.encoder import load_encoder
from kglink.encoders.name_space import NameSpace
from kglink.evaluation.gold import GoldLink
from kglink.rankers.default.ranker import name_space
from kglink.rankers.folder import Saved
from kglink.training.default.descent import Descent
from kglink.training.default.glossing import other_names, train_space, untrained_space
from kglink.training.default.lessons import Lesson
from kglink.training.default.placing import with_spans

QUICK = {"invented": 60, "epochs": 1, "progress": False}


def test_the_default_ranker_adapts_to_a_graph_without_gold(tmp_path):
    folder = kglink.train("demo", output=tmp_path / "adapted", **QUICK)
    before, after = Saved.read("default").weights, Saved.read(folder).weights
    changed = {name.split(".")[0] for name in before if not np.allclose(before[name], after[name])}
    assert changed == {"spans", "towers", "first", "second"}
    [link] = kglink.link("Wo wurde Marie Curie geboren?", "demo", folder)
    assert link.label == "Marie Curie"


def test_a_ranker_from_scratch_learns_a_tiny_set_and_repeats_itself(tmp_path):
    people = {"marie curie": "Q7186", "andy murray": "Q10125", "milan": "Q490", "kenya": "Q114"}
    rows = [
        {"text": frame.format(name), "links": [{"iri": f"wd:{entity}"}]}
        for name, entity in people.items()
        for frame in ("zog {} blix", "{} blix zog", "blix zog {}", "zog zog {} zog")
    ]
    gold = tmp_path / "gold.jsonl"
    gold.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    options = {"ranker": "fast", "preset": "fast-scratch", "dev": gold, "progress": False}
    first, second = (
        kglink.train("demo", gold, tmp_path / name, invented=300, epochs=25, **options)
        for name in "ab"
    )
    assert kglink.evaluate(gold, "demo", first, progress=False)["f1"] == 1
    assert Saved.read(first).settings == Saved.read(second).settings


def test_another_kind_of_ranker_is_no_start(tmp_path):
    with pytest.raises(kglink.KglinkError, match="start is a matcher ranker"):
        kglink.train("demo", output=tmp_path / "out", start="matcher", **QUICK)


def test_the_space_of_names_learns_a_graphs_translations():
    store = kglink.open_kg("demo").backend
    encoder = load_encoder(device="cpu")
    lessons = other_names(store, 150, Random(0))
    descent = Descent(60, 1, Random(0), lambda steps, _: steps, "cpu")
    weights = train_space(untrained_space(encoder), lessons, encoder, descent)
    space = NameSpace(encoder, {name: array.astype(float) for name, array in weights.items()})
    documents = [lesson.document() for lesson in lessons]
    mentions = space.mentions([(d, d.mention(0, len(d.text))) for d in documents])
    labels = np.array(store.labels([lesson.links[0].iri for lesson in lessons]))
    nearest = labels[(mentions @ space.names(labels.tolist()).T).argmax(1)]
    assert (nearest == labels).mean() > 0.8


def test_a_translated_gold_link_gets_its_span_and_an_implied_one_none(tmp_path):
    table = tmp_path / "graph.csv"
    table.write_text("id,label\nurn:x:war,Cold War\nurn:x:cheese,Goat cheese\n")
    store = kglink.load(tmp_path / "store", table, progress=False)
    links = GoldLink("urn:x:war", None, None), GoldLink("urn:x:cheese", None, None)
    lesson = Lesson(store, "Wer regierte während des Kalten Krieges?", links)
    space = name_space(Saved.read("default"), load_encoder(device="cpu"))
    spans = with_spans(lesson, space).spans
    assert [lesson.text[start:end] for start, end in spans] == ["Kalten Krieges"]
