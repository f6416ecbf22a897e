"""Any Hugging Face encoder, frozen, on any device."""

from collections.abc import Iterator, Sequence

import tokenizers

from kg_loaders.errors import KglinkError
from kg_loaders.home import offline
from kglink.encoders.encoder import Encoding, Tokenizer, plain_tokenizer, tapped_layers
from kglink.encoders.rows import Rows
from kglink.extras import needs_extra

with needs_extra("train"):
    import torch
    from transformers import AutoModel, AutoTokenizer

_TOKENS_A_RUN = {"cpu": 1 << 10, "cuda": 1 << 15}  # padding included


class TransformerEncoder:
    def __init__(self, name: str, device: str) -> None:
        self.name = name
        try:
            self.model = AutoModel.from_pretrained(
                name, use_safetensors=True, local_files_only=offline()
            )
            tokenizer = AutoTokenizer.from_pretrained(name, local_files_only=offline())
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
