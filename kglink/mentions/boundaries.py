"""Keeps spans within sentences, brackets and quotes."""

import re
from bisect import bisect_right
from dataclasses import replace

import numpy as np

from kglink.batch import Batch, Mentions
from kglink.document import Document

_MARKS = re.compile(r"[.!?。！？\n()\[\]（）\"“”„«»「」]")
_PAIRS = [*zip("([（«「", ")]）»」", strict=True)]
_QUOTES = re.compile('["“”„]')
_ACRONYM = re.compile(r"\([^\W\d_a-z]\w*[A-Z\d]s?$")  # "(MS": an abbreviation is no part of a name


def bounded(batch: Batch, found: Mentions) -> Mentions:
    """A span takes in the bracket that closes it. Only a graph's own name may cross a full stop."""
    kept, ends = np.ones(len(found), bool), found.end.copy()
    spans = zip(found.document.tolist(), found.start.tolist(), found.end.tolist(), strict=True)
    for row, (number, start, end) in enumerate(spans):
        document = batch.documents[number]
        if not _MARKS.search(text := document.text[start:end]):
            continue
        if not _is_balanced(text) and not _ACRONYM.search(text):
            text = document.text[start : end + 1]
            ends[row] = start + len(text)
        kept[row] = _is_balanced(text) and (
            _in_one_sentence(document, start, end) or _is_a_name(text, batch)
        )
    return replace(found, end=ends)[kept]


def _is_balanced(text: str) -> bool:
    pairs = (text.count(a) == text.count(b) and text.find(a) <= text.find(b) for a, b in _PAIRS)
    return all(pairs) and len(_QUOTES.findall(text)) % 2 == 0


def _in_one_sentence(document: Document, start: int, end: int) -> bool:
    starts = document.sentence_starts
    return bisect_right(starts, start) == bisect_right(starts, end - 1)


def _is_a_name(text: str, batch: Batch) -> bool:
    """With the same marks: "Panic! at the Disco". An endpoint is not asked."""
    matches = batch.kg.find([text], limit=5)[0] if batch.kg.indexed else ()
    return any(_MARKS.findall(match.name) == _MARKS.findall(text) for match in matches)
