"""The BIO mention tagger: a head that labels each word, over an encoder's states."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from array_api_compat import array_namespace

from kglink.arrays import Array, Padded, Weights, beside, convolve
from kglink.batch import Batch, Mentions
from kglink.document import Document
from kglink.encoders.encoder import Encodes, Encoding

OUTSIDE, BEGIN, INSIDE = range(3)
_LONGEST = 10  # words of an alternative span
_PLAUSIBLE = 0.02


@dataclass(frozen=True)
class Tagging:
    """The probability of each tag, for each word of a text. Runs are ranges of words."""

    tags: np.ndarray  # (words, 3)

    def runs(self) -> Iterator[range]:
        """The runs of B and I, by each word's likeliest tag. An I with no B begins a run too."""
        first = None
        for index, tag in enumerate([*self.tags.argmax(1), OUTSIDE]):
            if first is not None and tag != INSIDE:
                yield range(first, index)
                first = None
            if first is None and tag != OUTSIDE:
                first = index

    def probability(self, run: range) -> float:
        """That exactly these words are tagged as one mention."""
        tags = self.tags
        outside_before = tags[run.start - 1, OUTSIDE] if run.start else 1
        begins = tags[run.start, BEGIN] + tags[run.start, INSIDE] * outside_before
        ends = 1 - tags[run.stop, INSIDE] if run.stop < len(tags) else 1
        return float(begins * tags[run.start + 1 : run.stop, INSIDE].prod() * ends)

    def alternatives(self) -> list[range]:
        """The runs, their splits and widenings, and any other span that is plausible."""
        count, tagged = len(self.tags), list(self.runs())
        ends = ((i, j) for i in range(count) for j in range(i + 1, min(i + _LONGEST, count) + 1))
        runs = {range(*own) for own in ends if self.probability(range(*own)) >= _PLAUSIBLE}
        runs.update(tagged, *(_recut(run, count) for run in tagged if len(run) <= _LONGEST))
        return sorted(runs, key=lambda run: (run.start, run.stop))


@dataclass(frozen=True)
class Tagger:
    encoder: Encodes
    weights: Weights
    alternatives: bool = False  # whether to propose those too, for the ranker to weigh

    def __call__(self, batch: Batch) -> Mentions:
        return Mentions.of(
            (i, document.words[run[0]][0], document.words[run[-1]][1], tagging.probability(run))
            for i, document in enumerate(batch.documents)
            if document.words and not document.given
            for tagging in [self.tag(document, batch.encodings(self.encoder)[i])]
            for run in (tagging.alternatives() if self.alternatives else tagging.runs())
        )

    def tag(self, document: Document, encoding: Encoding) -> Tagging:
        logits = tag_logits(self.weights, [word_states(document, encoding)])[0].astype(np.float64)
        odds = np.exp(logits - logits.max(1, keepdims=True))
        return Tagging(odds / odds.sum(1, keepdims=True))


def word_states(document: Document, encoding: Encoding) -> Array:
    """Each word's mean over its tokens, with the tapped layers side by side."""
    words, tokens = np.array(document.words), np.array(encoding.offsets)
    inside = (tokens[:, 0] < words[:, 1:]) & (words[:, :1] < tokens[:, 1])
    shares = (inside / inside.sum(1, keepdims=True).clip(min=1)).astype(np.float32)
    return beside(encoding.layers, shares) @ encoding.layers.reshape(len(tokens), -1)


def tag_logits(weights: Weights, texts: Sequence[Array]) -> Array:
    """(texts, words, 3), by a stack of convolutions over the words. The paper's has one, 1 wide.

    It reads as many of the encoder's layers, from the top, as its first filters have room for.
    """
    layers = [name.removesuffix(".filters") for name in sorted(weights) if "filters" in name]
    inputs = weights[f"{layers[0]}.filters"].shape[1]
    xp, lengths = array_namespace(texts[0]), np.array([len(words) for words in texts])
    values = xp.stack(
        [_padded(words[:, -inputs:], 0, lengths.max() - len(words)) for words in texts]
    )
    for depth, layer in enumerate(layers):
        filters, bias = weights[f"{layer}.filters"], weights[f"{layer}.bias"]
        margin = len(filters) // 2
        framed = _padded(values.clip(0) if depth else values, margin, margin)
        values = convolve(Padded(framed, lengths + margin), filters, bias).values
    return values


def _recut(run: range, count: int) -> Iterator[range]:
    """A word wider at either end, and both parts of each split: "st paul" and "va"."""
    yield range(max(run.start - 1, 0), run.stop)
    yield range(run.start, min(run.stop + 1, count))
    for cut in run[1:]:
        yield from (range(run.start, cut), range(cut, run.stop))


def _padded(words: Array, before: int, after: int) -> Array:
    xp, (*batch, _, width) = array_namespace(words), words.shape
    ends = [
        xp.zeros((*batch, n, width), dtype=words.dtype, device=words.device)
        for n in (before, after)
    ]
    return xp.concat([ends[0], words, ends[1]], axis=-2)
