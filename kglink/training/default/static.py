"""Trains the static embeddings: names on a graph's synonyms, and topics on links in text."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from random import Random
from zlib import crc32

import numpy as np
import torch
from torch.nn.functional import cross_entropy, embedding_bag

from kg_loaders.graph import KnowledgeGraph, prominent_entities
from kg_loaders.names import key, without_qualifier
from kglink.arrays import beside, numbered, take, unit
from kglink.encoders.encoder import Encoder, quantised
from kglink.encoders.static import Bags, is_latin, n_grams, name_vectors, topic_vectors
from kglink.features.profiles import Profile
from kglink.training.default.samples import Sample
from kglink.training.default.synthetic import mistyped
from kglink.training.job import Job
from kglink.training.loop import (
    Arrays,
    Epoch,
    arrays,
    chunks,
    dense,
    fit,
    initial,
    shuffled,
    tensors,
)

Key = tuple[KnowledgeGraph, str]  # an entity of a graph

WIDTH = 128
_HIDDEN = 384
_CORRECTED = 48_000  # tokens
_ENTITIES = 500_000  # of a graph, whose synonyms and translations are learnt
_BATCH, _NEIGHBOURS = 2048, 4  # of the names in a batch, runs of so many share a word
_NEAR = 40  # characters on either side of a link
_SHARPNESS = 16
_GRAMS, _SOUND_WIDTH = 1 << 15, 64


def train_names(
    job: Job, encoder: Encoder, samples: Sequence[Sample], profiles: dict[Key, Profile]
) -> Arrays:
    """Each name must pick its entity's label from all those of its batch."""
    linked = Counter(
        (sample.text[link.start : link.end], profiles[sample.kg, str(link.iri)].name)
        for sample in samples
        for link in sample.links
        if (sample.kg, link.iri) in profiles
    )
    pairs = [pair for pair, count in linked.items() for _ in range(min(4, count.bit_length()))]
    for kg in dict.fromkeys(sample.kg for sample in samples):
        pairs += job.progress(_synonyms(kg, Random(job.seed)), "Reading names")
    pairs = [pair for pair in pairs if key(pair[0]) != key(pair[1])] or pairs
    numbers, names = numbered(chain(*pairs))
    bags = [np.array(bag, np.int32) for bag in map(Bags(encoder).name, names)]
    counts = np.bincount(np.concatenate([bags[i] for i in numbers]), minlength=1)
    corrected = np.sort(np.argsort(-counts, kind="stable")[: min(_CORRECTED, (counts > 0).sum())])
    rows = np.full(encoder.embeddings.shape[0], len(corrected))
    rows[corrected] = np.arange(len(corrected))
    embeddings = _embeddings(encoder, job.device)
    start = {"name": _principal(embeddings), "corrections": np.zeros((len(corrected), WIDTH))}
    w = tensors(start, job.device)

    def batches(rng: Random) -> list[np.ndarray]:
        words = [crc32(rng.choice(label.split() or [""]).encode()) for _, label in pairs]
        runs = chunks(np.lexsort(([rng.random() for _ in words], words)).tolist(), _NEIGHBOURS)
        order = [*chain(*rng.sample(runs, len(runs)))]
        return [numbers.reshape(-1, 2)[list(own)] for own in chunks(order, _BATCH)]

    def loss(batch: np.ndarray) -> torch.Tensor:
        labels, right = np.unique(batch[:, 1], return_inverse=True)
        ids, pooled = _pooling([bags[i] for i in chain(batch[:, 0], labels)], embeddings)
        known = beside(embeddings, (rows[ids] < len(corrected)) * 1.0)[:, None]
        own = w["corrections"].index_select(0, beside(known, rows[ids] % len(corrected))) * known
        vectors = unit(pooled(name_vectors(w, embeddings[ids], own)))
        likeness = vectors[: len(batch)] @ vectors[len(batch) :].T
        return cross_entropy(_SHARPNESS * likeness, beside(likeness, right))

    epoch = Epoch("Names", {"name": 2e-3, "corrections": 2e-2}, batches, loss)
    fit(job, "names", w, [epoch] * 4, decay=True)
    learnt = arrays(w)
    small: Arrays = {
        "name": learnt["name"].astype(np.float16),
        "corrected": corrected.astype(np.int32),
    }
    return small | quantised("corrections", learnt["corrections"], 127)


def train_topics(
    job: Job, encoder: Encoder, samples: Sequence[Sample], profiles: dict[Key, Profile]
) -> Arrays:
    """The words around a link, near or far, must pick what the graph says of its entity."""
    bags, embeddings = Bags(encoder), _embeddings(encoder, job.device)
    described = {
        entity: [np.array(bags.topic(part), np.int32) for part in profile.parts]
        for entity, profile in profiles.items()
        if any(map(str.strip, profile.parts))
    }
    links = [(s, k) for s in samples for k in s.links if (s.kg, k.iri) in described]
    seen, width = Counter((sample.kg, link.iri) for sample, link in links), embeddings.shape[1]
    shapes = {"topic_hidden": dense(width, _HIDDEN, 2), "topic_bias": ((_HIDDEN,), 0.0)}
    shapes |= {"topic_out": dense(_HIDDEN, WIDTH, 0.1), "importance": dense(_HIDDEN, 1, 0.1)}
    w = tensors(initial(shapes, job.seed) | {"topic": _principal(embeddings)}, job.device)

    def batches(rng: Random) -> list[Sequence]:
        kept = [(s, k) for s, k in links if rng.random() < (20 / seen[s.kg, k.iri]) ** 0.5]
        reaches = [(s, k, rng.choice([_NEAR, 4 * _NEAR])) for s, k in kept]
        return chunks(rng.sample(reaches, len(reaches)), _BATCH // 2)

    def loss(batch: Sequence) -> torch.Tensor:
        right, entities = numbered((sample.kg, link.iri) for sample, link, _ in batch)
        around = [
            bags.topic(s.text[max(0, k.start - reach) : k.start])
            + bags.topic(s.text[k.end : k.end + reach])
            for s, k, reach in batch
        ]
        parts = [part for entity in entities for part in described[entity]]
        ids, pooled = _pooling([*(np.array(bag, np.int32) for bag in around), *parts], embeddings)
        vectors = unit(pooled(topic_vectors(w, embeddings[ids])))
        said = vectors[len(batch) :].reshape(-1, 3, WIDTH)
        kept = torch.rand_like(said[..., :1]) > 0.15
        likeness = vectors[: len(batch)] @ unit((said * kept).sum(1)).T
        return cross_entropy(_SHARPNESS * likeness, beside(likeness, right))

    fit(job, "topics", w, [Epoch("Topics", {"": 4e-3}, batches, loss)] * 2, decay=True)
    return {name: array.astype(np.float16) for name, array in arrays(w).items()}


def train_transliterations(
    job: Job, graphs: Sequence[KnowledgeGraph], samples: Sequence[Sample]
) -> Arrays:
    """Each name in another script, as graphs and texts write it, must pick its Latin label."""
    linked = ((s.text[k.start : k.end], s.kg, str(k.iri)) for s in samples for k in s.links)
    found = [(name, kg.labels([iri])[0] or "") for name, kg, iri in linked if not is_latin(name)]
    for kg in graphs:
        for entity in job.progress(prominent_entities(kg, _ENTITIES // 2), "Reading names"):
            names = chain(entity.labels.values(), *entity.aliases.values())
            found += [(name, entity.label()) for name in names if not is_latin(name)]
    short = ((without_qualifier(name), without_qualifier(label)) for name, label in found)
    pairs = [pair for pair in dict.fromkeys(short) if pair[1] and is_latin(pair[1])]
    numbers, distinct = numbered(chain(*pairs))
    bags = n_grams(distinct, _GRAMS)
    w = tensors(initial({"table": ((_GRAMS, _SOUND_WIDTH), 0.03)}, job.seed), job.device)

    def loss(batch: Sequence[int]) -> torch.Tensor:
        names, labels = numbers.reshape(-1, 2)[list(batch)].T
        labels, right = np.unique(labels, return_inverse=True)
        own = [bags[i][torch.rand(len(bags[i])).numpy() > 0.1] for i in chain(names, labels)]
        rows, pooled = _pooling(own, w["table"])
        vectors = unit(pooled(take(w["table"], rows)))
        likeness = vectors[: len(batch)] @ vectors[len(batch) :].T
        return cross_entropy(_SHARPNESS * likeness, beside(likeness, right))

    epoch = Epoch("Transliterations", {"": 2e-2}, shuffled(range(len(pairs)), _BATCH), loss)
    fit(job, "transliterations", w, [epoch] * 5, decay=True)
    table = arrays(w)["table"]
    return {"table": np.round(table * 127 / np.abs(table).max()).astype(np.int8)}


def _synonyms(kg: KnowledgeGraph, rng: Random) -> Iterator[tuple[str, str]]:
    """Other names and their labels. A prominent entity gives more of them."""
    for rank, entity in enumerate(prominent_entities(kg, _ENTITIES)):
        label = without_qualifier(entity.label())
        spelling = key(label)
        aliases = [name for own in entity.aliases.values() for name in own]
        aliases = rng.sample(aliases, min(len(aliases), 12 if rank < 10_000 else rank % 2))
        names = [*dict.fromkeys(map(without_qualifier, [*entity.labels.values(), *aliases]))]
        names += [mistyped(label, rng)] if len(label) > 5 and rng.random() < 0.05 else []
        yield from ((name, label) for name in names if key(name) != spelling)


def _embeddings(encoder: Encoder, device: str) -> torch.Tensor:
    return (
        torch.as_tensor(encoder.embeddings[np.arange(encoder.embeddings.shape[0])])
        .float()
        .to(device)
    )


def _principal(embeddings: torch.Tensor) -> np.ndarray:
    """A projection that keeps most of what tells tokens apart, and gives them a length near 3."""
    sample = embeddings[:: max(1, len(embeddings) // 20_000)].cpu().numpy().astype(float)
    axes = np.linalg.eigh(sample.T @ sample)[1][:, ::-1][:, 1 : WIDTH + 1]
    axes = np.pad(axes, ((0, 0), (0, WIDTH - axes.shape[1])))
    return 3 * axes / np.linalg.norm(sample @ axes, axis=1).mean()


def _pooling(bags: Sequence[np.ndarray], like: torch.Tensor) -> tuple[np.ndarray, partial]:
    """The distinct tokens, and a function from their vectors to each bag's sum."""
    ids, rows = np.unique(np.concatenate(bags), return_inverse=True)
    starts = beside(like, np.cumsum([0, *map(len, bags[:-1])]))
    return ids, partial(embedding_bag, beside(like, rows), offsets=starts, mode="sum")
