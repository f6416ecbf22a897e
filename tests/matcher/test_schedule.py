"""The paper's preset: two fine-tuned encoders, and the alternating schedule."""

import numpy as np
import pytest
from safetensors.numpy import load_file

import kglink
from kglink.batch import Scores
from kglink.decoding import Ranked
from kglink.rankers.folder import Saved
from kglink.rankers.matcher.decision import decide
from kglink.training import loop
from kglink.training.matcher import trainer

BRIEF = {"preset": "paper", "rounds": 2, "adapt_steps": 3, "margin": 1, "deep_rate": 1e-3}


@pytest.fixture(scope="module")
def tuned(train, folder):
    """The ranker; and for each epoch, its title, its rates and the tensors that it changed."""
    log, run_epoch, run = [], loop._epoch, {}

    def watched(epoch, title, weights, *rest):
        tensors = [*weights.values()]
        before = [tensor.detach().clone() for tensor in tensors]
        loss = run_epoch(epoch, title, weights, *rest)
        changed = {id(t) for t, old in zip(tensors, before, strict=True) if not t.equal(old)}
        log.append((epoch.title, [*filter(None, epoch.rates.values())], changed))
        return loss

    def fit_threshold(readings, decision, fit=trainer.fit_threshold):
        ranked = (Ranked(r.batch, Scores(decide(decision, r.cues)[0]), True) for r in readings)
        run["documents"] = [document for own in ranked for document in own.documents()]
        return fit(readings, decision)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(loop, "_epoch", watched)
        patch.setattr(trainer, "fit_threshold", fit_threshold)
        return train(folder / "tuned", **BRIEF, shallow_rate=0.01), log, run["documents"]


def test_the_preset_holds_the_papers_settings():
    paper = trainer.PRESETS["paper"]
    assert (paper.character_width, paper.filters, paper.hidden, paper.triples) == (50, 100, 30, 5)
    assert (paper.search_limit, paper.margin, paper.epochs, paper.rounds) == (50, 0.5, 3, 5)
    assert (paper.shallow_rate, paper.deep_rate, paper.tagger_epochs) == (1e-3, 1e-5, 3)
    assert "bert-base" in paper.encoder


def test_the_encoder_and_the_shallow_parts_take_turns_at_their_own_rates(tuned):
    _, log, _ = tuned
    shallow, deep = ("CNN and MLP", [0.01]), ("Encoder", [0.001])
    expected = [("Adapting", [0.001]), *[shallow] * 3, *[deep, shallow] * 2]
    assert [(title, rates) for title, rates, _ in log[:-3]] == expected
    assert [title for title, _, _ in log[-3:]] == ["Tagger"] * 3
    assert all(changed for _, _, changed in log)
    changed = {title: tensors for title, _, tensors in log}
    assert changed["Encoder"].isdisjoint(changed["CNN and MLP"] | changed["Tagger"])


def test_both_encoders_are_saved_as_they_were_tuned(tuned, encoder):
    names = Saved.read(tuned[0]).settings["encoders"].values()
    folders = [encoder, *(tuned[0] / name for name in names)]
    key = "encoder.layer.0.output.dense.weight"
    assert len({load_file(f / "model.safetensors")[key].tobytes() for f in folders}) == 3


def test_saving_and_loading_changes_no_score(tuned, kg):
    folder, _, in_memory = tuned
    loaded = kglink.Linker(kg, folder).read(document.text for document in in_memory)
    before, after = (
        {(d.text, m.start, c.iri): c.score for d in ds for m in d.mentions for c in m.candidates}
        for ds in (in_memory, loaded)
    )
    assert before
    assert after == pytest.approx(before, abs=1e-6)


def test_a_run_that_is_interrupted_in_every_epoch_ends_as_a_whole_one(
    train, tuned, tmp_path, monkeypatch
):
    run_epoch, begun = loop._epoch, []

    def interrupted_once(epoch, title, weights, *rest):
        loss = run_epoch(epoch, title, weights, *rest)
        begun.append(title)
        if begun.count(title) == 1:
            raise KeyboardInterrupt
        return loss

    monkeypatch.setattr(loop, "_epoch", interrupted_once)
    for _ in tuned[1]:
        with pytest.raises(KeyboardInterrupt):
            train(tmp_path / "out", **BRIEF, shallow_rate=0.01)
    resumed, whole = (
        Saved.read(train(tmp_path / "out", **BRIEF, shallow_rate=0.01)),
        Saved.read(tuned[0]),
    )
    assert len(begun) == 2 * len(tuned[1])
    np.testing.assert_equal(dict(resumed.weights), dict(whole.weights))
    assert resumed.settings == whole.settings


def test_adapting_teaches_the_encoder_which_texts_go_together(train, tmp_path):
    folder = train(tmp_path / "out", adapt_steps=30, deep_rate=0.003, epochs=1, tagger_epochs=1)
    untaught = train(tmp_path / "other", adapt_steps=30, deep_rate=0, epochs=1, tagger_epochs=1)
    taught, untaught = (
        Saved.read(f).training["losses"]["adaptation"][0] for f in (folder, untaught)
    )
    assert taught < 0.7 * untaught


def test_gold_with_no_choice_in_it_is_refused(kg, encoder, tmp_path):
    (tmp_path / "gold.jsonl").write_text(
        '{"text": "minnesota", "links": [{"iri": "urn:x:minnesota"}]}'
    )
    with pytest.raises(kglink.KglinkError, match="nothing to learn"):
        kglink.train(
            kg, tmp_path / "gold.jsonl", tmp_path / "out", ranker="matcher", encoder=encoder
        )
