"""An encoder that is being fine-tuned."""

import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoTokenizer

from kglink.document import Span
from kglink.encoders.encoder import tapped_layers
from kglink.encoders.transformer import TransformerEncoder
from kglink.rankers.matcher.network import Pair, token_features
from kglink.rankers.matcher.ranker import OWN_FOLDER
from kglink.rankers.matcher.reader import Reader, text_tokens
from kglink.training.matcher.epochs import Tensors
from kglink.training.options import digest

_TEXTS_A_RUN = 32


class Tunable:
    def __init__(self, name: str, device: str, lower_case: bool) -> None:
        self._encoder = TransformerEncoder(name, device)
        self._model = self._encoder.model.float()
        self.reader = Reader(self._encoder, lower_case)  # the encoder as it is now, frozen
        self.weights: Tensors = {f"encoder.{k}": v for k, v in self._model.named_parameters()}

    def layers(self, texts: Sequence[str]) -> list[tuple[torch.Tensor, Sequence[Span]]]:
        """For each text, what `Encoding.layers` and `.offsets` hold, with dropout and gradients."""
        tokens = [self._encoder.tokenizer.encode(shown) for shown in map(self.reader.shown, texts)]
        order = sorted(range(len(texts)), key=lambda i: len(tokens[i]))
        found: dict[int, torch.Tensor] = {}
        self._model.train()
        for run in (order[i : i + _TEXTS_A_RUN] for i in range(0, len(order), _TEXTS_A_RUN)):
            rows = [torch.tensor(tokens[i].ids, device=self._model.device) for i in run]
            ids = pad_sequence(rows, batch_first=True, padding_value=-1)
            states = self._model(
                ids.clamp(min=0), ids >= 0, output_hidden_states=True
            ).hidden_states
            taps = torch.stack([states[i] for i in tapped_layers(len(states) - 1)], dim=2)
            found.update(zip(run, taps, strict=True))
        self._model.eval()
        return [(found[i][: len(text)], text.offsets) for i, text in enumerate(tokens)]

    def vectors(self, texts: Iterable[str]) -> Tensors:
        """What `Reader.vectors` gives, likewise."""
        unique = list(dict.fromkeys(texts))
        return {
            text: layers[text_tokens(offsets), -1]
            for text, (layers, offsets) in zip(unique, self.layers(unique), strict=True)
        }

    def features(self, pairs: Sequence[Pair]) -> Tensors:
        return token_features(self.vectors(text for pair in pairs for text in pair.texts), pairs)

    def save(self, folder: Path, role: str) -> str:
        """Writes it below a ranker's folder, and returns its name there.

        The name depends on the content, because loaded encoders are remembered by name.
        """
        for earlier in folder.glob(f"{role}*"):
            shutil.rmtree(earlier)
        self._model.save_pretrained(folder / role)
        tokenizer = AutoTokenizer.from_pretrained(self._encoder.name, local_files_only=True)
        tokenizer.save_pretrained(folder / role)
        name = f"{role}-{digest(folder / role)[:12]}"
        (folder / role).rename(folder / name)
        return OWN_FOLDER + name
