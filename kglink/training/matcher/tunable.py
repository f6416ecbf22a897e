"""An encoder that is being fine-tuned."""

import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

from transformers import AutoTokenizer

from kglink.encoders.encoder import Encoding
from kglink.encoders.transformer import TransformerEncoder
from kglink.rankers.folder import OWN
from kglink.rankers.matcher.arrays import Array
from kglink.rankers.matcher.network import Pair, token_features
from kglink.rankers.matcher.reader import Reader, text_states
from kglink.training.matcher.epochs import Tensors
from kglink.training.options import digest
from kglink.training.output import save_model

_TEXTS_A_RUN = 32


class Tunable:
    def __init__(self, name: str, device: str, lower_case: bool) -> None:
        self._encoder = TransformerEncoder(name, device)
        self._model = self._encoder.model.float()
        self.reader = Reader(self._encoder, lower_case)  # the encoder as it is now, frozen
        self.weights: Tensors = {f"encoder.{k}": v for k, v in self._model.named_parameters()}

    def encode(self, texts: Sequence[str]) -> list[Encoding]:
        """As `Reader.encode`, but the layers are tensors, with dropout and gradients."""
        tokens = [self._encoder.tokenizer.encode(shown) for shown in map(self.reader.shown, texts)]
        order = sorted(range(len(texts)), key=lambda i: len(tokens[i]))
        found: dict[int, Array] = {}
        self._model.train()
        for run in (order[i : i + _TEXTS_A_RUN] for i in range(0, len(order), _TEXTS_A_RUN)):
            found.update(zip(run, self._encoder.taps([tokens[i].ids for i in run]), strict=True))
        self._model.eval()
        return [
            Encoding(own.ids, own.offsets, found[i][: len(own)]) for i, own in enumerate(tokens)
        ]

    def vectors(self, texts: Iterable[str]) -> Tensors:
        """What `Reader.vectors` gives, likewise."""
        unique = list(dict.fromkeys(texts))
        return dict(zip(unique, map(text_states, self.encode(unique)), strict=True))

    def features(self, pairs: Sequence[Pair]) -> Tensors:
        return token_features(self.vectors(text for pair in pairs for text in pair.texts), pairs)

    def save(self, folder: Path, role: str) -> str:
        """Writes it below a ranker's folder, and returns its name there.

        The name depends on the content, because loaded encoders are remembered by name.
        """
        for earlier in folder.glob(f"{role}*"):
            shutil.rmtree(earlier)
        tokenizer = AutoTokenizer.from_pretrained(self._encoder.name, local_files_only=True)
        save_model(self._model, tokenizer, folder / role)
        name = f"{role}-{digest(folder / role)[:12]}"
        (folder / role).rename(folder / name)
        return OWN + name
