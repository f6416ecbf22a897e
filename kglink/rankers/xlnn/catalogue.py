"""Every feature that a rule can name. A model is loaded only if a rule reads its feature."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

import numpy as np

from kg_loaders.errors import KglinkError
from kg_loaders.graph import Entity
from kglink.document import Document, Mention
from kglink.encoders.pooled import Pooled
from kglink.encoders.word_vectors import WordVectors, open_word_vectors
from kglink.features import likeness, standing, surroundings
from kglink.features.contest import Contest, Feature, each
from kglink.features.language_models import COSINES, Likelihood, cosine
from kglink.rankers.xlnn.settings import Settings

PairFeature = Callable[[Document, Mention, Entity], float]

_registered: dict[str, Feature] = {}


def feature(function: PairFeature) -> PairFeature:
    """Lets rules name `function(document, mention, entity)`, which gives a value from 0 to 1."""
    usual = Settings()
    if function.__name__ in _built_in(usual, open_word_vectors(usual.encoder, "cpu"), "cpu"):
        raise KglinkError(f"kglink has a feature named {function.__name__}. Rename your function.")
    _registered[function.__name__] = each(
        lambda contest: [function(contest.document, contest.mention, e) for e in contest.entities]
    )
    return function


def catalogue(settings: Settings, vectors: WordVectors, device: str) -> dict[str, Feature]:
    return _registered | _built_in(settings, vectors, device)


def _built_in(settings: Settings, vectors: WordVectors, device: str) -> dict[str, Feature]:
    encoder, mbert = Pooled(settings.encoder, device), Pooled(settings.mbert, device, tokens=1)
    built_in: dict[str, Feature] = {
        "jaccard": each(likeness.jaccard),
        "levenshtein": each(likeness.levenshtein),
        "jaro_winkler": each(likeness.jaro_winkler),
        "vector": each(partial(likeness.vector, vectors)),
        "translation": partial(likeness.translation, vectors),
        "prominence": each(standing.prominence),
        "exact": each(standing.exact),
        "commonness": each(standing.commonness),
        "main_name": each(standing.main_name),
        "context": each(surroundings.context),
        "type": each(partial(surroundings.type_named, vectors)),
        "word_context": each(partial(surroundings.word_context, vectors)),
        "connected": surroundings.connected,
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


def measure(contests: Sequence[Contest], features: Mapping[str, Feature]) -> None:
    """Adds the values that the contests still lack."""
    for name, compute in features.items():
        if lacking := [contest for contest in contests if name not in contest.values]:
            for contest, scores in zip(lacking, compute(lacking), strict=True):
                values = np.array(scores, float)
                if not np.isfinite(values).all():
                    raise KglinkError(
                        f"The feature {name} is no number for {contest.name!r}. Give 0 to 1."
                    )
                contest.values[name] = values.clip(0, 1)
