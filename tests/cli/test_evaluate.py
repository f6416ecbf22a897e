import json

import openpyxl
import pytest
from click.testing import CliRunner

from kglink.cli import main
from kglink.evaluation.gold import read_gold


@pytest.fixture
def evaluate(tmp_path):
    gold = tmp_path / "gold.jsonl"
    gold.write_text(
        '{"text": "Nairobi", "links": [{"iri": "wd:Q3870", "start": 0, "end": 7}]}\n'
        '{"text": "Georgia", "links": [{"iri": "wd:Q1428", "start": 0, "end": 7}]}\n'
    )
    command = ["evaluate", str(gold), "--kg", "demo", "--ranker", "prior", "--mentions-given"]
    return lambda *more: CliRunner().invoke(main, [*command, *more], catch_exceptions=False).stdout


def test_a_pipe_gets_figures_and_a_file_the_predictions(evaluate, tmp_path):
    figures = json.loads(evaluate("--predictions", str(tmp_path / "links.jsonl")))
    assert (figures["accuracy"], figures["causes"]) == (0.5, {"ranking": 1})
    assert "misses" not in figures
    lines = (tmp_path / "links.jsonl").read_text().splitlines()
    assert [json.loads(line)["id"] for line in lines] == ["1", "2"]


def test_errors_are_listed_with_their_cause(evaluate):
    assert json.loads(evaluate("--errors"))["misses"][0]["rank"] == 2
    first, *rest = evaluate("--errors", "--format", "table").splitlines()
    assert first.split()[:3] == ["ranking", "2", "Georgia"]
    assert ["accuracy", "0.5000"] in [line.split() for line in rest]


def test_the_csv_of_link_is_gold(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.csv").write_text("text,label\n@Nairobi,a\n???,b\n")
    options = ["--kg", "demo", "--ranker", "prior"]
    CliRunner().invoke(main, ["link", *options, "--whole", "-i", "in.csv", "-o", "gold.csv"])
    linked, none = read_gold("gold.csv")
    assert [linked.text[k.start : k.end] for k in linked.links] == [linked.text] == ["@Nairobi"]
    assert none.links == ()
    scored = CliRunner().invoke(main, ["evaluate", "gold.csv", *options, "--mentions-given"])
    assert json.loads(scored.stdout)["accuracy"] == 1


def test_a_workbook_holds_texts_or_gold(tmp_path):
    book = openpyxl.Workbook()
    for row in (["My gold"], [], ["Text", "IRI", "Start", "End"], ["Zürich", "Q72", 0, 6]):
        book.active.append(row)
    book.save(path := str(tmp_path / "gold.xlsx"))
    linked = CliRunner().invoke(
        main, ["link", "--kg=demo", "--ranker=prior", "--whole", "-i", path]
    )
    [link], [example] = json.loads(linked.stdout)["links"], read_gold(path)
    assert [(k.iri, k.start, k.end) for k in example.links] == [(link["iri"], 0, 6)]
