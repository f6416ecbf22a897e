"""The default encoder on a CPU: int8 on ONNX Runtime, with no torch."""

import os
import shutil
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from filelock import FileLock

from kg_loaders.errors import KglinkError
from kg_loaders.home import cache_folder
from kglink.encoders.encoder import DEFAULT_ENCODER, Encoding, Tokenizer
from kglink.encoders.pieces import PieceTokenizer
from kglink.encoders.rows import open_rows

_LAYOUT = "int8-2"  # changes whenever `prepare` writes something else
_TOKENS_A_RUN = 256  # more take memory and gain no speed

PROBE = "Where was Marie Curie born?"
PROBE_STATE = (0.23, 0.03, -0.18, 0.29, -0.16, 0.35, 0.09, 0.17, 0.23, -0.04, 0.27, -0.45)
"""The start of the probe's mean state, as torch computes it."""


def prepared_folder(name: str = DEFAULT_ENCODER) -> Path:
    """Holds all that the encoder needs, and works on any other machine too."""
    return cache_folder() / "encoders" / f"{name.replace('/', '--')}--{_LAYOUT}"


class QuantisedEncoder:
    def __init__(self, name: str) -> None:
        self.name = name
        folder = prepared_folder(name)
        if not folder.exists():
            self._prepare(folder)
        self._open(folder)

    def encode(self, texts: Sequence[str]) -> list[Encoding]:
        """Texts of one length run together, so that none is padded."""
        tokens = [self.tokenizer.encode(text) for text in texts]
        by_length = defaultdict(list)
        for index, text in enumerate(tokens):
            by_length[len(text)].append(index)
        encodings = {}
        for length, indices in by_length.items():
            size = max(1, _TOKENS_A_RUN // length)
            for run in (indices[i : i + size] for i in range(0, len(indices), size)):
                ids = [tokens[i].ids for i in run]
                vectors = self.embeddings[ids].astype(np.float32)
                states = self._session.run(None, {"vectors": vectors})[0]
                for i, text_ids, layers in zip(run, ids, states, strict=True):
                    encodings[i] = Encoding(text_ids, tokens[i].offsets, layers)
        return [encodings[i] for i in range(len(texts))]

    def _open(self, folder: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS") or 0)
        options.add_session_config_entry("session.force_spinning_stop", "1")
        try:
            self.tokenizer: Tokenizer = PieceTokenizer(folder)
            self.embeddings = open_rows(folder / "embeddings.npy")
            self._session = onnxruntime.InferenceSession(folder / "layers.onnx", options)
        except Exception as error:  # tokenizers and ONNX Runtime raise nothing narrower
            raise KglinkError(
                f"The prepared encoder is damaged ({error}). Delete {folder} and run again."
            ) from error

    def _prepare(self, folder: Path) -> None:
        from kglink.encoders.prepare import prepare

        draft = folder.with_name(f"{folder.name}.draft")
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if folder.exists():
                return
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            prepare(self.name, draft)
            self._open(draft)
            self._check()
            del self.embeddings  # Windows renames no folder with a mapped file in it
            draft.rename(folder)

    def _check(self) -> None:
        state = self.encode([PROBE])[0].states.mean(0)[: len(PROBE_STATE)]
        if not np.allclose(state, PROBE_STATE, atol=0.1):
            raise KglinkError(
                f"{self.name} does not give the states that kglink's rankers were trained on. "
                "Delete it from the Hugging Face cache, upgrade onnxruntime, and run again."
            )
