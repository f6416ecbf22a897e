"""What every encoder offers, and which one runs where."""

import importlib.util
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Protocol

import numpy as np
from tokenizers import Tokenizer

from kglink.document import Document, Span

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


class Encoder(Protocol):
    name: str
    tokenizer: Tokenizer  # pads nothing, and cuts at MAX_TOKENS
    embeddings: np.ndarray  # (vocabulary, width): each token's input vector

    def encode(self, texts: Sequence[str]) -> list[Encoding]: ...


def tapped_layers(depth: int) -> list[int]:
    """A third, two thirds and all of the way up. Lower layers know more about where names end."""
    return [-(-depth * third // 3) for third in (1, 2, 3)]


def plain_tokenizer(tokenizer: Tokenizer) -> Tokenizer:
    tokenizer.no_padding()
    tokenizer.enable_truncation(MAX_TOKENS)
    tokenizer.encode_special_tokens = True  # "<s>" in a user's text stays text
    return tokenizer


@cache
def load_encoder(name: str = DEFAULT_ENCODER, device: str = "auto") -> Encoder:
    """The default encoder on a CPU needs no torch. Any other model, or a GPU, does."""
    if device == "auto":
        device = best_device()
    if name == DEFAULT_ENCODER and device == "cpu":
        from kglink.encoders.quantised import QuantisedEncoder

        return QuantisedEncoder(name)
    from kglink.encoders.transformer import TransformerEncoder

    return TransformerEncoder(name, device)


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
