"""fastText `.bin` models, whose subwords give every spelling a vector."""

import struct
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from kg_loaders.errors import KglinkError
from kg_loaders.graph import KnowledgeGraph, prominent_entities
from kg_loaders.names import WORD
from kglink.arrays import unit
from kglink.extras import needs_extra

with needs_extra("fasttext"):
    import fasttext

# The magic number, the width, the buckets, and the counts of words and of labels.
_HEADER = struct.Struct("<i4xi28xi24x2i")
_MAGIC = 793712314


class Subwords:
    def __init__(self, path: Path) -> None:
        try:
            if not _is_whole(path):
                raise ValueError(f"{path} is cut short, or is of another kind.")
            self._model = fasttext.load_model(str(path))
        except (ValueError, OSError) as error:
            raise KglinkError(f"Name a whole .bin model that fastText wrote: {error}") from error

    def __call__(self, words: Sequence[str], lang: str | None = None) -> np.ndarray:
        return unit(np.array([self._model.get_word_vector(word.lower()) for word in words]))


def train_subwords(kg: KnowledgeGraph, folder: Path, entities: int = 200_000) -> Path:
    """Trains on a line for each prominent entity, where its names in all languages meet."""
    folder.mkdir(parents=True, exist_ok=True)
    corpus, path = folder / "corpus.txt", folder / "words.bin"
    with corpus.open("w", encoding="utf-8") as file:
        file.writelines(_lines(kg, entities))
    size = corpus.stat().st_size
    if not size:
        raise KglinkError(f"{kg.source} offers no text to train on. Load it as a store.")
    buckets = min(200_000, size)
    model = fasttext.train_unsupervised(str(corpus), minCount=2, bucket=buckets, verbose=0)
    model.save_model(str(path))
    if not _is_whole(path):
        raise OSError(f"no room for {path}")
    return path


def _is_whole(path: Path) -> bool:
    """Whether the file has room for its vectors.

    fastText checks no read or write: it reads a cut file as zeros, or until memory runs out.
    """
    with path.open("rb") as file:
        header = file.read(_HEADER.size).ljust(_HEADER.size)
    magic, width, buckets, words, labels = _HEADER.unpack(header)
    rows = words + buckets + (labels or words)
    return magic == _MAGIC and path.stat().st_size >= _HEADER.size + 4 * width * rows


def _lines(kg: KnowledgeGraph, count: int) -> Iterator[str]:
    for entity in prominent_entities(kg, count):
        aliases = (name for own in entity.aliases.values() for name in own)
        about = {**entity.descriptions, **entity.abstracts}.values()
        text = " ".join([*aliases, *entity.labels.values(), *about])
        yield " ".join(WORD.findall(text.lower())) + "\n"
