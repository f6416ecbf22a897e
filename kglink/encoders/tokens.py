"""Static vectors of tokens: the encoder's input embeddings, which cost no pass through it."""

from collections.abc import Sequence

import numpy as np

from kglink.encoders.encoder import Encoder


class TokenVectors:
    """Unit vectors, converted as they are first needed."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._vectors = np.zeros(encoder.embeddings.shape, np.float32)  # untouched pages are free
        self._ready = np.zeros(len(self._vectors), bool)
        # A vocabulary lists its tokens from the commonest to the rarest.
        ranks = np.log(np.arange(len(self._vectors), dtype=np.float32) + 1)
        self.rarity = ((ranks - 4) / 6).clip(0.02, 1)

    def __getitem__(self, ids: np.ndarray) -> np.ndarray:
        if len(new := ids[~self._ready[ids]]):
            vectors = self._encoder.embeddings[new].astype(np.float32)
            self._vectors[new] = vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)
            self._ready[new] = True
        return self._vectors[ids]

    def ids(self, texts: Sequence[str], most: int) -> list[np.ndarray]:
        """The distinct tokens of each text."""
        tokenizer = self._encoder.tokenizer
        tokens = (tokenizer.encode(text, add_special_tokens=False).ids for text in texts)
        return [np.array(list(dict.fromkeys(ids))[:most], np.int32) for ids in tokens]

    def mean(self, ids: np.ndarray) -> np.ndarray:
        """The unit mean, weighted by rarity; zero for no tokens."""
        total = self.rarity[ids] @ self[ids]
        return total / (np.linalg.norm(total) + 1e-9)
