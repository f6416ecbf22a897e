"""The models and sizes of an xLNN-EL ranker."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from kglink.encoders.encoder import DEFAULT_ENCODER
from kglink.rankers.folder import located


@dataclass(frozen=True)
class Settings:
    """A model is a Hugging Face name or a path. `./` begins a path in the ranker's own folder."""

    encoder: str = DEFAULT_ENCODER
    word_vectors: str = ""  # a .vec or .bin file; if none, the encoder's
    mbert: str = "google-bert/bert-base-multilingual-cased"
    generators: tuple[str, ...] = ()
    decoder: str = ""  # if none, candidates come from names and pivots alone
    decoder_entities: int = 200_000
    beams: int = 5
    candidates: int = 250
    survivors: int = 6
    description_words: int = 20

    def within(self, folder: Path) -> Self:
        return replace(
            self,
            word_vectors=located(self.word_vectors, folder),
            generators=tuple(located(model, folder) for model in self.generators),
            decoder=located(self.decoder, folder),
        )
