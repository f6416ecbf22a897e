"""Training the BIO tagger."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from torch.nn.functional import cross_entropy, dropout
from torch.nn.utils.rnn import pad_sequence

from kglink.document import Document
from kglink.evaluation.gold import Example
from kglink.mentions.tagger import BEGIN, INSIDE, OUTSIDE, tag_logits, word_states
from kglink.rankers.matcher.reader import Reader
from kglink.training.job import Job
from kglink.training.loop import Epoch, Tensors, arrays, fit, initial, shuffled, tensors
from kglink.training.matcher.options import Options
from kglink.training.matcher.tunable import ENCODER, Tunable

_HIDDEN = 128
_DROPOUT = 0.4
_UNSURE = 0.2  # how far to trust that a word is no name, in a text whose links are not all placed
_TEXTS_A_RUN = 256

Words = Callable[[list[Example]], list[torch.Tensor]]


def train_tagger(job: Job[Options], encoder: Reader | Tunable) -> tuple[dict, list[float]]:
    """The head's weights and each epoch's loss. A tunable encoder learns along with the head."""
    options = job.options
    examples = [example for example in job.train if Document(example.text).words]
    words: Words
    if isinstance(encoder, Tunable):
        words, deep, reader = partial(_live_words, encoder), encoder.weights, encoder.reader
    else:
        words, deep, reader = _frozen_words(job, encoder, examples), {}, encoder
    head = _head(job, reader.encoder.embeddings.shape[1])

    def loss(batch: list[Example]) -> torch.Tensor:
        logits = tag_logits(head, [dropout(vectors, _DROPOUT) for vectors in words(batch)])
        tags, trust = (
            pad_sequence(list(map(torch.from_numpy, column)), batch_first=True).to(job.device)
            for column in zip(*map(gold_tags, batch), strict=True)
        )
        return (cross_entropy(logits.mT, tags, reduction="none") * trust).sum() / trust.sum()

    def epoch(number: int) -> Epoch:
        rate = options.shallow_rate * (1 - number / options.tagger_epochs)
        rates = {"": rate, ENCODER: options.deep_rate}
        return Epoch("Tagger", rates, shuffled(examples, options.batch), loss)

    losses = fit(job, "tagger", head | deep, list(map(epoch, range(options.tagger_epochs))))
    return arrays(head), losses


def gold_tags(example: Example) -> tuple[np.ndarray, np.ndarray]:
    """Each word's tag, and its weight in the loss. Of nested spans, the longer counts."""
    words = Document(example.text).words
    tags = np.full(len(words), OUTSIDE, np.int64)
    spans = [(k.start, k.end) for k in example.links if k.start is not None and k.end is not None]
    for start, end in sorted(spans, key=lambda span: span[0] - span[1]):
        inside = [i for i, (a, b) in enumerate(words) if a < end and start < b]
        if inside and (tags[inside] == OUTSIDE).all():
            tags[inside] = [BEGIN] + [INSIDE] * (len(inside) - 1)
    all_placed = example.complete and len(spans) == len(example.links)
    trust = np.where(all_placed | (tags != OUTSIDE), 1, _UNSURE)
    return tags, trust.astype(np.float32)


def _head(job: Job[Options], width: int) -> Tensors:
    """With no depth, the paper's linear layer on the last states. Else it reads all three."""
    depth = job.options.tagger_depth
    shapes = [(1, width, 3)]
    if depth:
        shapes = [(1, 3 * width, _HIDDEN), *[(3, _HIDDEN, _HIDDEN)] * depth, (1, _HIDDEN, 3)]
    spreads = {
        f"{layer:02}.{part}": (size, (shape[0] * shape[1]) ** -0.5)
        for layer, shape in enumerate(shapes)
        for part, size in (("filters", shape), ("bias", shape[2:]))
    }
    return tensors(initial(spreads, job.seed), job.device)


def _live_words(encoder: Tunable, batch: list[Example]) -> list[torch.Tensor]:
    documents = [Document(example.text) for example in batch]
    return list(map(word_states, documents, encoder.encode([d.readable for d in documents])))


def _frozen_words(job: Job[Options], reader: Reader, examples: Sequence[Example]) -> Words:
    vectors = {}
    for first in job.progress(range(0, len(examples), _TEXTS_A_RUN), "Encoding the texts"):
        documents = [Document(example.text) for example in examples[first : first + _TEXTS_A_RUN]]
        encodings = reader.encode([document.readable for document in documents])
        for document, encoding in zip(documents, encodings, strict=True):
            vectors[document.text] = torch.from_numpy(word_states(document, encoding)).half()
    return lambda batch: [vectors[example.text].to(job.device).float() for example in batch]
