import numpy as np
import pytest

from kglink import KglinkError
from kglink.candidates.decoder import Decoder, Trie, marked, tagged
from kglink.encoders.seq2seq import Pair, Seq2Seq
from kglink.evaluation.gold import Example
from kglink.rankers.xlnn.features import Likelihood
from kglink.training.job import Job
from kglink.training.xlnn.options import Options
from kglink.training.xlnn.tuning import fine_tune, folds_of, naming_pairs

both = pytest.mark.parametrize("model", ["mbart", "mt5"])


@pytest.fixture
def job(store, tmp_path):
    return Job(store, [], [], Options(tuning_rate=0.01), None, tmp_path, show_progress=False)


@both
def test_equation_3_is_the_models_own_loss_in_any_batch(tiny, model):
    writer = Seq2Seq(tiny[model], "cpu")
    writer.tokenizer.src_lang, writer.tokenizer.tgt_lang = "en_XX", "de_DE"
    pairs = [Pair("a big cat", "Wo?", "en", "de"), Pair("a car", "Wer baut ihn?", "en", "de")]
    for pair, (likelihood, length) in zip(pairs, writer.score(pairs), strict=True):
        inputs = writer.tokenizer(pair.source, text_target=pair.target, return_tensors="pt")
        assert length == inputs["labels"].numel()
        assert -likelihood / length == pytest.approx(writer.model(**inputs).loss.item(), abs=1e-4)


def test_mbart_is_told_the_language(tiny):
    writer = Seq2Seq(tiny["mbart"], "cpu")
    firsts = [writer.tokens("x", lang)[0] for lang in ("fr", "it-CH", None, "tlh")]
    assert writer.tokenizer.convert_ids_to_tokens(firsts) == ["fr_XX", "it_IT", "en_XX", "en_XX"]


@both
def test_tuning_teaches_which_description_goes_with_a_text(job, tiny, model, exact, tmp_path):
    sets = [exact("[Jaguar] rrr"), exact("[Jaguar] zzz")]
    pairs = [Pair(c.descriptions[row], c.text, "en") for row, c in enumerate(sets)]
    fine_tune(job, tiny[model], pairs, epochs=80, folder=tmp_path / "tuned")
    first, second = Likelihood(str(tmp_path / "tuned"), "cpu")(sets)
    assert first[0] == second[1] == 1
    assert max(first[1], second[0]) < 0.9


def test_a_missing_model_is_named(tmp_path):
    with pytest.raises(KglinkError, match="could not be loaded"):
        Seq2Seq(str(tmp_path), "cpu")


def test_translations_and_equal_texts_share_a_fold():
    rows = [("1-de", "a", "de"), ("1-fr", "b", "fr"), ("2", "c", "de"), ("2", "b", "fr")]
    rows += [(str(n), str(n), "en") for n in range(3, 9)]
    examples = [Example(id, text, (), lang) for id, text, lang in rows]
    for seed in range(10):
        folds = folds_of(examples, 3, seed)
        assert folds["a"] == folds["b"] == folds["c"]
        assert set(folds.values()) == {0, 1, 2}


def test_the_trie_offers_what_a_scan_would():
    random = np.random.default_rng(0)
    rows = [tuple(random.choice([0, 1, 55_296, 250_000], random.integers(1, 5))) for _ in range(99)]
    trie = Trie((row, str(row)) for row in rows)
    for prefix in {row[:n] for row in rows for n in range(5)}:
        n = len(prefix)
        assert trie.following(prefix) == sorted({r[n] for r in rows if r[:n] == prefix != r})
        assert trie.names(prefix) == [str(prefix)] * (prefix in rows)


@both
def test_the_decoder_writes_only_names_and_scores_them_as_mgenre(tiny, model, store, batch):
    writer = Seq2Seq(tiny[model], "cpu")
    found = Decoder(writer, 100, beams=12)(batch("Is [Gold] dear?"))
    assert sorted(found.iri) == sorted(store)
    names = [tagged("Sun", "en"), tagged("Sonne", "de")]
    scores = writer.score([Pair(marked("Is ", "Gold", " dear?"), name) for name in names])
    [sun] = found.similarity[found.iri == "http://example.org/sun"]
    assert sun == pytest.approx(np.logaddexp(*scores[:, 0] / scores[:, 1] ** 0.5), abs=1e-3)


def test_the_decoder_learns_from_the_graph_alone(job, tiny, store, tmp_path):
    pairs = naming_pairs(store, 100)
    assert any("[START] Sonne [END]" in p.source and p.target == "Sonne >> de" for p in pairs)
    before = Seq2Seq(tiny["mt5"], "cpu").score(pairs)[:, 0].sum()
    fine_tune(job, tiny["mt5"], pairs, epochs=20, folder=tmp_path / "tuned")
    assert Seq2Seq(str(tmp_path / "tuned"), "cpu").score(pairs)[:, 0].sum() > before / 2
