"""The one-time download and conversion of an encoder."""

import json
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from tqdm import trange

from kg_loaders.errors import KglinkError
from kg_loaders.home import offline
from kglink.encoders.bert_graph import bert_graph
from kglink.encoders.pieces import convert


def prepare(name: str, folder: Path) -> None:
    """Writes the tokenizer, the token vectors and the int8 layers of a hub model to `folder`."""
    config = json.loads(_download(name, "config.json").read_text(encoding="utf-8"))
    convert(_download(name, "tokenizer.json"), folder)
    with safe_open(_download(name, "model.safetensors"), "numpy") as weights:
        vectors = weights.get_tensor("embeddings.word_embeddings.weight")
        np.save(folder / "embeddings.npy", vectors.astype(np.float16))
        layers = trange(config["num_hidden_layers"], desc="Preparing the encoder", disable=None)
        model = bert_graph(weights.get_tensor, config, layers)
    (folder / "layers.onnx").write_bytes(model.SerializeToString())


def _download(name: str, file: str) -> Path:
    try:
        return Path(hf_hub_download(name, file, local_files_only=offline()))
    except Exception as error:  # the hub's client raises its HTTP library's errors too
        raise KglinkError(
            f"The encoder {name} could not be downloaded from huggingface.co ({error}). "
            'Try again with a network and without KGLINK_OFFLINE, or use ranker "fast".'
        ) from error
