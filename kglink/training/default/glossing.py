"""Learns the space of names, from a graph's own translations and aliases and from the lessons."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from rapidfuzz import fuzz
from torch.nn.functional import cross_entropy, embedding_bag

from kg_loaders.graph import KnowledgeGraph
from kg_loaders.names import key, without_qualifier
from kglink.encoders.encoder import Encoder
from kglink.encoders.name_space import mention_places, mention_states, name_tokens, token_places
from kglink.encoders.pooled import unit
from kglink.evaluation.gold import GoldLink
from kglink.mentions.spans import Array, Weights
from kglink.training.default.cast import by_prominence
from kglink.training.default.descent import Arrays, Descent, Tensors, dropped, noise
from kglink.training.default.lessons import Lesson

_COPY = 90  # of 100: a name that is spelt this like the label teaches no meaning
WIDTH, _TOKEN_HIDDEN, _STATE_HIDDEN = 128, 512, 256
_SHARPNESS = 16
_SPELT = 0.5  # the share of mentions that need not do with their states alone
_REPEATS = 3  # of one mention of one entity
# Descent moves all weights by steps of one size, so it works on them divided by these.
_SCALES = {"token": 30, "token_hidden": 30, "states": 0.15, "out": 0.15}


class _Pair(NamedTuple):
    states: np.ndarray
    mention: tuple[int, ...]  # its tokens
    label: tuple[int, ...]


def other_names(kg: KnowledgeGraph, count: int, rng: Random) -> list[Lesson]:
    """Up to `count` bare names: mostly translations of labels, else aliases and labels."""
    lessons: dict[str, Lesson] = {}
    for entity in filter(None, kg.entities(by_prominence(kg, 2 * count, 4000, rng))):
        label = key(without_qualifier(entity.label()))
        names = [(lang, without_qualifier(name)) for lang, name in entity.labels.items()]
        foreign = [(lang, name) for lang, name in names if fuzz.ratio(key(name), label) < _COPY]
        if not foreign or rng.random() < 0.1:
            own = entity.label(), *entity.aliases.get("en", ())[:3]
            foreign = [("en", without_qualifier(name)) for name in own if rng.random() < 0.2]
        if foreign and len(lessons) < count:
            lang, name = rng.choice(foreign)
            lessons.setdefault(name, Lesson(kg, name, (GoldLink(entity.iri, 0, len(name)),), lang))
    return list(lessons.values())


def untrained_space(encoder: Encoder) -> Arrays:
    width = encoder.embeddings.shape[1]
    weights = {
        "token": noise(width, WIDTH),
        "token_hidden": noise(width, _TOKEN_HIDDEN),
        "token_out": noise(_TOKEN_HIDDEN, WIDTH, scale=0.3),
        "states": noise(4 * width, WIDTH, scale=0.3),
        "hidden": noise(4 * width, _STATE_HIDDEN),
        "out": noise(_STATE_HIDDEN, WIDTH, scale=0.3),
    }
    return _scaled(weights, 1)


def train_space(
    start: Arrays, lessons: Sequence[Lesson], encoder: Encoder, descent: Descent
) -> Arrays:
    """Each mention must pick its entity's label from all those of its batch."""
    pairs = list(_pairs(descent.progress(lessons, "Pairing mentions with labels"), encoder))
    vocabulary = np.unique([token for pair in pairs for token in pair.mention + pair.label])
    vectors = descent.tensor(encoder.embeddings[vocabulary].astype(np.float32))

    def places(w: Tensors, names: Sequence[Sequence[int]]) -> torch.Tensor:
        ids, rows = np.unique(np.concatenate(names), return_inverse=True)
        tokens = token_places(w, vectors[descent.tensor(vocabulary.searchsorted(ids))])
        starts = descent.tensor(np.cumsum([0, *map(len, names[:-1])]))
        return unit(embedding_bag(descent.tensor(rows), tokens, starts, mode="sum"))

    def loss(w: Tensors, batch: list[_Pair]) -> torch.Tensor:
        w, labels = _scaled(w, 1), dict[tuple[int, ...], int]()
        right = np.array([labels.setdefault(pair.label, len(labels)) for pair in batch])
        spelt = descent.rng.sample(range(len(batch)), int(_SPELT * len(batch)))
        placed = places(w, [*labels, *(batch[i].mention for i in spelt)])
        spellings = placed.new_zeros(len(batch), placed.shape[1])
        spellings[spelt] = placed[len(labels) :]
        states = dropped(descent.tensor(np.stack([pair.states for pair in batch])), 0.1)
        likeness = mention_places(w, spellings, states) @ placed[: len(labels)].T
        return cross_entropy(_SHARPNESS * likeness, descent.tensor(right))

    batches = partial(descent.shuffled, pairs, 768)
    return _scaled(descent("Learning names", _scaled(start, -1), batches, loss, 3e-3), 1)


def _pairs(lessons: Iterable[Lesson], encoder: Encoder) -> Iterator[_Pair]:
    seen: Counter[tuple[str, str]] = Counter()
    for lesson in lessons:
        document = lesson.document()
        [text] = encoder.encode([document.readable])
        labels = lesson.kg.labels([link.iri for link in lesson.links])
        for link, label in zip(lesson.links, labels, strict=True):
            if label and link.start is not None and link.end is not None:
                mention = document.mention(link.start, link.end)
                seen[mention.text, label] += 1
                if seen[mention.text, label] <= _REPEATS:
                    names = mention.text, without_qualifier(label)
                    own, its = (tuple(name_tokens(name, encoder)) for name in names)
                    yield _Pair(mention_states(mention, text).astype(np.float16), own, its)


def _scaled(weights: Weights, power: int) -> dict[str, Array]:
    return {name: array * _SCALES.get(name, 1) ** power for name, array in weights.items()}
