"""fastText `.bin` models, whose subwords give every spelling a vector."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from kg_loaders.errors import KglinkError
from kg_loaders.graph import KnowledgeGraph
from kg_loaders.names import WORD
from kglink.candidates.prominent import prominent_entities
from kglink.encoders.pooled import unit
from kglink.extras import needs_extra

with needs_extra("fasttext"):
    import fasttext


class Subwords:
    def __init__(self, path: Path) -> None:
        try:
            self._model = fasttext.load_model(str(path))
        except ValueError as error:
            raise KglinkError(f"{error} Name a .bin model that fastText wrote.") from error

    def __call__(self, words: Sequence[str], lang: str | None = None) -> np.ndarray:
        return unit(np.array([self._model.get_word_vector(word.lower()) for word in words]))


def train_subwords(kg: KnowledgeGraph, path: Path, entities: int = 200_000) -> None:
    """Trains on a line for each prominent entity, where its names in all languages meet."""
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        corpus, draft = Path(folder, "corpus.txt"), Path(folder, "draft.bin")
        with corpus.open("w", encoding="utf-8") as file:
            file.writelines(_lines(kg, entities))
        size = corpus.stat().st_size
        if not size:
            raise KglinkError(f"{kg.source} offers no text to train on. Load it as a store.")
        buckets = min(200_000, size)
        model = fasttext.train_unsupervised(str(corpus), minCount=2, bucket=buckets, verbose=0)
        model.save_model(str(draft))
        draft.replace(path)


def _lines(kg: KnowledgeGraph, count: int) -> Iterator[str]:
    for entity in prominent_entities(kg, count):
        aliases = (name for own in entity.aliases.values() for name in own)
        about = {**entity.descriptions, **entity.abstracts}.values()
        text = " ".join([*aliases, *entity.labels.values(), *about])
        yield " ".join(WORD.findall(text.lower())) + "\n"
