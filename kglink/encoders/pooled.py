"""One unit vector for a whole text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kglink.encoders.encoder import load_encoder
from kglink.encoders.memo import identity, remembered


def unit(vectors: Any) -> Any:
    """Rows of length 1, NumPy's or torch's. A row of zeros stays one."""
    return vectors / (vectors * vectors).sum(-1)[..., None].clip(1e-18) ** 0.5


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
