import numpy as np
import pytest

from kglink import KglinkError
from kglink.encoders import quantised
from kglink.encoders.encoder import DEFAULT_ENCODER, load_encoder
from kglink.encoders.pooled import unit
from kglink.encoders.transformer import TransformerEncoder

TEXTS = [quantised.PROBE, "Wo liegt Mailand?", "Wo liegt Rom genau?", "我明年想去上海", ""]


def test_int8_states_are_those_of_torch():
    exact = TransformerEncoder(DEFAULT_ENCODER, "cpu").encode(TEXTS)
    for ours, theirs in zip(load_encoder(device="cpu").encode(TEXTS), exact, strict=True):
        assert (ours.ids, ours.offsets) == (theirs.ids, theirs.offsets)
        assert (unit(ours.layers) * unit(theirs.layers)).sum(-1).min() > 0.98
    probe = exact[0].states.mean(0)[: len(quantised.PROBE_STATE)]
    assert probe == pytest.approx(quantised.PROBE_STATE, abs=0.006)


def test_a_batch_changes_no_state():
    encoder = load_encoder(device="cpu")
    for text, batched in zip(TEXTS, encoder.encode(TEXTS * 3), strict=False):
        assert np.array_equal(encoder.encode([text])[0].layers, batched.layers)


def test_a_wrong_conversion_is_refused_and_not_kept(tmp_path, monkeypatch):
    monkeypatch.setenv("KGLINK_CACHE", str(tmp_path))
    monkeypatch.setattr(quantised, "PROBE_STATE", (9.0,))
    with pytest.raises(KglinkError, match="does not give the states"):
        quantised.QuantisedEncoder(DEFAULT_ENCODER)
    assert not list(tmp_path.glob("encoders/*int8-1"))
