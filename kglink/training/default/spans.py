"""Trains the span scorer, from texts in which not every name is marked."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from kglink.arrays import Weights, beside, range_sums
from kglink.mentions.spans import DILATIONS, LONGEST, SHAPE_ROWS, SPELLING_ROWS, Words, span_logits
from kglink.training.default.samples import Kind, Sample
from kglink.training.job import Job
from kglink.training.loop import Arrays, Epoch, arrays, dense, fit, initial, shuffled, tensors

_COMPLETE = 2  # the weight of a real text with all its links
_UNSEEN = 0.15  # of spellings are hidden: most names are words that training never saw


def untrained_spans(states: int, seed: int) -> Arrays:
    """`states` is the encoder's width, or 0 for none."""
    width, hidden = (128, 64) if states else (48, 32)
    rows = SHAPE_ROWS + (0 if states else SPELLING_ROWS)
    shapes = {"table": ((rows, width), 0.05), "text": dense(width, width)}
    shapes |= {"states": dense(states, width)} if states else {}
    for layer in range(len(DILATIONS)):
        shapes |= {f"window{layer}": dense(3 * width, width, 0.5), f"bias{layer}": ((width,), 0)}
    shapes |= {name: dense(width, hidden, 0.5) for name in ("first", "last", "inside")}
    shapes |= {"doubt": dense(width, 2, 0.1), "out": dense(hidden, 2)}
    weights = initial(shapes | {"length": ((LONGEST, hidden), 0)}, seed)
    return weights | {"doubt": np.abs(weights["doubt"]), "bias": np.full(2, -3.0)}


def span_loss(
    w: Weights, samples: Sequence[Sample], words: Words, states: torch.Tensor | None
) -> torch.Tensor:
    """The sum over the spans of which something is known."""
    logits = span_logits(w, words, states)
    targets, weights = (beside(logits, array) for array in _targets(samples, words))
    return binary_cross_entropy_with_logits(logits, targets, weights, reduction="sum")


def train_spans(
    job: Job, name: str, start: Arrays, samples: Sequence[Sample], epochs: int, rate: float
) -> Arrays:
    """Trains a scorer that reads spellings in place of an encoder's states."""
    w = tensors(start, job.device)

    def loss(batch: Sequence[Sample]) -> torch.Tensor:
        words = Words([sample.document() for sample in batch], spelt=True)
        hidden = torch.rand(len(words.rows), 1) < torch.rand(words.rows.shape) * 2 * _UNSEEN
        words.rows[hidden.numpy() & (words.rows >= SHAPE_ROWS)] = SHAPE_ROWS
        return span_loss(w, batch, words, None) / len(batch)

    batches = shuffled([sample for sample in samples if sample.document().words], 128)
    fit(job, name, w, [Epoch("Mentions", {"": rate}, batches, loss)] * epochs, decay=True)
    return arrays(w)


def _targets(samples: Sequence[Sample], words: Words) -> tuple[np.ndarray, np.ndarray]:
    """For each span and output, the target, and its weight: 0 where it is not known."""
    marked, unknown = np.zeros((2, len(words.text)))
    targets = np.zeros((len(words.first), 2))
    first_span = words.first.searchsorted(np.arange(len(words.text)))
    for sample, begin, stop in zip(samples, words.text_first, words.text_stop, strict=True):
        for label in sample.labels:
            first = begin + words.end[begin:stop].searchsorted(label.start, "right")
            last = begin + words.start[begin:stop].searchsorted(label.end) - 1
            (unknown if label.kind == Kind.UNKNOWN else marked)[first : last + 1] = 1
            if label.kind != Kind.UNKNOWN and 0 <= last - first < LONGEST:
                targets[first_span[first] + last - first] = label.kind == Kind.NAME, 1
    spans = words.first, words.last + 1
    known = (range_sums(marked, *spans) > 0) | (range_sums(unknown, *spans) == 0)
    worth = np.array([_COMPLETE if sample.complete else 1.0 for sample in samples])
    return targets, np.repeat((known * worth[words.text[words.first]])[:, None], 2, 1)
