"""How a mention compares with all the names of a candidate in a vocabulary."""

from functools import lru_cache

import numpy as np
from rapidfuzz.distance import LCSseq
from rapidfuzz.process import cdist

from kglink.arrays import group_leads, group_ranks, numbered, ranges
from kglink.batch import Batch
from kglink.candidates.vocabulary import Query, Vocabulary, bag
from kglink.features.names import fames
from kglink.terms import shortens, stem, term_words

_WAYS = ("stems", "spelling", "meaning")  # in which two words can match
_BEST_NAME = (
    *("n_grams", "n_grams_of_mention", "n_grams_of_name", "likeness", "same_stems", "is_label"),
    *(f"{way}_{part}" for part in ("of_mention", "of_name") for way in _WAYS),
    *(f"{way}_{part}" for part in ("lacking", "extra") for way in _WAYS),
    *("first_word", "last_word", "same_code", "lacking_number", "extra_number", "other_number"),
)
_ALL_NAMES = (
    *("best_n_grams", "best_likeness", "mean_n_grams", "mean_likeness", "several_names"),
    *("pooled_fit", "in_description"),
    *(f"{way}_in_any_name" for way in _WAYS),
)
_LEADING = (
    "n_grams",
    "likeness",
    "same_stems",
    "same_code",
    "meaning_of_mention",
    "fit",
    "pooled_fit",
    "in_description",
)
_OWN = (*_BEST_NAME, *_ALL_NAMES, "fit", "term_words", "unknown_words")
TERM = (*_OWN, *(f"{name}_lead" for name in _LEADING), "same_name", "other_case")
COLUMNS = (*TERM, "fame", "fame_lead")

_COMPARED = 3  # names of a candidate that are compared word by word
_SHARPNESS = 4  # of the soft maximum over a candidate's names
_UNKNOWN = 0.7  # the weight of a word that the vocabulary lacks


def term_features(batch: Batch, vocabulary: Vocabulary) -> np.ndarray:
    """A row of COLUMNS for each candidate."""
    own, count, texts = batch.candidates, len(batch.mentions), batch.texts
    entities = np.array([vocabulary.entity_numbers.get(iri, 0) for iri in own.iri])
    numbers, distinct = numbered(texts[own.mention])
    table, order = np.zeros((len(own), len(_OWN))), np.argsort(numbers, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1)
    for query, rows in zip(vocabulary.queries(distinct), groups, strict=True):
        if query.words:
            compared, places = np.unique(entities[rows], return_inverse=True)
            table[rows] = _compared(query, compared, vocabulary)[places]
        for row in rows if query.is_shortened else ():
            if shortens(query.words, term_words(own.name[row])):  # then it nearly is that name
                [full] = vocabulary.queries([own.name[row]])
                table[row] += 0.8 * (_compared(full, entities[[row]], vocabulary)[0] - table[row])
    leads = [2 * group_leads(table[:, _OWN.index(n)], own.mention, count, 0) for n in _LEADING]
    pairs = zip(texts[own.mention], own.name, strict=True)
    other_case = [name.isupper() and len(name) < 7 and not text.isupper() for text, name in pairs]
    fame = 2 * fames(batch)
    prior = fame, group_leads(fame, own.mention, count, 0)
    return np.column_stack([table, *leads, batch.is_whole, other_case, *prior]).round(4)


def _compared(query: Query, entities: np.ndarray, vocabulary: Vocabulary) -> np.ndarray:
    """A row of _OWN for each entity."""
    first, stop = vocabulary.first_name[entities], vocabulary.first_name[entities + 1]
    (owners, names), sizes = ranges(first, stop), stop - first
    shared, starts = query.shared[names], sizes.cumsum() - sizes
    of_mention, of_name = shared / query.weight, shared / vocabulary.weights[names].clip(1e-9)
    n_grams = np.sqrt(of_mention * of_name)
    likeness = vocabulary.dense.vectors(names) @ query.vector
    same = vocabulary.bags[names] == bag(map(stem, query.words))
    whole = np.array([n_grams, of_mention, of_name, likeness, same, vocabulary.is_label[names]])
    best, mean = (f.reduceat(whole[[0, 3]], starts, 1) for f in (np.maximum, np.add))
    pooled = np.log(np.add.reduceat(np.exp(_SHARPNESS * (n_grams + likeness)), starts)) / _SHARPNESS

    rough = n_grams + likeness + same + 1e-3 * vocabulary.is_label[names]
    kept = np.flatnonzero(group_ranks(rough, owners) < _COMPARED)
    stems = np.array([vocabulary.stem_numbers.get(stem(word), -1) for word in query.words])
    aligned, covered, shares = _aligned(query.words, stems, names[kept], vocabulary)
    fit = (rough[kept] + aligned[2] + aligned[5]) / 4
    chosen = np.flatnonzero(group_ranks(fit, owners[kept]) == 0)
    in_any = np.maximum.reduceat(covered, owners[kept].searchsorted(np.arange(len(sizes))), 2)
    described = np.maximum(vocabulary.described(entities, stems), in_any[1])
    features = (
        *(whole[:, kept[chosen]], aligned[:, chosen], best, mean / sizes, np.log(sizes) / 3),
        *(pooled / 2, shares @ described, shares @ in_any, fit[chosen]),
        np.outer([np.log(len(stems)) / 2, (stems < 0).mean()], np.ones(len(sizes))),
    )
    return np.vstack(features).T


def _aligned(
    words: list[str], stems: np.ndarray, names: np.ndarray, vocabulary: Vocabulary
) -> tuple[np.ndarray, ...]:
    """Matches each word with its best counterpart, and weighs it by how rare it is.

    Gives the features by name, the matches (ways, words, names), and the words' shares.
    """
    first, stop = vocabulary.first_word[names], vocabulary.first_word[names + 1]
    others, places = np.unique(vocabulary.name_words[ranges(first, stop)[1]], return_inverse=True)
    alike, has_digit, other_has_digit = _alike(words, stems, others, vocabulary)
    alike, starts = alike[:, :, places], np.cumsum(stop - first) - (stop - first)
    weights = np.where(stems < 0, _UNKNOWN, vocabulary.idf[stems]) + 1e-3
    its_weights = vocabulary.idf[vocabulary.stem[others]][places] + 1e-3
    covered, its_covered = np.maximum.reduceat(alike, starts, 2), alike.max(1)
    lacking, extra = weights[:, None] * (1 - covered), its_weights * (1 - its_covered)
    codes = (has_digit * weights * np.minimum([*map(len, words)], 6) / 6)[:, None]
    lacking_number = (has_digit[:, None] * lacking[1]).max(0)
    extra_number = np.maximum.reduceat(other_has_digit[places] * extra[1], starts)
    shares = weights / weights.sum()
    features = (
        shares @ covered,
        1 - np.add.reduceat(extra, starts, 1) / np.add.reduceat(its_weights, starts),
        *(lacking.max(1), np.maximum.reduceat(extra, starts, 1), covered[2, [0, -1]]),
        *((codes * covered[1]).max(0), lacking_number, extra_number),
        np.minimum(lacking_number, extra_number),
    )
    return np.vstack(features), covered, shares


def _alike(
    words: list[str], stems: np.ndarray, others: np.ndarray, vocabulary: Vocabulary
) -> tuple[np.ndarray, ...]:
    """(ways, words, others), and for both sides which words are numbers or codes."""
    texts, their_stems = vocabulary.words[others].tolist(), vocabulary.stem[others]
    own, its = (np.array([*map(_traits, side)]).T for side in (words, texts))
    lengths, initial, has_digit = own[:, :, None]
    same = stems[:, None] == their_stems
    common = cdist(words, texts, scorer=LCSseq.similarity)
    shorter, ratio = np.minimum(lengths, its[0]), 2 * common / (lengths + its[0])
    # A part of a compound or of a code, or a word cut short.
    within = (common == shorter) & (shorter > np.where(initial == its[1], 2, 4))
    is_code = has_digit | its[2]
    near = np.where(is_code, 4 * ratio - 3.2, 2.5 * ratio - 1.5)
    spelling = np.maximum(np.maximum(same, near), within * ratio**0.5)
    vectors = vocabulary.embeddings.names(words) @ vocabulary.word_vectors[others].T / 127
    pairs = stems[:, None] << 32 | their_stems
    rows = vocabulary.synonyms.searchsorted(pairs)
    synonymy = vocabulary.synonymy[rows] * (vocabulary.synonyms[rows] == pairs)
    meaning = np.maximum(1.5 * synonymy, 1.5 * vectors - 0.5).clip(0, 0.95) * (1 - is_code)
    return np.array([same, spelling, np.maximum(spelling, meaning)]), own[2], its[2]


@lru_cache(1 << 17)
def _traits(word: str) -> tuple[int, int, int]:
    """Its length, its first letter, and whether it is a number or a code."""
    return len(word) or 1, ord(word[:1] or " "), any(map(str.isdigit, stem(word)))
