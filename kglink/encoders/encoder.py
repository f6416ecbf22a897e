"""What every encoder offers, and which one runs where."""

import importlib.util
import re
import shutil
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Protocol

import numpy as np
import tokenizers

from kg_loaders.errors import KglinkError
from kglink.document import Document, Span
from kglink.encoders.rows import Rows

DEFAULT_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MAX_TOKENS = 512


@dataclass(frozen=True, slots=True)
class Encoding:
    """A text's tokens, the special ones at both ends included."""

    ids: Sequence[int]
    offsets: Sequence[Span]  # (0, 0) for a special token
    layers: np.ndarray  # (tokens, 3, width): the states at each of `tapped_layers`

    @property
    def states(self) -> np.ndarray:
        """The last layer."""
        return self.layers[:, -1]


class Tokenizer(Hashable, Protocol):
    def encode(self, text: str, /, *, add_special_tokens: bool = True) -> tokenizers.Encoding:
        """Pads nothing, and cuts at MAX_TOKENS."""


class Encoder(Protocol):
    name: str
    tokenizer: Tokenizer
    embeddings: Rows  # (vocabulary, width): each token's input vector

    def encode(self, texts: Sequence[str]) -> list[Encoding]: ...


def tapped_layers(depth: int) -> list[int]:
    """A third, two thirds and all of the way up. Lower layers know more about where names end."""
    return [-(-depth * third // 3) for third in (1, 2, 3)]


def plain_tokenizer(tokenizer: tokenizers.Tokenizer) -> tokenizers.Tokenizer:
    tokenizer.no_padding()
    tokenizer.enable_truncation(MAX_TOKENS)
    tokenizer.encode_special_tokens = True  # "<s>" in a user's text stays text
    return tokenizer


def load_encoder(name: str = DEFAULT_ENCODER, device: str = "auto") -> Encoder:
    """The default encoder on a CPU needs no torch. Any other model, or a GPU, does."""
    return _load(name, resolved(device))


@cache
def _load(name: str, device: str) -> Encoder:
    if name == DEFAULT_ENCODER and device == "cpu":
        from kglink.encoders.quantised import QuantisedEncoder

        return QuantisedEncoder(name)
    from kglink.encoders.transformer import TransformerEncoder

    return TransformerEncoder(name, device)


def check_device(device: str) -> None:
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", str(device)):
        raise KglinkError(f'{device!r} is no device. Choose "auto", "cpu" or "cuda".')


def resolved(device: str) -> str:
    return best_device() if device == "auto" else device


@cache
def best_device() -> str:
    """Imports torch, which takes seconds, only on a machine with NVIDIA's driver."""
    if shutil.which("nvidia-smi") and importlib.util.find_spec("transformers"):
        import transformers

        if transformers.utils.is_torch_cuda_available():
            return "cuda"
    return "cpu"


def encodings(documents: Sequence[Document], encoder: Encoder) -> list[Encoding]:
    """Encodes each document once, however many stages ask."""
    new = [document for document in documents if encoder not in document.shared]
    for document, encoding in zip(new, encoder.encode([d.readable for d in new]), strict=True):
        document.shared[encoder] = encoding
    return [document.shared[encoder] for document in documents]
