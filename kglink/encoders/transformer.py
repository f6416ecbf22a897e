"""Any Hugging Face encoder, frozen, on any device."""

from collections.abc import Sequence

import numpy as np
from tokenizers import Tokenizer

from kg_loaders.errors import KglinkError
from kg_loaders.home import offline
from kglink.encoders.encoder import Encoding, plain_tokenizer, tapped_layers
from kglink.extras import needs_extra

with needs_extra("train"):
    import torch
    from transformers import AutoModel, AutoTokenizer

_TEXTS_A_RUN = {"cpu": 32, "cuda": 512}


class TransformerEncoder:
    def __init__(self, name: str, device: str) -> None:
        self.name = name
        try:
            self.model = AutoModel.from_pretrained(
                name, use_safetensors=True, local_files_only=offline()
            )
            tokenizer = AutoTokenizer.from_pretrained(name, local_files_only=offline())
            self.embeddings = self.model.get_input_embeddings().weight.detach().float().numpy()
            self.model.to(device, torch.float16 if device.startswith("cuda") else torch.float32)
        except (OSError, ValueError, RuntimeError, AssertionError) as error:
            raise KglinkError(
                f"The encoder {name} could not be loaded on {device!r} ({error}). Name a Hugging "
                'Face model or a folder with safetensors weights, and "auto", "cpu" or "cuda".'
            ) from error
        self.tokenizer = plain_tokenizer(Tokenizer.from_str(tokenizer.backend_tokenizer.to_str()))

    @torch.inference_mode()
    def encode(self, texts: Sequence[str]) -> list[Encoding]:
        tokens = [self.tokenizer.encode(text) for text in texts]
        order = sorted(range(len(texts)), key=lambda i: len(tokens[i]))
        size = _TEXTS_A_RUN.get(self.model.device.type, 32)
        encodings = {}
        for run in (order[i : i + size] for i in range(0, len(order), size)):
            for i, layers in zip(run, self._layers([tokens[i].ids for i in run]), strict=True):
                encodings[i] = Encoding(tokens[i].ids, tokens[i].offsets, layers[: len(tokens[i])])
        return [encodings[i] for i in range(len(texts))]

    def _layers(self, texts: list[list[int]]) -> np.ndarray:
        rows = [torch.tensor(ids, device=self.model.device) for ids in texts]
        ids = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=-1)
        states = self.model(ids.clamp(min=0), ids >= 0, output_hidden_states=True).hidden_states
        taps = [states[i] for i in tapped_layers(len(states) - 1)]
        return torch.stack(taps, dim=2).float().cpu().numpy()
