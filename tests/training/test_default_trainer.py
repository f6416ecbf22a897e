import json
import re
import shutil
from pathlib import Path
from random import Random

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import kglink
from kg_loaders.names import words
from kglink.cli.train import train
from kglink.evaluation.gold import Example, GoldLink
from kglink.rankers.default.ranker import ENCODER, bi_encoder, shipped_static
from kglink.rankers.folder import MANIFEST, Saved
from kglink.training.default.encoder import placed
from kglink.training.default.samples import Kind, Label, Sample, from_gold
from kglink.training.default.synthetic import read_templates
from kglink.training.options import digest

TESTS = Path(__file__).parents[1]
QUICK = {"invented": 60, "epochs": 1, "progress": False}


def test_the_default_ranker_adapts_to_a_graph_without_gold(tmp_path):
    folder = kglink.train("demo", output=tmp_path / "adapted", invented=600, progress=False)
    before, after = Saved.read("default").weights, Saved.read(folder).weights
    changed = {name.split(".")[0] for name in before if not np.allclose(before[name], after[name])}
    assert changed == {"spans", "mentions", "entities", "first", "second"}
    assert digest(folder / ENCODER) == digest(Saved.read("default").folder / ENCODER)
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


def test_an_encoder_from_scratch_learns_a_graphs_own_synonyms(tmp_path):
    towns = {
        f"{a}{b}": f"{c}{d}"
        for a, c in ("sk", "bz", "mv")
        for b, d in (("alt", "ump"), ("rine", "olg"))
    }
    table = tmp_path / "graph.csv"
    rows = (
        f"{i},{label.title()},{alias.title()},a town\n"
        for i, (label, alias) in enumerate(towns.items())
    )
    table.write_text("id,label,alias,description\n" + "".join(rows))
    folder = kglink.train(table, output=tmp_path / "new", preset="scratch", layers=1, **QUICK)
    encoder = bi_encoder(Saved.read(folder), "cpu")

    def likeness(static):
        return (static.names([*towns]) * static.names([*towns.values()])).sum(1).mean()

    assert likeness(encoder.static) > likeness(shipped_static("cpu")) + 0.05
    assert kglink.link("Salt", table, folder, mentions=[(0, 4)])[0].candidates[0].label == "Salt"


@pytest.mark.parametrize("kind", ["default", "fast"])
def test_a_format_1_ranker_is_rebuilt_by_the_command_that_it_prints(kind, tmp_path, monkeypatch):
    old = shutil.copytree(TESTS / "rankers" / "format-1" / kind, tmp_path / "old")
    gold = shutil.copy(TESTS / "rankers" / "format-1" / f"{kind}.jsonl", tmp_path / "g.jsonl")
    kg = kglink.load(tmp_path / "s", TESTS / "rankers" / "namesakes.ttl", progress=False)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(kglink.KglinkError, match="kglink train --from") as error:
        kglink.Linker(kg, old)
    arguments = str(error.value).partition("kglink train")[2].split()
    assert re.search("g.jsonl.*as GOLD", str(CliRunner().invoke(train, arguments).exception))

    manifest = json.loads((old / MANIFEST).read_text())  # as if this had been its gold
    manifest["training"] |= dict.fromkeys(
        ("gold", "dev"), ({"name": "g.jsonl", "sha256": digest(gold)},)
    )
    (old / MANIFEST).write_text(json.dumps(manifest))
    before = digest(old)
    assert CliRunner().invoke(train, arguments, catch_exceptions=False).exit_code == 0
    assert digest(old) == before
    rows = [json.loads(line) for line in gold.read_text().splitlines()]
    for row, result in zip(rows, kglink.Linker(kg, "ranker").link_many(rows), strict=True):
        assert [link.iri for link in result] == [link["iri"] for link in row["links"]]


def test_a_translated_gold_link_gets_its_span_and_an_implied_one_none(tmp_path):
    table = tmp_path / "graph.csv"
    table.write_text("id,label\nurn:x:war,Cold War\nurn:x:cheese,Goat cheese\n")
    store = kglink.load(tmp_path / "store", table, progress=False)
    links = GoldLink("urn:x:war"), GoldLink("urn:x:cheese")
    [sample] = from_gold([Example("1", "Wer regierte während des Kalten Krieges?", links)], store)
    found = placed(sample, shipped_static("cpu")).links
    assert [sample.text[link.start : link.end] for link in found] == ["Kalten Krieges"]


def test_an_unlinked_name_is_no_negative_but_a_word_that_is_never_linked_is():
    kg, oslo = (
        kglink.open_kg("demo").backend,
        GoldLink("http://www.wikidata.org/entity/Q585", 8, 12),
    )
    texts = [Example(str(n), f"However Oslo beat Zorb{n}", (oslo,), "en", False) for n in range(20)]
    sample = from_gold(texts, kg)[0]
    found = {sample.text[label.start : label.end]: label.kind for label in sample.labels}
    assert found == {"Oslo": Kind.NAME, "Zorb0": Kind.UNKNOWN}


@given(st.integers(0, 1000))
def test_labels_stay_on_their_names_through_any_cutting(seed):
    text, rng = (
        "We met in Old Saltby at 5. Later on, Ada Quill (of all people) left for Brine.",
        Random(seed),
    )
    names = {name: text.index(name) for name in ("Old Saltby", "Ada Quill", "Brine")}
    sample = Sample(
        None, text, tuple(Label(at, at + len(n), Kind.NAME, n) for n, at in names.items())
    )
    parts = [
        *sample.sentences(rng.randrange(1, 40), rng.randrange(20, 90)),
        sample.as_keywords(rng),
    ]
    assert parts[-1].links
    for part in parts:
        assert [part.text[k.start : k.end] for k in part.links] == [k.iri for k in part.links]


def test_no_template_mirrors_the_input_of_a_test(shared):
    """A template of a small word or two, such as "the {X} {T}", fits any text."""
    files = [*TESTS.rglob("test_*.py"), shared / "reference" / "user-faults.md"]
    quoted = (
        text for file in files for text in re.findall(r'["`]([^"`\n]+)["`]', file.read_text())
    )
    inputs = "\n".join(" ".join(words(text)) for text in quoted)
    for _, _, template in read_templates():
        parts = words(re.sub(r"\{\w\}", " 0slot0 ", template))
        if len(parts) > 1 and len("".join(parts).replace("0slot0", "")) > 5:
            pattern = " ".join(parts).replace("0slot0", r"\w+( \w+){0,2}")
            assert not re.search(f"(?m)^{pattern}$", inputs), template


def test_a_ranker_that_got_worse_is_not_handed_back(tmp_path, capsys):
    """Its gold says that these texts name nothing, and the held-out ones that they do."""
    towns = {"Oslo": "Q585", "Milan": "Q490", "Nairobi": "Q3870", "Lisbon": "Q597"}
    for name, is_right in ("gold", False), ("dev", True):
        rows = (
            {"text": f"We stayed in {town} {n} days", "links": [{"iri": f"wd:{item}"}] * is_right}
            for town, item in towns.items()
            for n in range(40 if name == "gold" else 2)
        )
        (tmp_path / f"{name}.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    options = {
        "dev": tmp_path / "dev.jsonl",
        "ranker": "fast",
        "invented": 10,
        "rate": 1,
        "epochs": 5,
    }
    saved = Saved.read(kglink.train("demo", tmp_path / "gold.jsonl", tmp_path / "out", **options))
    assert saved.training["held_out"]["after"] < saved.training["held_out"]["before"] == 1
    assert all((saved.weights[k] == array).all() for k, array in Saved.read("fast").weights.items())
    assert re.search("1.000 before, .* after. That is worse", capsys.readouterr().err)


def test_on_a_vocabulary_the_scorer_of_terms_learns(tmp_path):
    parts = "knee", "wrist", "ankle", "shoulder", "elbow", "finger"
    rows = (
        f"{part}{i},{part} {kind}\n" for part in parts for i, kind in enumerate(("pain", "sprain"))
    )
    (tmp_path / "graph.csv").write_text("id,label\n" + "".join(rows))
    folder = kglink.train(tmp_path / "graph.csv", output=tmp_path / "out", ranker="fast", **QUICK)
    before, saved = Saved.read("fast").weights, Saved.read(folder)
    changed = {k.split(".")[0] for k in before if not np.allclose(before[k], saved.weights[k])}
    assert changed == {"terms"} and saved.training["held_out"]["invented"]
    assert kglink.link("sprained ankles", tmp_path / "graph.csv", folder)[0].label == "ankle sprain"
