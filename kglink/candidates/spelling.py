"""The index ignores signs and letter case, but "C" is not "C#", and "Shh" is not "SHH"."""

import re
from functools import lru_cache

import numpy as np

from kg_loaders.names import key, without_qualifier
from kglink.batch import LIKELY, Batch
from kglink.candidates.vocabulary import fits
from kglink.document import Document, case_style

_SIGNS = re.compile(r"(?<=\w)[+#-]+(?!\w)|[%′]|(?<=\d)\.(?=\d)|(?<!\S)-(?=\d)")
_PLAIN_SIGNS = str.maketrans("−–＋♯,", "--+#.")
_TRAILING = re.compile(r"\w[+#−-]+$")


def spelt_so(batch: Batch) -> np.ndarray:
    """A mask of the candidates that their spelling does not rule out."""
    own, kept = batch.candidates, np.ones(len(batch.candidates), bool)
    is_small = fits(batch.kg)  # in a large graph, some obscure name is spelt in every way
    exact = np.flatnonzero(batch.is_whole)
    pairs = zip(own.name[exact], batch.texts[own.mention[exact]], strict=True)
    doubtful = [name != text and (is_small or signs(name) != signs(text)) for name, text in pairs]
    for mention in {*own.mention[exact[np.array(doubtful, bool)]].tolist()}:
        document, start, end = batch.spans[mention]
        rows = [row for row in batch.by_mention[mention] if batch.is_exact[row]]
        names = [_spelt(own.name[row], batch.texts[mention]) for row in rows]
        text = max((document.as_written(start, end, name) for name in names), key=len)
        same = np.array([signs(name) == signs(text) for name in names])
        if (same & batch.is_whole[rows]).any() or _TRAILING.search(text):
            kept[rows] = same | ~batch.is_whole[rows] & (not _TRAILING.search(text))
        kinds = [own.kind[row] for row, name in zip(rows, names, strict=True) if name == text]
        if kinds and is_small:
            twins = [_differs_in_case(document, start, text, name) for name in names]
            kept[rows] &= ~(np.array(twins) & (own.kind[rows] >= min(kinds)))
    return kept & ~_named_by_a_noun(batch) if is_small else kept


def _named_by_a_noun(batch: Batch) -> np.ndarray:
    """A word that its sentence uses as a common noun is no proper name, also within a wider span.

    A large graph needs no such rule: it has the noun too, and priors.
    """
    own, mentions = batch.candidates, batch.mentions
    is_noun = (mentions.probability < LIKELY) & (mentions.term > 2 * mentions.probability)
    rows = np.flatnonzero(is_noun[own.mention] & batch.is_whole).tolist()
    ruled_out = np.zeros(len(own), bool)
    for row, mention in zip(rows, own.mention[rows].tolist(), strict=True):
        if batch.texts[mention].islower() and own.name[row][0].isupper():
            near = np.array(batch.by_document[mentions.document[mention]])
            wider = mentions.overlap(mention, own.mention[near]) & (own.iri[near] == own.iri[row])
            ruled_out[near[wider & (mentions.probability[own.mention[near]] < LIKELY)]] = True
    return ruled_out


def _spelt(name: str, mention: str) -> str:
    return name if name == mention or key(name) == key(mention) else without_qualifier(name)


@lru_cache(1 << 16)
def signs(text: str) -> list[str]:
    return _SIGNS.findall(text.translate(_PLAIN_SIGNS))


def _differs_in_case(document: Document, start: int, text: str, name: str) -> bool:
    """Case says nothing if the whole text has one.

    Nor does the first letter of a sentence, or that of a cell whose context can decide.
    """
    is_cell = text == document.text.strip()
    if name == text or name.casefold() != text.casefold():
        return False
    if not is_cell and case_style(document.text) in ("upper", "uncased", "title"):
        return False
    opens = document.text[:start].rstrip()[-1:] in ".!?:\n"
    return not opens or (is_cell and not document.context) or name[1:] != text[1:]
