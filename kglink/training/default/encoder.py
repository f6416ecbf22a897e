"""Fine-tunes an encoder's first layers to find mentions, and to tell what each one names."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from math import log
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import cross_entropy

from kg_loaders.graph import KnowledgeGraph, Match, NameKind
from kg_loaders.names import key
from kglink.arrays import beside, numbered, objects, take, under
from kglink.encoders.encoder import Encodes, Tokens, Tuning
from kglink.encoders.static import StaticEmbeddings
from kglink.encoders.transformer import TransformerEncoder
from kglink.features.profiles import Profile, profiles, summaries
from kglink.mentions.spans import Words
from kglink.rankers.default.networks import entity_vectors, mention_vectors
from kglink.training.default.samples import Kind, Label, Sample
from kglink.training.default.spans import span_loss, untrained_spans
from kglink.training.default.static import WIDTH, Key, train_names, train_topics
from kglink.training.default.synthetic import Corpus, varied
from kglink.training.job import Job, Step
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

_TOKENS_A_BATCH, _BATCHES_AN_EPOCH = 1200, 250
_NAMESAKES = 8
_NEGATIVES = 1024  # entities that are drawn at random for each batch
_MASKED = 0.1  # of links, whose names the encoder does not see
_LEAST_LIKENESS = 0.6  # of a span and a label, for a link whose place is not given
_SHARPNESS = 20
_AROUND, _HIDDEN = 96, 256
_NAMESAKE_WEIGHTS = np.array([1.0, 0.5, -3, 0, -0.5, -2])  # prior, fit, described, and three kinds
_RATES = {"layers.": 2.5e-4, "": 1.5e-3, "namesakes": 1e-2}


def pretrain(
    job: Job, name: str, depth: int, corpus: Corpus, characters: int, invented: int
) -> Arrays:
    """The static embeddings, then the first `depth` layers of the model `name` and their heads.

    The layers read `characters` of the prose, the questions, and `invented` texts a graph.
    """
    encoder = TransformerEncoder(name, job.device, Tuning.of(depth, {}))
    rng = Random(job.seed)
    real = [*corpus.prose, *corpus.questions]

    def learn_static() -> Step:
        samples = real + corpus.invented(job, min(invented, 2000), Random(job.seed))
        described = _profiles(job, ((s.kg, str(k.iri)) for s in samples for k in s.links))
        names = train_names(job, encoder, samples, described)
        return Step(names | train_topics(job, encoder, samples, described))

    weights = job.checkpoint.once("static", learn_static).arrays
    static = StaticEmbeddings(encoder, weights)
    corpus = replace(corpus, questions=[placed(sample, static) for sample in corpus.questions])
    samples = informative(job, corpus.prose, characters) + corpus.invented(job, invented, rng)
    samples += [varied(sample, rng, lower=0.2) for sample in corpus.questions]
    tuned = _train_layers(job, encoder, static, samples)
    return tuned | {f"static.{key}": array for key, array in weights.items()}


def placed(sample: Sample, static: StaticEmbeddings) -> Sample:
    """Each link that lacks a span takes the free one that is most like its label, if any is."""
    for link in (label for label in sample.labels if label.iri and label.kind == Kind.UNKNOWN):
        text, words = f" {sample.text} ", sample.document().words
        starts = [start for start, _ in words if not text[start].isalnum()]
        ends = [end for _, end in words if not text[end + 1].isalnum()]
        spans = [(start, end) for start in starts for end in ends if 0 < end - start <= 50]
        spans = [span for span in spans if not any(k.touches(*span) for k in sample.links)]
        [label] = sample.kg.labels([str(link.iri)])
        if not (label and spans):
            continue
        vectors = static.names([label, *(sample.text[start:end] for start, end in spans)])
        likeness = vectors[1:] @ vectors[0]
        best = (likeness - [0.002 * (end - start) for start, end in spans]).argmax()
        if likeness[best] >= _LEAST_LIKENESS:
            kind = Kind.TERM if label.islower() and not sample.complete else Kind.NAME
            others = (other for other in sample.labels if other is not link)
            start, end = spans[best]
            sample = replace(sample, labels=(*others, Label(start, end, kind, link.iri)))
    return sample


def informative(job: Job, samples: Sequence[Sample], characters: int) -> list[Sample]:
    """Sentences of about so many characters in all, by how much their links can teach.

    A link teaches most if its entity is not the most prominent bearer of its name. English, which
    there is most of, gets about half.
    """
    rng, seen = Random(job.seed), Counter[Key]()

    def worth(sample: Sample) -> float:
        total = 0.3 * sum(label.kind == Kind.NAME for label in sample.labels)
        for link in sample.links:
            matches = _bearers(sample, link)
            seen[entity := (sample.kg, str(link.iri))] += 1
            plain = bool(matches) and matches[0].iri == link.iri
            known = plain or sample.kg.labels([entity[1]])[0]
            total += (1 if plain else 3 if known else 0) * min(1, (30 / seen[entity]) ** 0.5)
        return total / (len(sample.text.encode()) ** 0.5 * len(sample.text) ** 0.5 + 20)

    texts = job.progress(rng.sample(samples, len(samples)), "Choosing sentences")
    parts = [
        part
        for sample in texts
        for part in sample.sentences(*((250, 400) if rng.random() < 0.1 else (50, 220)))
        if part.links
    ]
    sizes = Counter(part.lang for part in parts)
    draws = [rng.expovariate(1) * sizes[p.lang] ** 0.3 / (worth(p) ** 2 + 1e-9) for p in parts]
    order = np.argsort(draws, kind="stable")
    count = np.cumsum([len(parts[i].text) for i in order]).searchsorted(characters) + 1
    return [varied(parts[i], rng, lower=0.12) for i in order[:count]]


class Entities(NamedTuple):
    """Those that the links name, and their namesakes."""

    rows: Mapping[Key, int]
    linked: np.ndarray  # the row of each link's
    labels: np.ndarray  # equal for equal names
    names: torch.Tensor
    summaries: torch.Tensor
    static: StaticEmbeddings

    def links(self, batch: Sequence[Sample]) -> list[tuple[int, Label]]:
        """Those to entities that the graph has, each with its sample's position."""
        return [(i, k) for i, s in enumerate(batch) for k in s.links if (s.kg, k.iri) in self.rows]


def _train_layers(
    job: Job, encoder: TransformerEncoder, static: StaticEmbeddings, samples: Sequence[Sample]
) -> Arrays:
    """One pass over the samples. Returns the tuned layers, and the heads that learnt with them."""
    width = encoder.embeddings.shape[1]
    heads = tensors(_untrained_heads(width, job.seed), job.device)
    encoder.model.float()
    layers = {f"layers.{name}": weight for name, weight in encoder.tunable().items()}
    samples = [sample for sample in samples if sample.document().words]
    entities = cache(partial(read_entities, job, samples, static))

    def loss(batch: Sequence[Sample]) -> torch.Tensor:
        return _loss(heads, encoder, entities(), batch, job.options.bfloat16)

    batches = _batches(samples, encoder, Random(job.seed))
    runs = np.array_split(objects(batches), -(-len(batches) // _BATCHES_AN_EPOCH))
    epochs = [Epoch("Encoder", _RATES, lambda _, run=run: list(run), loss) for run in runs]  # type: ignore[misc]
    fit(job, "encoder", layers | heads, epochs, decay=True)
    tuned = {f"layers.{name}": array for name, array in encoder.tuned_weights().items()}
    kept = {k: v.astype(np.float16) for k, v in arrays(heads).items() if k != "namesakes"}
    return tuned | kept


def _untrained_heads(width: int, seed: int) -> Arrays:
    shapes = {
        "mentions.around": dense(width, _AROUND),
        "mentions.hidden": dense(width + 3 * _AROUND, _HIDDEN),
        "mentions.bias": ((_HIDDEN,), 0.0),
        "mentions.name": dense(_HIDDEN + width, WIDTH, 0.02),
        "mentions.context": dense(_HIDDEN + width, WIDTH),
        "mentions.fame": ((_HIDDEN,), 0.01),
        "entities.hidden": dense(3 * WIDTH, 2 * _HIDDEN, 2),
        "entities.out": dense(2 * _HIDDEN, WIDTH),
        "entities.skip": dense(3 * WIDTH, WIDTH),
    }
    spans = {f"spans.{name}": array for name, array in untrained_spans(width, seed).items()}
    return initial(shapes, seed) | spans | {"namesakes": _NAMESAKE_WEIGHTS}


def train_heads(
    job: Job,
    name: str,
    start: Arrays,
    encoder: Encodes,
    entities: Entities,
    samples: Sequence[Sample],
    epochs: int,
    rate: float,
) -> Arrays:
    """Goes on training the heads alone, on the states of an encoder that stands still."""
    w = tensors(start | {"namesakes": _NAMESAKE_WEIGHTS}, job.device)

    def loss(batch: Sequence[Sample]) -> torch.Tensor:
        texts = [sample.document().readable for sample in batch]
        encodings, links = encoder.encode(texts), entities.links(batch)
        states = beside(w["namesakes"], np.concatenate([e.states for e in encodings]))
        seen = Tokens(texts, encodings), torch.dropout(states, 0.05, True)
        return _heads_loss(w, entities, batch, *seen, np.zeros(len(links), bool))

    epoch = Epoch("Heads", {"": 6e-4 * rate, "namesakes": 2e-2}, shuffled(samples, 64), loss)
    fit(job, name, w, [epoch] * epochs, decay=True)
    return {key: array for key, array in arrays(w).items() if key in start}


def _loss(
    w: Mapping[str, torch.Tensor],
    encoder: TransformerEncoder,
    entities: Entities,
    batch: Sequence[Sample],
    bfloat16: bool,
) -> torch.Tensor:
    texts = [sample.document().readable for sample in batch]
    tokens = Tokens(texts, [encoder.tokenizer.encode(text) for text in texts])
    spans = _spans(entities.links(batch))
    masked, ids = (torch.rand(spans.shape[1]) < _MASKED).numpy(), tokens.ids.copy()
    for first, stop in zip(*tokens.covering(*spans[:, masked]), strict=True):
        ids[first:stop] = encoder.original_tokenizer.mask_token_id or 0
    # On texts this short, the fused attention kernels are the slower ones.
    with (
        torch.autocast(encoder.model.device.type, torch.bfloat16, bfloat16),
        sdpa_kernel(SDPBackend.MATH),
    ):
        padded = encoder.taps([own.tolist() for own in np.split(ids, tokens.stop[:-1])])
    real = np.arange(padded.shape[1]) < (tokens.stop - tokens.first)[:, None]
    states = take(padded[:, :, -1].flatten(0, 1), np.flatnonzero(real)).float()
    return _heads_loss(w, entities, batch, tokens, states, masked)


def _heads_loss(
    w: Mapping[str, torch.Tensor],
    entities: Entities,
    batch: Sequence[Sample],
    tokens: Tokens,
    states: torch.Tensor,
    masked: np.ndarray,
) -> torch.Tensor:
    words = Words([sample.document() for sample in batch], spelt=False)
    loss = span_loss(under(w, "spans"), batch, words, words.pooled(tokens, states))
    if links := entities.links(batch):
        shown = ~masked & (torch.rand(len(links)) > 0.15).numpy()  # else the states must do
        spelt = (
            entities.static.names([batch[i].text[k.start : k.end] for i, k in links])
            * shown[:, None]
        )
        vectors = mention_vectors(
            under(w, "mentions"), tokens, states, (*_spans(links),), beside(states, spelt)
        )
        loss = loss + _link_loss(w, vectors, [(batch[i], k) for i, k in links], masked, entities)
    return loss / (len(tokens.ids) / 20)


def _spans(links: Sequence[tuple[int, Label]]) -> np.ndarray:
    return np.array([(i, link.start, link.end) for i, link in links], int).reshape(-1, 3).T


def _link_loss(
    w: Mapping[str, torch.Tensor],
    vectors: tuple[torch.Tensor, ...],
    links: Sequence[tuple[Sample, Label]],
    masked: np.ndarray,
    entities: Entities,
) -> torch.Tensor:
    """Each mention must pick its label and its description from many, and then its namesake."""
    name, context, fame = vectors
    bearers = [_bearers(sample, link) for sample, link in links]
    gold = np.array([entities.rows[sample.kg, str(link.iri)] for sample, link in links])
    rivals, cues = np.full((len(links), _NAMESAKES), -1), np.zeros((len(links), _NAMESAKES, 4))
    for i, ((sample, _), matches) in enumerate(zip(links, bearers, strict=True)):
        for j, match in enumerate(matches):
            rivals[i, j] = entities.rows[sample.kg, match.iri]
            kinds = match.kind == NameKind.SHORT, match.kind == NameKind.ALIAS
            cues[i, j] = log(match.prior), *kinds, match.kind == NameKind.PART
    drawn = entities.linked[torch.randint(len(entities.linked), (_NEGATIVES,)).numpy()]
    rows = np.unique(np.concatenate([gold, rivals[rivals >= 0], drawn]))
    right = beside(name, rows.searchsorted(gold))

    likeness = name @ take(entities.names, rows).float().T
    same = entities.labels[gold][:, None] == entities.labels[rows]
    others = beside(name, same & (gold[:, None] != rows))
    named = cross_entropy(_SHARPNESS * likeness.masked_fill(others, -1), right, reduction="none")
    loss = (named * beside(name, np.where(masked, 0.1, 1.0))).sum()

    said = take(entities.summaries, rows).float()
    said = said * (torch.rand_like(said[..., :1]) > 0.1)
    described = said.flatten(1).any(1)
    fits = context @ entity_vectors(under(w, "entities"), said).T
    fitted = cross_entropy(_SHARPNESS * fits.masked_fill(~described, -1), right, reduction="none")
    loss = loss + 0.5 * (fitted * described[right]).sum()

    # The prior is given, so that the vectors learn what it does not tell.
    columns, weights = beside(name, rows.searchsorted(rivals.clip(0))), w["namesakes"]
    logits = _SHARPNESS * fits.gather(1, columns) * weights[1] + weights[2] * described[columns]
    logits = logits + beside(name, cues) @ weights[[0, 3, 4, 5]] + 2 * likeness.gather(1, columns)
    among = (rivals == gold[:, None]).any(1)
    logits = logits.masked_fill(beside(name, rivals < 0), -1e4)
    targets = beside(name, (rivals == gold[:, None]).argmax(1))
    loss = loss + 2 * (cross_entropy(logits, targets, reduction="none") * beside(name, among)).sum()

    scales = np.array([log(1 + sample.kg.top_prior) for sample, _ in links])
    fames = (cues[..., 0] * (rivals == gold[:, None])).sum(1) / scales
    return loss + 5 * ((fame - beside(name, fames)).square() * beside(name, among)).sum()


def _bearers(sample: Sample, link: Label) -> Sequence[Match]:
    return sample.kg.find([sample.text[link.start : link.end]], limit=_NAMESAKES)[0]


def read_entities(job: Job, samples: Sequence[Sample], static: StaticEmbeddings) -> Entities:
    linked = [(sample.kg, str(link.iri)) for sample in samples for link in sample.links]
    rivals = ((s.kg, match.iri) for s in samples for k in s.links for match in _bearers(s, k))
    described = _profiles(job, chain(linked, rivals))
    rows, runs = {e: row for row, e in enumerate(described)}, chunks([*described.values()], 4096)
    names = np.concatenate([static.names([p.name for p in run]).astype(np.float16) for run in runs])
    said = np.concatenate([summaries(run, static).astype(np.float16) for run in runs])
    return Entities(
        rows,
        np.array([rows[entity] for entity in linked if entity in rows]),
        numbered(key(profile.name) for profile in described.values())[0],
        torch.from_numpy(names).to(job.device),
        torch.from_numpy(said).to(job.device),
        static,
    )


def _profiles(job: Job, entities: Iterable[Key]) -> dict[Key, Profile]:
    """Of those that their graphs have."""
    by_graph: dict[KnowledgeGraph, list[str]] = {}
    for kg, iri in dict.fromkeys(entities):
        by_graph.setdefault(kg, []).append(iri)
    runs = [(kg, run) for kg, iris in by_graph.items() for run in chunks(iris, 500)]
    described: dict[Key, Profile] = {}
    for kg, run in job.progress(runs, "Reading entities"):
        iris = [iri for iri, label in zip(run, kg.labels(run), strict=True) if label]
        described.update(zip(((kg, iri) for iri in iris), profiles(kg, iris), strict=True))
    return described


def _batches(
    samples: Sequence[Sample], encoder: TransformerEncoder, rng: Random
) -> list[Sequence[Sample]]:
    """Texts of about one length go together, so that little is padding."""
    lengths = [len(encoder.tokenizer.encode(sample.document().readable)) for sample in samples]
    order = sorted(range(len(samples)), key=lambda i: (lengths[i], rng.random()))
    ends = np.cumsum([lengths[i] for i in order]) // _TOKENS_A_BATCH
    runs = np.split(np.array(order), np.flatnonzero(np.diff(ends)) + 1)
    return [[samples[i] for i in run] for run in rng.sample(runs, len(runs))]
