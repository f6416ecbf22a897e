import json

import pytest

import kglink
from kglink.rankers.folder import Saved

QUICK = {"invented": 60, "epochs": 1, "progress": False}


def test_the_default_ranker_adapts_to_a_graph_without_gold(tmp_path):
    folder = kglink.train("demo", output=tmp_path / "adapted", **QUICK)
    before, after = Saved.read("default").weights, Saved.read(folder).weights
    changed = {name.split(".")[0] for name in before if (before[name] != after[name]).any()}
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
