"""LNN-EL's name features: how like the mention is the name by which a candidate was found?"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Indel, JaroWinkler, Levenshtein

from kg_loaders.graph import NameKind
from kg_loaders.names import WORD, without_qualifier
from kg_loaders.names import words as uncached_words
from kglink.candidates.vocabulary import Vocabulary, vocabulary
from kglink.encoders.pooled import unit
from kglink.encoders.word_vectors import WordVectors
from kglink.features.contest import Contest, Scores

words = lru_cache(maxsize=20_000)(uncached_words)


def names(contest: Contest) -> list[str]:
    return [
        without_qualifier(match.name) if match.kind == NameKind.SHORT else match.name
        for match in (option.match for option in contest.options)
    ]


def jaccard(contest: Contest) -> Scores:
    own = set(words(contest.name))
    return [len(own & set(w)) / (len(own | set(w)) or 1) for w in map(words, names(contest))]


def levenshtein(contest: Contest) -> Scores:
    return _spelling(contest, Levenshtein.normalized_similarity)


def jaro_winkler(contest: Contest) -> Scores:
    return _spelling(contest, JaroWinkler.normalized_similarity)


def vector(vectors: WordVectors, contest: Contest) -> Scores:
    """The cosine of their mean word vectors."""
    own = phrase_vector(vectors, contest.name, contest.document.lang)
    return [own @ phrase_vector(vectors, label, "en") for label in contest.labels]


def phrase_vector(vectors: WordVectors, phrase: str, lang: str | None) -> np.ndarray:
    return unit(vectors(WORD.findall(phrase) or [phrase], lang).mean(0))


def translation(vectors: WordVectors, contests: Sequence[Contest]) -> Iterator[Scores]:
    """How well their words pair off, by meaning or by spelling. It encodes only the mention."""
    known = vocabulary(contests[0].kg, vectors)
    return (_paired_off(contest, known) for contest in contests)


def _paired_off(contest: Contest, known: Vocabulary) -> Scores:
    written = WORD.findall(contest.name)
    own = ["".join(words(word)) for word in written]
    cosines = known.cosines(written, contest.document.lang)
    named = [words(name) for name in names(contest)]
    theirs = list(dict.fromkeys(word for name in named for word in name))
    alike = process.cdist(own, theirs, scorer=Indel.normalized_similarity) ** 2
    listed = [column for column, word in enumerate(theirs) if word in known.rows]
    meant = cosines[:, [known.rows[theirs[column]] for column in listed]].clip(0) ** 3
    alike[:, listed] = np.maximum(alike[:, listed], meant)

    columns = {word: column for column, word in enumerate(theirs)}
    own_weights, weights = (np.array([*map(known.rarity, w)]) for w in (own, theirs))
    scores = np.zeros(len(named))
    for row, name in enumerate(named):
        if own and (at := [columns[word] for word in name]):
            pairs = alike[:, at]
            matched = pairs.max(1) @ own_weights + pairs.max(0) @ weights[at]
            scores[row] = matched / (own_weights.sum() + weights[at].sum())
    return scores


def _spelling(contest: Contest, similarity: Callable[[str, str], float]) -> Scores:
    own = "".join(words(contest.name))
    return [similarity(own, "".join(words(name))) for name in names(contest)]
