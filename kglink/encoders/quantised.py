"""The default encoder on a CPU: downloaded and converted once, then int8 on ONNX Runtime."""

import hashlib
import json
import os
import shutil
import weakref
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from filelock import FileLock
from tqdm import trange

from kg_loaders.errors import KglinkError
from kg_loaders.home import cache_folder, offline
from kglink.cache import stored
from kglink.encoders.encoder import DEFAULT_ENCODER, REVISIONS, Encoding, Rows, Tokenizer, Tuning
from kglink.encoders.pieces import PieceTokenizer, convert

_LAYOUT = "int8-3"  # changes whenever `_prepare` writes something else
_TOKENS_A_RUN = 256  # more take memory and gain no speed

SHA256 = {
    "config.json": "6300193cb75e01cf80c96decef7187dfb33094d97cc1490b7ead6ff134476e4e",
    "tokenizer.json": "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8",
    "model.safetensors": "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
}
PROBE = "Where was Marie Curie born?"
PROBE_STATE = (0.23, 0.03, -0.18, 0.29, -0.16, 0.35, 0.09, 0.17, 0.23, -0.04, 0.27, -0.45)
"""The start of the probe's mean state, as torch computes it."""


def prepared_folder(name: str = DEFAULT_ENCODER) -> Path:
    """Holds all that the encoder needs, and works on any other machine too."""
    return cache_folder() / "encoders" / f"{name.replace('/', '--')}--{_LAYOUT}"


class QuantisedEncoder:
    def __init__(self, name: str, tuning: Tuning | None = None) -> None:
        self.name = name
        folder = prepared_folder(name)
        if not folder.exists():
            self._prepare(folder)
        self._open(folder, tuning)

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

    def word_ids(self, word: str) -> Sequence[int]:
        return self._pieces.word_ids(word)

    def _open(self, folder: Path, tuning: Tuning | None = None) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = _threads()
        options.add_session_config_entry("session.force_spinning_stop", "1")
        try:
            self._pieces = PieceTokenizer(folder)
            self.tokenizer: Tokenizer = self._pieces
            self.embeddings = open_rows(folder / "embeddings.npy")
            model = _tuned_model(folder, tuning) if tuning else folder / "layers.onnx"
            self._session = onnxruntime.InferenceSession(model, options)
        except KeyError:  # the tuning lacks a weight
            raise
        except Exception as error:  # tokenizers and ONNX Runtime raise nothing narrower
            raise KglinkError(
                f"The prepared encoder is damaged ({error}). Delete {folder} and run again."
            ) from error

    def _prepare(self, folder: Path) -> None:
        draft = folder.with_name(f"{folder.name}.draft")
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if folder.exists():
                return
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            _convert(self.name, draft)
            self._open(draft)
            self._check()
            del self.embeddings  # Windows renames no folder with a mapped file in it
            draft.rename(folder)

    def _check(self) -> None:
        state = self.encode([PROBE])[0].states.mean(0)[: len(PROBE_STATE)]
        if not np.allclose(state, PROBE_STATE, atol=0.1):
            raise KglinkError(
                f"{self.name} does not give the states that kglink's rankers were trained on. "
                "Upgrade onnxruntime, and run again."
            )


def _threads() -> int:
    """OpenMP's variable may list a count for each level of nesting. 0 lets the runtime choose."""
    count = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return int(count) if count.isdecimal() else 0


def _tuned_model(folder: Path, tuning: Tuning) -> bytes:
    def build(_: object) -> list[bytes]:
        from kglink.encoders.bert_graph import bert_graph

        config = json.loads((folder / "config.json").read_bytes())
        return [bert_graph(tuning.weight, config, range(tuning.depth)).SerializeToString()]

    return stored(f"layers {_LAYOUT} {tuning.depth}", [tuning.digest], build)[0]


def _convert(name: str, folder: Path) -> None:
    """Writes the tokenizer, the token vectors and the int8 layers of a hub model to `folder`."""
    from safetensors import safe_open

    from kglink.encoders.bert_graph import bert_graph

    config = json.loads(_download(name, "config.json").read_bytes())
    (folder / "config.json").write_text(json.dumps(config), encoding="utf-8")
    convert(_download(name, "tokenizer.json"), folder)
    with safe_open(_download(name, "model.safetensors"), "numpy") as weights:
        vectors = weights.get_tensor("embeddings.word_embeddings.weight")
        np.save(folder / "embeddings.npy", vectors.astype(np.float16))
        layers = trange(config["num_hidden_layers"], desc="Preparing the encoder", disable=None)
        model = bert_graph(weights.get_tensor, config, layers)
    (folder / "layers.onnx").write_bytes(model.SerializeToString())


def _download(name: str, file: str) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        found = hf_hub_download(name, file, revision=REVISIONS[name], local_files_only=offline())
    except Exception as error:  # the hub's client raises its HTTP library's errors too
        raise KglinkError(
            f"The encoder {name} could not be downloaded from huggingface.co ({error}). "
            'Try again with a network and without KGLINK_OFFLINE, or use ranker "fast".'
        ) from error
    with Path(found).open("rb") as content:
        if hashlib.file_digest(content, "sha256").hexdigest() != SHA256[file]:
            raise KglinkError(
                f"{found} is not the file that kglink's rankers were trained on. "
                f"Delete {name} from the Hugging Face cache, and run again."
            )
    return Path(found)


def open_rows(file: Path) -> Rows:
    mapped = np.load(file, mmap_mode="r")
    return _ReadRows(file, mapped) if hasattr(os, "pread") else mapped


class _ReadRows:
    """A memory map would take in 64 KB around each row, and so soon hold the whole table."""

    def __init__(self, file: Path, layout: np.memmap) -> None:
        self.shape, self._type = layout.shape, layout.dtype
        self._start, self._size = layout.offset, layout.strides[0]
        self._file = os.open(file, os.O_RDONLY)
        weakref.finalize(self, os.close, self._file)

    def __getitem__(self, rows: Any) -> np.ndarray:
        starts = self._start + self._size * np.asarray(rows, np.int64)
        data = b"".join([os.pread(self._file, self._size, at) for at in starts.ravel().tolist()])
        return np.frombuffer(data, self._type).reshape(*starts.shape, self.shape[1])
