import json
import pickle
import resource
import shutil
import subprocess
import sys

import pytest

import kglink
from kglink import KglinkError
from kglink.document import Document
from kglink.encoders.seq2seq import Seq2Seq
from kglink.linker import run
from kglink.rankers.folder import MANIFEST, SHIPPED, WEIGHTS, load_ranker
from kglink.rankers.logic.nodes import Feature
from kglink.rankers.logic.rule import Rule
from kglink.rankers.xlnn.catalogue import feature
from kglink.rankers.xlnn.paper import SETS, paper_rule
from kglink.rankers.xlnn.ranker import learnt_rule
from kglink.training.xlnn import tuning


@pytest.fixture
def train(store, gold, tmp_path):
    def trained(**options):
        options = {"epochs": 30} | options
        return kglink.train(
            store, gold, tmp_path / "mine", ranker="xlnn", progress=False, **options
        )

    return trained


def accuracy(store, ranker, records):
    results = kglink.Linker(store, ranker).link_many([record for record, _ in records])
    return sum(r[0].iri == iri for r, (_, iri) in zip(results, records, strict=True)) / len(records)


@pytest.mark.parametrize(
    ("text", "lang", "label"),
    [
        ("Wo wurde Marie Curie geboren?", "de", "Marie Curie"),
        ("Qui a fondé Paris ?", None, "Paris"),
    ],
)
def test_the_shipped_ranker_links_raw_text(text, lang, label):
    assert label in [link.label for link in kglink.link(text, "demo", "xlnn", lang=lang)]


def test_a_name_that_the_graph_lacks_gets_no_link():
    [link] = kglink.link("Who is Zorblax Quux?", "demo", "xlnn", mentions=[(7, 19)])
    assert link.iri is None
    assert link.candidates


def test_the_explanation_is_the_computation(store):
    link = kglink.Linker(store, "xlnn").link("Is Mercury near the Sun?")[0]
    link = pickle.loads(pickle.dumps(link))
    scores = [candidate.score for candidate in link.candidates]
    assert link.explain().trace.calibration[-1].values == pytest.approx(scores[:2])
    assert 0 < sum(scores) < 1


def test_a_text_gets_the_same_links_alone_as_in_a_batch(store, records):
    linker = kglink.Linker(store, "xlnn")
    texts = [record for record, _ in records] + [
        "",
        "?",
        {"text": "\ud800 ?", "mentions": [(0, 3)]},
    ]
    assert list(linker.link_many(texts)) == [next(linker.link_many([text])) for text in texts]


def test_types_restrict_every_source_of_candidates(store):
    linker = kglink.Linker(store, "xlnn")
    [link] = linker.link("Mercury", mentions=[(0, 7)], types="http://example.org/Metal")
    assert {candidate.label for candidate in link.candidates} <= {"Mercury (element)", "Gold"}
    assert link.label == "Mercury (element)"


def test_the_shipped_ranker_needs_no_torch(store):
    code = f"""
import kglink, sys
assert kglink.Linker({store.source!r}, "xlnn", "cpu").link("Is Denmark large?")
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_rule_file_is_learnt_saved_and_can_be_trained_again(train, store, records, tmp_path):
    (tmp_path / "mine.rules").write_text("score = T(levenshtein) & (T(text_description) | T(type))")
    folder = train(rules=tmp_path / "mine.rules")
    assert accuracy(store, folder, records) == 1 > accuracy(store, "prior", records)
    rule = learnt_rule(folder)
    assert rule != Rule.read(tmp_path / "mine.rules")
    assert learnt_rule(train(rules=rule, epochs=1)).features == rule.features


def test_a_user_can_register_a_feature(train, store):
    @feature
    def dangerous(document, mention, entity):
        return "poisonous" in entity.description()

    folder = train(rules=Rule(Feature("dangerous") & Feature("levenshtein")))
    [link] = kglink.link("Mercury", store, folder, mentions=[(0, 7)], threshold=0)
    assert link.label == "Mercury (element)"
    assert link.candidates[0].evidence.features["dangerous"] == 1


def test_a_feature_of_kglink_cannot_be_replaced():
    def prominence(document, mention, entity): ...

    with pytest.raises(KglinkError, match="Rename"):
        feature(prominence)


def test_the_papers_preset_runs_and_scores_no_text_it_was_tuned_on(
    train, store, tiny, tmp_path, monkeypatch
):
    tuned, scored = {}, {}
    fine_tune, score = tuning.fine_tune, Seq2Seq.score

    def watched_tuning(job, model, pairs, epochs, folder):
        if folder.name.startswith("generative"):
            tuned[str(folder)] = {pair.target for pair in pairs}
        fine_tune(job, model, pairs, epochs, folder)

    def watched_score(self, pairs):
        scored.setdefault(self.name, {pair.target for pair in pairs})  # later come the dev texts
        return score(self, pairs)

    monkeypatch.setattr(tuning, "fine_tune", watched_tuning)
    monkeypatch.setattr(Seq2Seq, "score", watched_score)
    models = {"generators": [tiny["mbart"], tiny["mt5"]], "decoder": tiny["mbart"]}
    folder = train(preset="paper", mbert=tiny["bert"], folds=2, tuning_epochs=1, epochs=3, **models)
    assert len(tuned) == 4
    for model, texts in tuned.items():
        assert texts.isdisjoint(scored[model])
        assert len(texts | scored[model]) == 8

    moved = shutil.move(folder, tmp_path / "moved")
    [link] = kglink.link("Ist Gold teuer?", store, moved, mentions=[(4, 8)], lang="de")
    assert tuple(link.candidates[0].evidence.features) == paper_rule(SETS).features


def test_word_vectors_can_be_trained_on_the_graph(train, store):
    folder = train(word_vectors="graph", features=["base", "ctx"], epochs=1)
    [link] = kglink.link("Eiffel Towers", store, folder, mentions=[(0, 13)])
    assert {path.name for path in folder.iterdir()} == {"words.bin", MANIFEST, WEIGHTS}
    [tower] = (candidate for candidate in link.candidates if candidate.label == "Eiffel Tower")
    assert tower.evidence.features["vector"] > 0.6


def test_a_disk_that_fills_under_any_model_leaves_the_old_ranker(train, store, tiny):
    folder = train()
    old = (folder / MANIFEST).read_text()
    models = {"generators": [tiny["mt5"]], "decoder": tiny["mt5"], "word_vectors": "graph"}
    options = {"features": "base,generative", "folds": 2, "tuning_epochs": 1, "epochs": 1} | models
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    for room, changes in (100, {}), (60_000, {}), (2000, {"word_vectors": ""}):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, usual[1]))
        try:
            with pytest.raises(KglinkError, match="is as it was"):
                train(**options | changes)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)
        assert (folder / MANIFEST).read_text() == old
    names = {path.name for path in train(**options).iterdir()}
    assert names == {MANIFEST, WEIGHTS, "words.bin", "decoder", "generative_1"}
    assert kglink.link("Gold", store, folder, mentions=[(0, 4)])[0].candidates


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rules": Rule(Feature("jacard"))}, "jacard.*jaccard"),
        ({"features": "base,bert"}, "not a feature set"),
        ({"features": "generative"}, "generators"),
        ({"loss": "hinge"}, "margin"),
        ({"survivors": 0}, "2 or more"),
    ],
)
def test_bad_options_are_refused(train, options, message):
    with pytest.raises(KglinkError, match=message):
        train(**options)


def test_a_rule_edited_out_of_logic_is_refused(store, tmp_path):
    manifest = shutil.copytree(SHIPPED / "xlnn", tmp_path / "mine") / "ranker.json"
    saved = json.loads(manifest.read_text())
    saved["settings"]["rule"] = ["score = AND(0.1 * jaccard, 2 * prominence)"]
    del saved["checksums"]["settings"]
    manifest.write_text(json.dumps(saved))
    with pytest.raises(KglinkError, match=r"mine cannot be loaded.*does not act as logic"):
        kglink.Linker(store, manifest.parent)


def test_a_graph_without_an_index_is_asked_only_for_exact_names(store):
    asked = []

    class Unindexed:
        indexed, version = False, "unindexed"

        def __getattr__(self, name):
            return getattr(store, name)

        def prominent(self, count):
            return []

        def find(self, names, how="exact", limit=50, lang=None):
            asked.extend((name, how) for name in names)
            return store.find(names, how, limit)

    marked = Document.marked("Is Mercury near the Sun?", [(3, 10), (20, 23)])
    [document] = run(load_ranker("xlnn"), [marked], Unindexed()).documents()
    assert asked == [("Mercury", "exact"), ("Sun", "exact")]
    assert document.mentions[0].candidates[0].iri.endswith("planet")
