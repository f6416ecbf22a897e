"""The span scorer: how likely each run of words is to be a name, or a term. It needs no graph."""

import string
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from zlib import crc32

import numpy as np

from kg_loaders.names import key
from kglink.arrays import (
    Array,
    Weights,
    group_ranks,
    group_sums,
    range_means,
    range_sums,
    ranges,
    relu,
    side_by_side,
    sigmoid,
    take,
)
from kglink.batch import Batch, Mentions
from kglink.document import Document, case_style
from kglink.encoders.encoder import Encodes, Tokens

LONGEST = 18  # words, or characters in a script without spaces
DILATIONS = (1, 2, 1)
SHAPE_ROWS = 1 << 11
SPELLING_ROWS = 1 << 15  # they follow the shape rows, and stand in for an encoder
_TEXTS_A_RUN = 32  # keeps the arrays in the processor's cache
_UNINDEXED_FLOOR = 0.05
_TERM = 0.02  # what a term's probability is worth beside a name's
_MARKS = f"{string.punctuation}\0"  # NUL stands for an end of the text


class Words:
    """The words of several texts, end to end, and the spans among them."""

    def __init__(self, documents: Sequence[Document], spelt: bool) -> None:
        self.sizes = np.array([len(document.words) for document in documents], int)
        self.text = np.repeat(np.arange(len(documents)), self.sizes)
        self.text_stop = self.sizes.cumsum()
        self.text_first = self.text_stop - self.sizes
        self.start, self.end = (
            np.array([w for d in documents for w in d.words], int).reshape(-1, 2).T
        )
        self.rows = np.array([row for d in documents for row in _word_rows(d, spelt)], int)
        here = np.arange(len(self.text))
        self.first, self.last = ranges(here, np.minimum(here + LONGEST, self.text_stop[self.text]))

    def pooled(self, tokens: Tokens, states: Array) -> Array:
        """Each word's mean over its tokens."""
        return range_means(states, *tokens.covering(self.text, self.start, self.end))


def span_logits(w: Weights, words: Words, states: Array | None) -> Array:
    """For each span, that it is a name, and that it is a name or a term that is worth a link."""
    x = take(w["table"], words.rows).sum(1)
    x = relu(x if states is None else x + states @ w["states"])
    texts = range_means(x, words.text_first, words.text_stop)
    x = x + take(relu(texts @ w["text"]), words.text)
    here = np.arange(len(x))
    for layer, step in enumerate(DILATIONS):
        left = np.maximum(here - step, words.text_first[words.text])
        right = np.minimum(here + step, words.text_stop[words.text] - 1)
        window = side_by_side(take(x, left), x, take(x, right))
        x = x + relu(window @ w[f"window{layer}"] + w[f"bias{layer}"])
    first, last = words.first, words.last
    ends = take(x @ w["first"], first) + take(x @ w["last"], last) + take(w["length"], last - first)
    hidden = relu(ends + range_means(x @ w["inside"], first, last + 1))
    doubts = range_sums(relu(x @ w["doubt"]), first, last + 1)  # one stray word spoils a span
    return hidden @ w["out"] + w["bias"] - doubts


@dataclass(frozen=True)
class SpanDetector:
    """The spans may overlap: the ranker chooses among them, knowing what the graph holds."""

    weights: Weights  # float64, so that rounding hides what a batch changes
    encoder: Encodes | None
    floor: float  # the least probability of a span that is proposed

    def __call__(self, batch: Batch) -> Mentions:
        rows = [i for i, d in enumerate(batch.documents) if d.words and not d.given]
        runs = (rows[first : first + _TEXTS_A_RUN] for first in range(0, len(rows), _TEXTS_A_RUN))
        return Mentions.concat([Mentions.of(()), *(self._detect(batch, run) for run in runs)])

    def _detect(self, batch: Batch, rows: list[int]) -> Mentions:
        documents, states = [batch.documents[i] for i in rows], None
        words = Words(documents, spelt=not self.encoder)
        if self.encoder:
            encodings = [batch.encodings(self.encoder)[i] for i in rows]
            tokens = Tokens([document.text for document in documents], encodings)
            states = words.pooled(
                tokens, np.concatenate([e.states for e in encodings], dtype=float)
            )
        name, term = sigmoid(span_logits(self.weights, words, states)).round(7).T
        text, worth = words.text[words.first], np.maximum(name, term * _TERM)
        floor, most = self.floor, 4 + words.sizes
        if not batch.kg.indexed:  # each span then costs a request, and leaves the machine
            floor, worth = max(floor, _UNINDEXED_FLOOR), name
            most = 1 + group_sums(name, text, len(rows)).round()
        kept = np.flatnonzero(worth >= floor)
        kept = kept[group_ranks(worth[kept], text[kept]) < most[text[kept]]]
        spans = words.start[words.first[kept]], words.end[words.last[kept]]
        return Mentions(np.array(rows)[text[kept]], *spans, name[kept], term[kept])


def _word_rows(document: Document, spelt: bool) -> list[tuple[int, ...]]:
    """How each word is written and what stands around it, as rows of an embedding table."""
    rows = _shape_rows(document)
    if not spelt:
        return rows
    words = (document.text[start:end] for start, end in document.words)
    return [shape + _spelling_rows(word) for shape, word in zip(rows, words, strict=True)]


def _shape_rows(document: Document) -> list[tuple[int, ...]]:
    text, words = document.text, document.words
    style = case_style(text)
    edges = [0, *(edge for word in words for edge in word), len(text)]
    gaps = [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    gaps[0], gaps[-1] = f"\0{gaps[0]}", f"{gaps[-1]}\0"
    return [
        _shape(_look(text[start:end]), gaps[i][-2:], gaps[i + 1][:2], style)
        for i, (start, end) in enumerate(words)
    ]


@lru_cache(1 << 16)
def _spelling_rows(word: str) -> tuple[int, ...]:
    plain = key(word)
    pieces = f"={plain}", f"{plain[:2]}<", f"{plain[:4]}<", f">{plain[-2:]}", f">{plain[-3:]}"
    return tuple(SHAPE_ROWS + _row(piece, SPELLING_ROWS) for piece in pieces)


@lru_cache(1 << 16)
def _look(word: str) -> tuple[int, int]:
    """Its case and its length."""
    tests = word.isdigit(), word.islower(), word.istitle(), word.isupper(), word.lower() == word
    return (*tests, True).index(True), min(len(word), 8)


@lru_cache(1 << 16)
def _shape(look: tuple[int, int], before: str, after: str, style: str) -> tuple[int, ...]:
    case, length = look
    traits = (
        f"{style} {case} {before[-1:] == chr(0)}",
        f"{case} {length}",
        f"before {_kinds(before)}",
        f"after {_kinds(after)}",
    )
    return tuple(_row(trait, SHAPE_ROWS) for trait in traits)


def _kinds(gap: str) -> str:
    """All white space counts as one, and so do rare marks such as emoji."""
    return "".join(
        " " if c.isspace() else "'" if c in "’‘" else c if c in _MARKS else "*" for c in gap
    )


def _row(trait: str, rows: int) -> int:
    return crc32(trait.encode()) % rows
