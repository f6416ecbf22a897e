"""An encoder that is being fine-tuned, and its adaptation to a graph's own text."""

import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from random import Random

import torch
from torch.nn.functional import cross_entropy

from kg_loaders.errors import KglinkError
from kglink.arrays import Array, unit
from kglink.encoders.encoder import Encoding
from kglink.encoders.transformer import TransformerEncoder
from kglink.rankers.folder import OWN
from kglink.rankers.matcher.network import Pair, token_features
from kglink.rankers.matcher.reader import Reader, text_states
from kglink.training.job import Job
from kglink.training.loop import Epoch, Tensors, chunks, fit
from kglink.training.matcher.options import Options
from kglink.training.options import digest
from kglink.training.output import save_model

ENCODER = "encoder."  # begins the names of its weights
_TEXTS_A_RUN = 32
_SHARPNESS = 20
_STEPS_AN_EPOCH = 200


class Tunable:
    def __init__(self, name: str, device: str, lower_case: bool) -> None:
        self._encoder = TransformerEncoder(name, device)
        self._model = self._encoder.model.float()
        self.reader = Reader(self._encoder, lower_case)  # the encoder as it is now, frozen
        self.weights: Tensors = {ENCODER + k: v for k, v in self._model.named_parameters()}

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
        save_model(self._model, self._encoder.original_tokenizer, folder / role)
        name = f"{role}-{digest(folder / role)[:12]}"
        (folder / role).rename(folder / name)
        return OWN + name


def adapt(job: Job[Options], pairs: Iterable[Pair], encoder: Tunable) -> list[float]:
    """The encoder learns to tell which descriptions and triples are about one entity.

    That needs no language-model head, so it suits every encoder. Returns the losses.
    """
    about = {tuple(filter(None, pair.texts[1:])) for pair in pairs}
    entities = sorted(texts for texts in about if len(texts) > 1)
    if len(entities) < 2:
        raise KglinkError("The candidates have too little text to adapt to. Leave out adapt_steps.")

    def loss(batch: Sequence[tuple[str, str]]) -> torch.Tensor:
        vectors = encoder.vectors(text for both in batch for text in both)
        first, second = (
            unit(torch.stack([vectors[text].sum(0) for text in side]))
            for side in zip(*batch, strict=True)
        )
        partners = torch.arange(len(batch), device=job.device)
        return cross_entropy(_SHARPNESS * first @ second.T, partners)

    def epoch(steps: int) -> Epoch:
        def draw(rng: Random) -> list[Sequence[tuple[str, str]]]:
            size = min(job.options.batch, len(entities))
            drawn = (texts for _ in range(steps) for texts in rng.sample(entities, size))
            return chunks([(texts[0], rng.choice(texts[1:])) for texts in drawn], size)

        return Epoch("Adapting", {ENCODER: job.options.deep_rate}, draw, loss)

    left = range(job.options.adapt_steps, 0, -_STEPS_AN_EPOCH)
    return fit(job, "adapted", encoder.weights, [epoch(min(n, _STEPS_AN_EPOCH)) for n in left])
