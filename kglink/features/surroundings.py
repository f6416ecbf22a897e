"""Does the rest of the text speak for a candidate? By spelling, word vectors, types and triples."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from rapidfuzz import fuzz

from kg_loaders.names import WORD
from kglink.encoders.pooled import unit
from kglink.encoders.word_vectors import WordVectors
from kglink.features.contest import Contest, Scores
from kglink.features.likeness import phrase_vector
from sampling.verbalise import readable_names

_TYPES = 5  # of a candidate


def context(contest: Contest) -> Scores:
    """LNN-EL's: the mean partial ratio of the other mentions in the label and description."""
    others = [other.lower() for other in contest.others]
    return [
        sum(fuzz.partial_ratio(other, f"{label} {about}".lower()) for other in others)
        / (100 * len(others) or 1)
        for label, about in zip(contest.labels, contest.descriptions, strict=True)
    ]


def word_context(vectors: WordVectors, contest: Contest) -> Scores:
    """Equation 1, divided by the number of other mentions so that it is a truth value."""
    lang, scores = contest.document.lang, np.zeros(len(contest.options))
    others = [vectors(own, lang) for own in map(WORD.findall, contest.others) if own]
    for row, about in enumerate(map(WORD.findall, contest.descriptions)):
        if others and about:
            described = vectors(about, "en")
            scores[row] = np.mean([word_partial_ratio(other, described) for other in others])
    return scores


def word_partial_ratio(mention: np.ndarray, description: np.ndarray) -> float:
    """The best cosine of a mention's words and a window of as many in the description."""
    windows = sliding_window_view(description, min(len(mention), len(description)), axis=0)
    return float((unit(windows.mean(-1)) @ unit(mention.mean(0))).max())


def type_named(vectors: WordVectors, contest: Contest) -> Scores:
    """How nearly a word of the text names a class of the candidate: "Fluss" names River."""
    types = [entity.types[:_TYPES] for entity in contest.entities]
    if not any(types) or not (text := WORD.findall(contest.text)):
        return np.zeros(len(types))
    own = vectors(text, contest.document.lang)
    labels = readable_names(contest.kg, (iri for iris in types for iri in iris), "en")
    fits = {iri: (own @ phrase_vector(vectors, name, "en")).max() for iri, name in labels.items()}
    return [max(map(fits.__getitem__, iris), default=0) for iris in types]


def connected(contests: Sequence[Contest]) -> Iterator[Scores]:
    """Whether a triple joins the candidate to one that another mention names exactly."""
    own = [[option.match.iri for option in contest.options] for contest in contests]
    others = [
        {o.match.iri for m in contest.other_mentions for o in m.options if o.how == "exact"}
        for contest in contests
    ]
    groups = [{*iris, *rest} if rest else set() for iris, rest in zip(own, others, strict=True)]
    for iris, rest, triples in zip(own, others, contests[0].kg.connections(groups), strict=True):
        joined = {a for s, _, o in triples for a, b in ((s, o), (o, s)) if b in rest and a != b}
        yield [iri in joined for iri in iris]
