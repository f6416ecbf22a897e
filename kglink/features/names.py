"""What can be told from a mention's span, a candidate's name and its prior alone."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from math import log
from zlib import crc32

import numpy as np
from anyascii import anyascii
from rapidfuzz import fuzz
from rapidfuzz.distance import OSA, Indel

from kg_loaders.graph import NameKind
from kg_loaders.names import ENGLISH, key, without_qualifier, words
from kglink.arrays import group_leads, group_maxima, group_sums, join
from kglink.batch import Batch
from kglink.document import case_style
from kglink.encoders.static import is_latin
from kglink.terms import NUMERALS, shortens

SPAN = (
    *("words", "characters", "whole_text", "cased_text", "capitalised", "capitals", "digits"),
    *("starts_text", "capitalised_words", "capitalised_neighbour"),
    *("odds", "term_odds", "given", "known", "rival_odds", "inside_a_name"),
    *("outer_odds", "inner_odds", "other_odds", "in_question", "text_length", "familiar"),
)
_RETRIEVERS = (
    "exact",
    "form",
    "adjusted",
    "fuzzy",
    "words",
    "meaning",
    "initials",
    "sound",
    "completed",
)
ROUTE = (
    *(f"by_{retriever}" for retriever in _RETRIEVERS),
    *(f"is_{kind.name.lower()}" for kind in NameKind),
)
SPELLING = (
    *(
        "same_text",
        "same_letters",
        "other_script",
        "name_in_lower_case",
        "name_in_capitals",
        "qualified",
    ),
    *("same_words", "ratio", "length_ratio", "words_of_mention", "words_of_name", "same_last_word"),
    *("edits", "sorted_ratio", "same_start", "other_digits", "name_starts_mention"),
    *(
        "without_first_word",
        "swapped_words",
        "same_initials",
        "slip",
        "shortened",
        "partly_initials",
    ),
)
LIKENESS = ("likeness", "likeness_lead", "in_english", "rest_in_text")
PRIOR = ("ranked", "fame", "fame_lead", "peer_lead", "peer_share", "peers", "expected_links")
COLUMNS = (*SPAN, *ROUTE, *SPELLING, *LIKENESS, *PRIOR)

_RANKED = log(300)  # a graph whose top prior is smaller says little about prominence


@dataclass(frozen=True)
class Anchors:
    """How often editors linked each wording, to whatever entity: familiar names are the famous."""

    hashes: np.ndarray  # of the keys, in order
    counts: np.ndarray

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Anchors":
        hashes, counts = np.unique(_hashes(["", "", *texts]), return_counts=True)
        return cls(hashes[counts > 1], counts[counts > 1].clip(0, 255).astype(np.uint8))

    def __call__(self, texts: Iterable[str]) -> np.ndarray:
        rows = self.hashes.searchsorted(hashes := _hashes(texts)) % len(self.hashes)
        return np.log1p(self.counts[rows] * (self.hashes[rows] == hashes), dtype=float) / 3


def _hashes(texts: Iterable[str]) -> np.ndarray:
    return np.array([crc32(key(text).encode()) for text in texts], np.uint32)


def name_features(batch: Batch, anchors: Anchors) -> np.ndarray:
    """A row of COLUMNS for each candidate."""
    own = batch.candidates
    retrievers = own.retriever[:, None] == np.array(_RETRIEVERS, object)
    kinds = own.kind[:, None] == np.arange(len(NameKind))
    pairs = zip(map(batch.spans.__getitem__, own.mention.tolist()), own.name, strict=True)
    spelling = [_spelling(d.as_written(start, end, name), name) for (d, start, end), name in pairs]
    familiar = anchors(batch.texts)[own.mention]
    columns = _span(batch)[own.mention], familiar, retrievers, kinds, np.array(spelling, float)
    return np.column_stack([*columns, *_likeness(batch), *_prior(batch, familiar)])


def fames(batch: Batch) -> np.ndarray:
    """log(prior) / log(top prior), which is the same on any scale of counts."""
    return np.log(batch.candidates.prior) / max(log(batch.kg.top_prior), _RANKED)


def _prior(batch: Batch, familiar: np.ndarray) -> tuple[np.ndarray, ...]:
    """A candidate's peers are those that its mention names wholly, in part, or not exactly."""
    own, fame, count = batch.candidates, fames(batch), len(batch.mentions)
    peers = 3 * own.mention + batch.is_exact * (1 + (own.kind == NameKind.PART))
    weights, ranked = np.exp(12 * fame), min(1, log(batch.kg.top_prior) / _RANKED)
    return (
        np.full(len(own), ranked),
        2 * fame,
        2 * group_leads(fame, own.mention, count, 0),
        2 * group_leads(fame, peers, 3 * count, 0),
        weights / group_sums(weights, peers, 3 * count)[peers],
        np.log(np.bincount(peers)[peers]) / 3,
        familiar * ranked,
    )


def _likeness(batch: Batch) -> tuple[np.ndarray, ...]:
    own = batch.candidates
    likeness = (3 * own.similarity - 1.2).clip(0)
    lead = group_leads(likeness, own.mention, len(batch.mentions), 0) * (likeness > 0)
    rests = np.zeros(len(own))
    for document, rows in zip(batch.documents, batch.by_document, strict=True):
        around = set(words(f"{document.text} {document.context}")) if rows else set()
        for row in rows:
            name, mention = own.name[row], own.mention[row]
            rests[row] = _rest_in_text(name, batch.texts[mention], around)
    return likeness, lead, own.languages & ENGLISH > 0, rests


def _span(batch: Batch) -> np.ndarray:
    own, count, known = batch.mentions, len(batch.mentions), batch.is_named
    cased = [case_style(document.text) == "mixed" for document in batch.documents]
    looks = [
        _look(document.text, start, end, len(document.words), cased[i])
        for i, (document, start, end) in zip(own.document.tolist(), batch.spans, strict=True)
    ]
    i, j = (rows[batch.rivals[0] != batch.rivals[1]] for rows in batch.rivals)
    outer = (own.start[j] <= own.start[i]) & (own.end[i] <= own.end[j])
    inner = (own.start[i] <= own.start[j]) & (own.end[j] <= own.end[i])
    near, far = join(own.document, own.document)
    asked = np.array([d.text.rstrip()[-1:] in "?？؟" for d in batch.documents])
    lengths = np.log([len(document.words) + 1 for document in batch.documents]) / 3
    columns = (
        np.array(looks, float),
        _odds(own.probability),
        _odds(own.term),
        batch.given,
        known,
        _odds(group_maxima(own.probability[j] * known[j], i, count, 0)),
        group_sums(outer & known[j], i, count) > 0,
        _odds(group_sums(outer * own.probability[j], i, count).clip(0, 1)),
        _odds(group_sums(inner * own.probability[j], i, count).clip(0, 1)),
        _odds(group_maxima(own.probability[far] * ~own.overlap(near, far), near, count, 0)),
        asked[own.document],
        lengths[own.document],
    )
    return np.column_stack(columns)


def _look(whole: str, start: int, end: int, length: int, cased: bool) -> tuple[float, ...]:
    """`length` is the text's, in words."""
    text = whole[start:end]
    count = len(words(text))
    return (
        log(max(count, 1)),
        log(len(text)) / 2,
        count == length,
        cased,
        cased and start > 0 and text[0].isupper(),
        cased and text.isupper(),
        text.isdigit(),
        start == 0 and text[0].isupper() and not whole.isupper(),
        cased and count > 1 and text[0].isupper() and text.split()[-1][0].isupper(),
        cased and _has_capitalised_neighbour(whole, start, end),
    )


def _has_capitalised_neighbour(text: str, start: int, end: int) -> bool:
    """Whether a name may go on to the left, where not just a sentence starts, or to the right."""
    earlier, _, before = text[: max(0, start - 1)].rpartition(" ")
    after = text[end : end + 2]
    return bool(earlier and before.istitle() and before.isalpha()) or (
        after[:1].isspace() and after.isupper()
    )


@lru_cache(1 << 16)
def _spelling(text: str, name: str) -> tuple[float, ...]:
    text, short = " ".join(text.split()), without_qualifier(name)
    qualified = short != name
    if "(" not in text and "," not in text:
        name = short
    other_script = is_latin(text) != is_latin(name)
    own, its = (words(anyascii(spelt) if other_script else spelt) for spelt in (text, name))
    cases = (
        text == name,
        text.casefold() == name.casefold(),
        other_script,
        name[:1].islower(),
        name.isupper(),
    )
    return *cases, qualified, *(_SAME_WORDS if own == its else _compared(own, its))


def _compared(own: list[str], its: list[str]) -> tuple[float, ...]:
    spelt, named = "".join(own), "".join(its)
    shared = len(set(own) & set(its))
    rests = " ".join([w for w in own if w not in its]), " ".join([w for w in its if w not in own])
    return (
        own == its,
        fuzz.ratio(spelt, named) / 100,
        max(-2, min(2, log((len(named) + 1) / (len(spelt) + 1)))),
        shared / max(len(set(own)), 1),
        shared / max(len(set(its)), 1),
        own[-1:] == its[-1:],
        min(4, OSA.distance(spelt, named)) / 2,
        fuzz.ratio(" ".join(sorted(own)), " ".join(sorted(its))) / 100,
        spelt[:3] == named[:3],
        _numbers(own) != _numbers(its),
        spelt.startswith(named),
        its[1:] == own and len(its[0]) < 4 if its else False,
        1 - fuzz.ratio(*rests) / 100 if all(rests) else 0,
        [word[0] for word in own] == [word[0] for word in its],
        set(spelt) == set(named) or Indel.distance(spelt, named) == 1,  # doubled, dropped, swapped
        (shortened := len(its) > 1 and shortens(own, its)),
        shortened and 0 < shared < len(own) < len(its),
    )


def _numbers(words: list[str]) -> set[str]:
    """Also those of "Henry VIII" and "Rocky II"."""
    return {*filter(str.isdigit, words), *(NUMERALS[w] for w in words[1:] if w in NUMERALS)}


_SAME_WORDS = _compared(["any"], ["any"])


def _rest_in_text(name: str, mention: str, around: set[str]) -> float:
    """The share of the name's further words that stand elsewhere: "Texas" for "Paris, Texas"."""
    if name == mention or not (rest := _long_words(name) - _long_words(mention)):
        return 0
    return len(rest & around) / len(rest)


@lru_cache(1 << 16)
def _long_words(name: str) -> frozenset[str]:
    return frozenset(word for word in words(name) if len(word) > 3)


def _odds(probability: np.ndarray) -> np.ndarray:
    return np.log((probability + 1e-4) / (1.001 - probability)) / 4
