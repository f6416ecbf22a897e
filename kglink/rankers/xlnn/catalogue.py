"""Every feature that a rule can name. A model is loaded only if a rule reads its feature."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np

from kg_loaders.errors import KglinkError
from kg_loaders.graph import Entity
from kglink.document import Document, Mention
from kglink.encoders.encoder import DEFAULT_ENCODER
from kglink.encoders.loading import Pooled
from kglink.encoders.word_vectors import WordVectors, open_word_vectors
from kglink.rankers.folder import located
from kglink.rankers.xlnn import features as f
from kglink.rankers.xlnn.features import COSINES, CandidateSet, Feature, Likelihood, cosine, each

PairFeature = Callable[[Document, Mention, Entity], float]

_registered: dict[str, Feature] = {}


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


def feature(function: PairFeature) -> PairFeature:
    """Lets rules name `function(document, mention, entity)`, which gives a value from 0 to 1."""
    usual = Settings()
    if function.__name__ in _built_in(usual, open_word_vectors(usual.encoder, "cpu"), "cpu"):
        raise KglinkError(f"kglink has a feature named {function.__name__}. Rename your function.")
    _registered[function.__name__] = each(
        lambda group: [function(group.document, group.mention, e) for e in group.entities]
    )
    return function


def catalogue(settings: Settings, vectors: WordVectors, device: str) -> dict[str, Feature]:
    return _registered | _built_in(settings, vectors, device)


def _built_in(settings: Settings, vectors: WordVectors, device: str) -> dict[str, Feature]:
    encoder, mbert = Pooled(settings.encoder, device), Pooled(settings.mbert, device, tokens=1)
    built_in: dict[str, Feature] = {
        "jaccard": each(f.jaccard),
        "levenshtein": each(f.levenshtein),
        "jaro_winkler": each(f.jaro_winkler),
        "vector": each(partial(f.vector, vectors)),
        "translation": partial(f.translation, vectors),
        "prominence": each(f.prominence),
        "exact": each(f.exact),
        "commonness": each(f.commonness),
        "main_name": each(f.main_name),
        "context": each(f.context),
        "type": each(partial(f.type_named, vectors)),
        "word_context": each(partial(f.word_context, vectors)),
        "connected": f.connected,
    }
    for name, sides in COSINES.items():
        built_in[name] = partial(cosine, encoder, sides)
        built_in[f"mbert_{name}"] = partial(cosine, mbert, sides)
    for number, model in enumerate(settings.generators, 1):
        built_in[f"generative_{number}"] = Likelihood(model, device)
    return built_in


def chosen(features: Mapping[str, Feature], names: Iterable[str]) -> dict[str, Feature]:
    try:
        return {name: features[name] for name in names}
    except KeyError as error:
        raise KglinkError(
            f"The rule reads {error}, which is no feature. Choose from {', '.join(features)}; "
            "or first import the module that registers yours with @feature."
        ) from error


def measure(sets: Sequence[CandidateSet], features: Mapping[str, Feature]) -> list[CandidateSet]:
    """The sets, with the features that their candidates lacked."""
    columns = [dict(group.candidates.features) for group in sets]
    for name, compute in features.items():
        if lacking := [i for i, own in enumerate(columns) if name not in own]:
            for i, truths in zip(lacking, compute([sets[i] for i in lacking]), strict=True):
                if not np.isfinite(values := np.array(truths, float)).all():
                    raise KglinkError(
                        f"The feature {name} is no number for {sets[i].name!r}. Give 0 to 1."
                    )
                columns[i][name] = values.clip(0, 1)
    return [
        replace(group, candidates=replace(group.candidates, features=own))
        for group, own in zip(sets, columns, strict=True)
    ]
