"""Any Hugging Face encoder, on any device, to link with or to fine-tune."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import tokenizers

from kg_loaders.errors import KglinkError
from kg_loaders.home import offline
from kglink.encoders.encoder import (
    REVISIONS,
    WEIGHT_RANGE,
    Encoding,
    Rows,
    Tokenizer,
    Tuning,
    plain_tokenizer,
    quantised,
    tapped_layers,
)
from kglink.extras import needs_extra

with needs_extra("train"):
    import torch
    from transformers import AutoModel, AutoTokenizer

_TOKENS_A_RUN = {"cpu": 1 << 10, "cuda": 1 << 15}  # padding included


class TransformerEncoder:
    def __init__(self, name: str, device: str, tuning: Tuning | None = None) -> None:
        """With a `tuning`, the model has only its first layers."""
        self.name = name
        source: dict[str, Any] = {"revision": REVISIONS.get(name), "local_files_only": offline()}
        try:
            self.model = AutoModel.from_pretrained(name, use_safetensors=True, **source)
            self.original_tokenizer = tokenizer = AutoTokenizer.from_pretrained(name, **source)
            if tuning:
                self._apply(tuning)
            vectors = self.model.get_input_embeddings().weight
            self.embeddings: Rows = vectors.detach().float().numpy()
            self.model.to(device, torch.float16 if device.startswith("cuda") else torch.float32)
        except (OSError, ValueError, RuntimeError, AssertionError) as error:
            raise KglinkError(
                f"The encoder {name} could not be loaded on {device!r} ({error}). Name a Hugging "
                'Face model or a folder with safetensors weights, and "auto", "cpu" or "cuda".'
            ) from error
        own = tokenizers.Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
        self.tokenizer: Tokenizer = plain_tokenizer(own)

    def _apply(self, tuning: Tuning) -> None:
        layers = (m for m in self.model.modules() if isinstance(m, torch.nn.ModuleList))
        del next(layers)[tuning.depth :]
        names = (name for name in tuning.weights if not name.endswith(".scale"))
        weights = {name: torch.from_numpy(tuning.weight(name)) for name in names}
        self.model.load_state_dict(weights, strict=False)

    def tunable(self) -> dict[str, torch.Tensor]:
        """All weights but the token vectors, which are most of the model, and the pooler's."""
        vectors = self.model.get_input_embeddings().weight.requires_grad_(False)
        named = self.model.named_parameters()
        return {k: v for k, v in named if v is not vectors and not k.startswith("pooler.")}

    def tuned_weights(self) -> dict[str, np.ndarray]:
        """Those of `tunable`, for a `Tuning`."""
        weights: dict[str, np.ndarray] = {}
        for name, tensor in self.tunable().items():
            array = tensor.detach().cpu().numpy()
            is_dense = array.ndim == 2 and "embeddings" not in name
            small = {name: array.astype(np.float16)}
            weights |= quantised(name, array, WEIGHT_RANGE) if is_dense else small
        return weights

    def word_ids(self, word: str) -> Sequence[int]:
        return self.tokenizer.encode(word, add_special_tokens=False).ids

    @torch.inference_mode()
    def encode(self, texts: Sequence[str]) -> list[Encoding]:
        tokens = [self.tokenizer.encode(text) for text in texts]
        size = _TOKENS_A_RUN.get(self.model.device.type, _TOKENS_A_RUN["cpu"])
        encodings = {}
        for run in _runs([*map(len, tokens)], size):
            states = self.taps([tokens[i].ids for i in run]).cpu().float().numpy()
            for i, layers in zip(run, states, strict=True):
                encodings[i] = Encoding(tokens[i].ids, tokens[i].offsets, layers[: len(tokens[i])])
        return [encodings[i] for i in range(len(texts))]

    def taps(self, texts: list[list[int]]) -> torch.Tensor:
        """(texts, tokens, 3, width): the states at the tapped layers, padded at the end."""
        rows = [torch.tensor(ids) for ids in texts]
        ids = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=-1)
        ids = ids.to(self.model.device)
        states = self.model(ids.clamp(min=0), ids >= 0, output_hidden_states=True).hidden_states
        return torch.stack([states[i] for i in tapped_layers(len(states) - 1)], dim=2)


def _runs(lengths: Sequence[int], size: int) -> Iterator[list[int]]:
    """The texts' positions, the longest first, in runs of at most `size` tokens once padded."""
    order = sorted(range(len(lengths)), key=lambda i: -lengths[i])
    first = 0
    while first < len(order):
        yield order[first : (first := first + max(1, size // max(1, lengths[order[first]])))]
