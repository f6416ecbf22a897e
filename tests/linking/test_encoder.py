import os
import random
import subprocess
import sys

import numpy as np
import pytest
import torch
import transformers

from kglink import KglinkError
from kglink.arrays import unit
from kglink.encoders import loading, quantised, transformer
from kglink.encoders.encoder import DEFAULT_ENCODER, MAX_TOKENS, Tuning
from kglink.encoders.loading import load_encoder

TEXTS = [quantised.PROBE, "Wo liegt Mailand?", "Wo liegt Rom genau?", "我明年想去上海", ""]


@pytest.fixture(scope="module")
def exact():
    return transformer.TransformerEncoder(DEFAULT_ENCODER, "cpu")


def least_cosine(one, other):
    assert [(e.ids, e.offsets) for e in one] == [(e.ids, e.offsets) for e in other]
    return min(
        (unit(a.layers) * unit(b.layers)).sum(-1).min() for a, b in zip(one, other, strict=True)
    )


def test_int8_states_are_those_of_torch(exact):
    states = exact.encode(TEXTS)
    assert least_cosine(load_encoder(device="cpu").encode(TEXTS), states) > 0.98
    probe = states[0].states.mean(0)[: len(quantised.PROBE_STATE)]
    assert probe == pytest.approx(quantised.PROBE_STATE, abs=0.006)


def test_tuned_layers_give_the_same_states_in_int8_and_in_torch(exact):
    weights = transformer.TransformerEncoder(
        DEFAULT_ENCODER, "cpu", Tuning.of(2, {})
    ).tuned_weights()
    weights["encoder.layer.1.output.LayerNorm.weight"] *= -1
    tuning = Tuning.of(2, weights)
    tuned = transformer.TransformerEncoder(DEFAULT_ENCODER, "cpu", tuning).encode(TEXTS)
    assert least_cosine(load_encoder(device="cpu", tuning=tuning).encode(TEXTS), tuned) > 0.98
    assert least_cosine(exact.encode(TEXTS), tuned) < 0


def test_a_download_that_is_not_the_pinned_file_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("KGLINK_CACHE", str(tmp_path))
    monkeypatch.setitem(quantised.SHA256, "config.json", "0" * 64)
    with pytest.raises(KglinkError, match="is not the file that"):
        quantised.QuantisedEncoder(DEFAULT_ENCODER)
    assert not quantised.prepared_folder().exists()


def test_tokens_and_their_vectors_are_the_models_own(exact):
    ours, rng = load_encoder(device="cpu"), random.Random(0)
    planes = (32, 33), (0, 0x250), (0, 0xD000), (0x1F000, 0x1FA00)
    noise = [
        "".join(chr(rng.randrange(*rng.choice(planes))) for _ in range(12)) for _ in range(500)
    ]
    for text in [*noise, "  ", "a ▁b", "ﬁn ½ ㍿ e\u0301", "\ufeffhi\u200b x\xa0y", "a b " * 600]:
        for special in True, False:
            a, b = (e.tokenizer.encode(text, add_special_tokens=special) for e in (ours, exact))
            assert (a.ids, a.offsets) == (b.ids, b.offsets)
    assert len(a) == MAX_TOKENS
    for word in "Dänischen", "ﬁn", "東京タワー", "R2D2":
        assert ours.word_ids(word) == exact.word_ids(word)
    assert ours.tokenizer.encode("<s> </s>").ids.count(0) == 1
    ids = np.array([[0, 7], [250_001, 7]], np.int32)
    assert np.array_equal(ours.embeddings[ids], exact.embeddings[ids].astype(np.float16))


def test_a_batch_changes_no_state():
    ours = load_encoder(device="cpu")
    for text, batched in zip(TEXTS, ours.encode(TEXTS * 3), strict=False):
        assert np.array_equal(ours.encode([text])[0].layers, batched.layers)


def test_texts_run_by_length_and_come_back_in_order(exact, monkeypatch):
    alone, runs, taps = [exact.encode([text])[0] for text in TEXTS], [], exact.taps
    monkeypatch.setitem(transformer._TOKENS_A_RUN, "cpu", 20)
    monkeypatch.setattr(exact, "taps", lambda ids: runs.append([*map(len, ids)]) or taps(ids))
    assert least_cosine(exact.encode(TEXTS), alone) > 0.9999
    lengths = [length for run in runs for length in run]
    assert lengths == sorted(lengths, reverse=True)
    assert 1 < len(runs) < len(TEXTS)
    assert all(len(run) * max(run) <= 20 for run in runs)


def test_auto_takes_a_gpu_in_half_precision(exact, monkeypatch):
    """The model is only told to move: its halved weights run on the processor."""
    moves = []
    monkeypatch.setattr(loading.shutil, "which", lambda program: program)
    monkeypatch.setattr(transformers.utils, "is_torch_cuda_available", lambda: True)
    monkeypatch.setattr(
        transformers.PreTrainedModel, "to", lambda model, *to: moves.append(to) or model.half()
    )
    for name in "best_device", "_load":  # without their caches
        monkeypatch.setattr(loading, name, getattr(loading, name).__wrapped__)
    halved = load_encoder().encode(TEXTS)
    assert moves == [("cuda", torch.float16)]
    assert halved[0].layers.dtype == np.float32
    assert least_cosine(halved, exact.encode(TEXTS)) > 0.999


def test_an_encoder_is_loaded_once_however_it_is_named():
    assert load_encoder() is load_encoder(DEFAULT_ENCODER, loading.best_device())


def test_of_two_first_runs_one_prepares_and_shows_progress(tmp_path):
    script = (
        "import sys; from kglink.encoders import quantised as q; sys.stderr.isatty = lambda: True;"
        "print(flush=True); input();"
        "print(q.QuantisedEncoder(q.DEFAULT_ENCODER).encode([q.PROBE])[0].layers.sum())"
    )
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    environment = os.environ | {"KGLINK_CACHE": str(tmp_path)}
    command = [sys.executable, "-c", script]
    both = [subprocess.Popen(command, env=environment, text=True, **pipes) for _ in range(2)]
    for process in both:
        process.stdout.readline()
    for process in both:  # they set off together
        print(file=process.stdin, flush=True)
    outputs, errors = zip(*(process.communicate() for process in both), strict=True)
    expected = load_encoder(device="cpu").encode([quantised.PROBE])[0].layers.sum()
    assert [float(output) for output in outputs] == pytest.approx([expected] * 2), errors
    assert sorted("Preparing the encoder" in error for error in errors) == [False, True]


def test_a_wrong_conversion_is_refused_and_not_kept(tmp_path, monkeypatch):
    monkeypatch.setenv("KGLINK_CACHE", str(tmp_path))
    monkeypatch.setattr(quantised, "PROBE_STATE", (9.0,))
    with pytest.raises(KglinkError, match="does not give the states"):
        quantised.QuantisedEncoder(DEFAULT_ENCODER)
    assert not quantised.prepared_folder().exists()
