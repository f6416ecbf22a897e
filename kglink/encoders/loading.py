"""Which encoder runs where, and whole texts as single vectors."""

import importlib.util
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from kg_loaders.errors import KglinkError
from kglink.arrays import unit
from kglink.cache import identity, remembered
from kglink.encoders.encoder import DEFAULT_ENCODER, Encoder, Tuning


def load_encoder(
    name: str = DEFAULT_ENCODER, device: str = "auto", tuning: Tuning | None = None
) -> Encoder:
    """The default encoder on a CPU needs no torch. Any other model, or a GPU, does."""
    return _load(name, resolved(device), tuning)


@lru_cache(8)
def _load(name: str, device: str, tuning: Tuning | None) -> Encoder:
    if name == DEFAULT_ENCODER and device == "cpu":
        from kglink.encoders.quantised import QuantisedEncoder

        return QuantisedEncoder(name, tuning)
    from kglink.encoders.transformer import TransformerEncoder

    return TransformerEncoder(name, device, tuning)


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


@dataclass(frozen=True)
class Pooled:
    """The mean of a text's first `tokens` states: 1 for [CLS], None for all."""

    model: str
    device: str
    tokens: int | None = None

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        return remembered(f"{identity(self.model)} {self.device} {self.tokens}", texts, self.afresh)

    def afresh(self, texts: list[str]) -> np.ndarray:
        """Leaves nothing on disk."""
        encodings = load_encoder(self.model, self.device).encode(texts)
        return unit(np.array([encoding.states[: self.tokens].mean(0) for encoding in encodings]))
