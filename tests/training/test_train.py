import hashlib
import json

import pytest
from click.testing import CliRunner

import kglink
from kglink.cli import main
from kglink.evaluation.gold import Example
from kglink.rankers.folder import Saved
from kglink.training.examples import split

pytestmark = pytest.mark.usefixtures("trainer")


def test_the_trainer_gets_aligned_examples_with_translations_kept_together(
    store, gold, tmp_path, trainer
):
    for seed in (0, 0, 1):
        kglink.train(store, gold, tmp_path / "out", seed=seed)
    job, again, other = trainer.jobs
    assert job.dev == again.dev != other.dev
    assert (len(job.train), len(job.dev)) == (54, 6)
    assert len({example.id.split("-")[0] for example in job.dev}) == 3
    assert {e.text[k.start : k.end] for e in [*job.train, *job.dev] for k in e.links} == {"Paris"}


def test_questions_that_share_a_text_are_held_out_together():
    rows = [("1-de", "a", "de"), ("1-fr", "b", "fr"), ("2", "c", "de"), ("2", "b", "fr")]
    rows += [(str(n), str(n), "en") for n in range(3, 12)]
    examples = [Example(id, text, (), lang) for id, text, lang in rows]
    held_out = {"".join(e.text for e in split(examples, seed)[1]) for seed in range(50)}
    assert {texts for texts in held_out if texts.isalpha()} == {"abcb"}


def test_a_dev_file_leaves_all_the_gold_for_training(store, gold, tmp_path, trainer):
    (tmp_path / "dev.jsonl").write_text('{"text": "nothing", "links": []}')
    kglink.train(store, [gold], tmp_path / "out", dev=tmp_path / "dev.jsonl")
    assert (len(trainer.jobs[0].train), len(trainer.jobs[0].dev)) == (60, 1)


def test_the_folder_records_what_made_it_but_no_path(store, gold, tmp_path):
    (tmp_path / "model").mkdir()
    folder = kglink.train(
        store, gold, tmp_path / "out", encoder=tmp_path / "model", preset="long", rate=1
    )
    made = Saved.read(folder).training
    sha256 = hashlib.sha256(gold.read_bytes()).hexdigest()
    assert made["gold"] == [{"name": "gold.jsonl", "sha256": sha256}]
    assert (made["graph"], made["preset"], made["seed"]) == ("cities", "long", 0)
    options = made["options"]
    assert (options["steps"], options["rate"], options["encoder"]["name"]) == (4, 1, "model")
    assert str(tmp_path.parent) not in json.dumps(made)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"ranker": "prior"}, "cannot be trained"),
        ({"ranker": "matcher", "gold": ()}, "needs gold"),
        ({"preset": "huge"}, "Choose from default, long"),
        ({"stpes": 1}, "'stpes' is not an option"),
        ({"steps": "many"}, "must be like 2"),
        ({"steps": -1}, "from 0 up"),
        ({"rate": float("nan")}, "from 0 up"),
        ({"seed": -1}, "seed"),
        ({"dev": "missing.jsonl"}, "missing.jsonl"),
    ],
)
def test_bad_arguments_are_refused_before_training(
    store, gold, tmp_path, trainer, arguments, message
):
    with pytest.raises(kglink.KglinkError, match=message):
        kglink.train(store, **{"gold": gold, "output": tmp_path / "out"} | arguments)
    assert not trainer.jobs
    assert list(tmp_path.iterdir()) == [gold]


def test_a_bad_gold_line_is_named_before_training(store, gold, tmp_path, trainer):
    gold.write_text(
        gold.read_text() + '\n{"text": "x", "links": [{"iri": "y", "start": 0, "end": 9}]}'
    )
    with pytest.raises(kglink.KglinkError, match=r"gold\.jsonl, line 61"):
        kglink.train(store, gold, tmp_path / "out")
    assert not trainer.jobs


def test_gold_for_another_graph_is_refused(store, gold, tmp_path):
    gold.write_text(gold.read_text().replace("urn:x:", "urn:y:"))
    with pytest.raises(kglink.KglinkError, match="urn:y:paris"):
        kglink.train(store, gold, tmp_path / "out")


def test_the_command_needs_only_a_graph_and_replaces_nothing_unasked(store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("ranker", "ranker-2"):
        result = CliRunner().invoke(main, ["train", "--kg", str(store)])
        assert result.stdout == f"Wrote the ranker to {tmp_path / name}\n"
        assert "Counting" in result.stderr


def test_the_command_passes_its_settings_on(store, gold, tmp_path, trainer):
    settings = ["--set", "steps=3", "--set", "parts=b,c", "--encoder", "other/model", "--quiet"]
    command = ["train", str(gold), "--kg", str(store), "-o", str(tmp_path / "out"), *settings]
    assert CliRunner().invoke(main, command).stderr == ""
    assert trainer.jobs[0].options == trainer.Options("other/model", 3, parts=("b", "c"))
    assert "NAME=VALUE" in CliRunner().invoke(main, [*command, "--set", "steps"]).stderr
