"""Finds the terms of a vocabulary in running text, with its own names as the evidence."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from kg_loaders.graph import NameKind
from kglink.batch import Batch, Mentions
from kglink.candidates.dense import NameEmbeddings
from kglink.candidates.vocabulary import Vocabulary, stem_hash
from kglink.document import Document, Span
from kglink.mentions.spans import SpanDetector
from kglink.terms import stem, term_words

_LONGEST = 12  # words of a term
_CELL = re.compile(r"[^\n?!;]{1,200}(?<![a-z]{3}\.)")  # a text that may be one term as a whole
_LISTED = re.compile(r"[^\w\s'’/+&.-]|\.\s")  # a term with such a mark keeps its word order
_LETTER = re.compile(r"[^\W\d]{2}|[A-Z]")
# The probability that a span is a mention, by how it was found.
_SURE, _ACRONYM = 0.97, 0.7  # as a name
_WIDER, _WHOLE, _NEAR = 0.95, 0.7, 0.42  # around a name, as the whole text, or by the span scorer


@dataclass(frozen=True)
class TermDetector:
    """The longest runs of words that have the stems of a name, and likely spans between those."""

    spans: SpanDetector
    embeddings: NameEmbeddings

    def __call__(self, batch: Batch) -> Mentions:
        vocabulary = Vocabulary.open(batch.kg, self.embeddings)
        scored, rows = replace(self.spans, floor=1e-5)(batch), []
        for number, document in enumerate(batch.documents):
            if document.words and not document.given:
                own = scored[slice(*scored.document.searchsorted([number, number + 1]))]
                found = _spans(document, own, vocabulary)
                rows += [(number, *span, chance) for span, chance in sorted(found.items())]
        return Mentions.of(rows)


@dataclass(frozen=True)
class WithTerms:
    """For an encyclopedia: terms count as names do, and most if the graph writes them as nouns."""

    detector: Callable[[Batch], Mentions]

    def __call__(self, batch: Batch) -> Mentions:
        found = self.detector(batch)
        texts = replace(batch, mentions=found).texts.tolist()
        matches = batch.kg.find(texts, limit=5) if batch.kg.indexed else [()] * len(texts)
        is_noun = [any(m.kind < NameKind.PART and m.name.islower() for m in own) for own in matches]
        terms = found.term ** np.where(is_noun, 0.25, 1)
        return replace(found, probability=np.maximum(found.probability, terms), term=terms)


def _spans(document: Document, scored: Mentions, vocabulary: Vocabulary) -> dict[Span, float]:
    spans = zip(scored.start.tolist(), scored.end.tolist(), strict=True)
    likely = dict(zip(spans, scored.term.tolist(), strict=True))
    found: dict[Span, float] = {}
    taken = np.zeros(len(document.text), bool)
    for start, end in sorted(_named(document, vocabulary), key=lambda span: span[0] - span[1]):
        if not taken[start:end].any() and _LETTER.search(document.text, start, end):
            text = document.text[start:end]
            # A short word may be a name by chance, so the sentence must use it as one.
            is_plain = len(text) < 5 and text[1:].islower() and text != document.text
            sure = _ACRONYM if text.isupper() and text != document.text else _SURE
            found[start, end] = sure * min(1, 20 * likely.get((start, end), 0)) ** is_plain
            taken[start:end] = True
    for span in [*_widened(document, (s for s in found if found[s] == _SURE), taken, vocabulary)]:
        found[span] = _WIDER
    for (start, end), chance in likely.items():
        if chance > 0.3 and not taken[start:end].any() and end - start > 4:
            found[start, end] = _NEAR
    if _CELL.fullmatch(document.text.strip()):
        found.setdefault((document.words[0][0], document.words[-1][1]), _WHOLE)
    return found


def _widened(
    document: Document, spans: Iterable[Span], taken: np.ndarray, vocabulary: Vocabulary
) -> Iterator[Span]:
    """With the word before it, a name may be a narrower term that the graph words otherwise."""
    text, starts = document.text, {end + 1: start for start, end in document.words}
    for start, end in spans:
        if start in starts and text[start - 1] in " -" and not taken[start - 2]:
            own = stem("".join(term_words(text[starts[start] : start])))
            if len(own) > 3 and own in vocabulary.stem_numbers:
                yield starts[start], end


def _named(document: Document, vocabulary: Vocabulary) -> Iterator[Span]:
    text, words = document.text, document.words
    stems = [[*map(stem, term_words(text[start:end]))] for start, end in words]
    known = [all(own in vocabulary.stem_numbers or not own for own in each) for each in stems]
    hashes = [sum(map(stem_hash, own)) for own in stems]
    for first, (start, _) in enumerate(words):
        total = 0
        for last in range(first, min(first + _LONGEST, len(words))):
            written = text[start : (end := words[last][1])]
            if last - first < 3 and any(map(str.isdigit, written)):  # a code, however it is cut
                whole = sum(stem_hash(stem(word)) for word in term_words(written))
                yield from [(start, end)] * (whole in vocabulary.by_bag)
            elif not (known[last] and hashes[first]):
                break
            total += hashes[last]
            names = vocabulary.by_bag.get(total, ()) if hashes[last] else ()
            if any(_fits(written, vocabulary.dense.name(name)) for name in names):
                yield start, end


def _fits(written: str, name: str) -> bool:
    """An acronym keeps its capitals, and a list is no term in another order."""
    if name.isupper() and len(name) < 7 and " " not in name:
        return written.startswith(name)
    if _LISTED.search(written):
        return term_words(written) == term_words(name)
    return True
