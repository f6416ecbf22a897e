"""The BIO mention tagger: a head that labels each word, over an encoder's states."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from array_api_compat import array_namespace

from kg_loaders.graph import KnowledgeGraph
from kglink.document import Document, Mention
from kglink.mentions.spans import word_states
from kglink.rankers.matcher.arrays import Array, Padded, Weights, convolve
from kglink.rankers.matcher.reader import Reader

OUTSIDE, BEGIN, INSIDE = range(3)


@dataclass(frozen=True)
class Tagging:
    """The probability of each tag, for each word of a document. Runs are ranges of words."""

    document: Document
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

    def mention(self, run: range) -> Mention:
        words = self.document.words
        return self.document.mention(words[run[0]][0], words[run[-1]][1], self.probability(run))


@dataclass(frozen=True)
class Tagger:
    reader: Reader
    weights: Weights

    def __call__(self, documents: Sequence[Document], kg: KnowledgeGraph) -> None:
        for tagging in self.tag(documents):
            tagging.document.mentions = [tagging.mention(run) for run in tagging.runs()]

    def tag(self, documents: Sequence[Document]) -> Iterator[Tagging]:
        """A tagging for each document that has a word."""
        documents = [document for document in documents if document.words]
        for document, encoding in zip(documents, self.reader.read(documents), strict=True):
            odds = tag_logits(self.weights, [word_states(document, encoding)])[0].astype(np.float64)
            odds = np.exp(odds - odds.max(1, keepdims=True))
            yield Tagging(document, odds / odds.sum(1, keepdims=True))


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


def _padded(words: Array, before: int, after: int) -> Array:
    xp, (*batch, _, width) = array_namespace(words), words.shape
    ends = [
        xp.zeros((*batch, n, width), dtype=words.dtype, device=words.device)
        for n in (before, after)
    ]
    return xp.concat([ends[0], words, ends[1]], axis=-2)
