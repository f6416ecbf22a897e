"""How well a candidate's description, and the triples that its text selects, fit that text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import regex

from kg_loaders.names import words
from kglink.arrays import group_leads, group_maxima, group_ranks, group_sums, numbered, unit
from kglink.batch import Batch
from kglink.encoders.static import StaticEmbeddings
from kglink.features.coherence import Edges
from kglink.features.profiles import Fact, Profile, fact
from sampling.verbalise import readable_names

DESCRIPTION = (
    *("described", "topic", "topic_lead", "best_word", "best_word_lead"),
    *("shared_words", "shared_words_lead", "mention_described"),
    *("label_in_text", "label_beside", "described_beside", "neighbour_beside"),
)
TRIPLES = (
    *("has_triples", "kinds_topic", "kinds_word", "neighbours_topic"),
    *("best_triple", "best_triple_lead", "mean_triple", "neighbour_named"),
)
SAMPLE = 5  # triples of a candidate that are matched with the text

_CONTEXT_LENGTH = 1000  # characters of `context=` that are read
_NEAR = 24  # characters on either side of a mention
_QUIET = 1.0  # the length of the topic of a word that says little
_TERM = regex.compile(r"[\p{Han}\p{Hiragana}]{1,2}|[^\W\p{Han}\p{Hiragana}]+")
_TELLING = 0.1  # the lead in likeness at which a word is worth naming as a reason


class TextWords:
    """The words of a batch's texts and contexts, end to end, with their topics."""

    def __init__(self, batch: Batch, static: StaticEmbeddings) -> None:
        texts = [f"{d.readable} {d.context[:_CONTEXT_LENGTH]}" for d in batch.documents]
        found = [[*_TERM.finditer(text)] for text in texts]
        self.text = [word[0] for own in found for word in own]
        self.spans = np.array([w.span() for own in found for w in own], int).reshape(-1, 2)
        self.bounds = np.cumsum([0, *map(len, found)]).tolist()
        numbers, distinct = numbered(self.text)
        self.vectors = static.topics(distinct)[numbers]
        self.folded = [_folded(word) for word in self.text]

    def of(self, document: int) -> slice:
        return slice(*self.bounds[document : document + 2])


class Sampled(NamedTuple):
    """Candidates' triples, and for each how well it fits its text, and at which word."""

    row: np.ndarray
    facts: list[Fact]
    fit: np.ndarray
    word: np.ndarray
    named: np.ndarray  # whether the text names the neighbour
    rank: np.ndarray  # among its candidate's, by all that


@dataclass(frozen=True)
class Matching:
    """The candidates of a batch, compared with the words outside their mentions."""

    batch: Batch
    words: TextWords
    profiles: Sequence[Profile]
    summaries: np.ndarray  # (candidates, 3, width)

    def description_features(self) -> np.ndarray:
        """A row of DESCRIPTION for each candidate."""
        rows = np.arange(len(self.profiles))
        topic, best, _ = self._compare(rows, self.summaries[:, 0])
        shared, rest = np.zeros((2, len(rows)))
        for mention, own in enumerate(self.batch.by_mention):
            inside, outside = self._folded(mention) if own else (set(), set())
            for row in own:
                said = _distinct_words(self.profiles[row].description)
                shared[row] = min(3, len(said & outside)) / 2
                further = inside - _distinct_words(self.batch.candidates.name[row])
                rest[row] = len(further & said) / max(1, len(further))
        described = self.summaries[:, 0].any(1)
        leads = (self._lead(column) * described for column in (3 * topic, 3 * best, shared))
        columns = zip((3 * topic, 3 * best, shared), leads, strict=True)
        paired = (column for pair in columns for column in pair)
        return np.column_stack([described, *paired, rest, [*self._beside()]])

    def _beside(self) -> Iterator[tuple[float, ...]]:
        """What the words next to a mention say of each candidate: "Emporia, Virginia"."""
        batch = self.batch
        texts = [_word_starts(f"{d.text} {d.context[:_CONTEXT_LENGTH]}") for d in batch.documents]
        for mention in np.unique(batch.candidates.mention).tolist():
            (document, start, end), rows = batch.spans[mention], batch.by_mention[mention]
            whole, inside = texts[batch.mentions.document[mention]], _starts(batch.texts[mention])
            near = _word_starts(document.text[max(0, start - _NEAR) : end + _NEAR]) - inside
            for profile in map(self.profiles.__getitem__, rows):
                rest = _starts(profile.label) - inside
                neighbours = (_starts(known.neighbour) - inside for known in profile.facts)
                yield (
                    2 * len(rest & whole) / max(1, len(rest)),
                    2 * len(rest & near) / max(1, len(rest)),
                    min(2, len(_starts(f"{profile.description} {profile.types}") & near)),
                    any(own and own <= near for own in neighbours),
                )

    def sample(self, joining: Edges, static: StaticEmbeddings) -> Sampled:
        """Triples that reach another mention come first, and then those that fit the text best."""
        own, kg = self.batch.candidates, self.batch.kg
        names = readable_names(kg, (term for triple in joining.triple for term in triple), None)
        pool: dict[tuple[int, Fact], float] = {}
        for row, triple, likely in zip(
            joining.row.tolist(), joining.triple, joining.likely, strict=True
        ):
            key = row, fact(own.iri[row], triple, names)
            pool[key] = max(pool.get(key, 0), likely)
        for row, profile in enumerate(self.profiles):
            for known in profile.facts:
                pool.setdefault((row, known), 0)
        keys = sorted(pool, key=lambda key: key[0])
        rows, facts = np.array([row for row, _ in keys], int), [known for _, known in keys]
        numbers, said = numbered(f"{known.predicate} {known.neighbour}" for known in facts)
        _, fit, word = self._compare(rows, unit(static.topics(said))[numbers])
        outside = {m: self._folded(m)[1] for m in set(own.mention[rows].tolist())}
        neighbours = (_distinct_words(known.neighbour) for known in facts)
        pairs = zip(neighbours, own.mention[rows].tolist(), strict=True)
        named = np.array([bool(name) and name <= outside[m] for name, m in pairs], float)
        worth = fit + named + 2 * np.array([pool[key] for key in keys])
        return Sampled(rows, facts, fit, word, named, group_ranks(worth, rows))

    def triple_features(self, sampled: Sampled) -> np.ndarray:
        """A row of TRIPLES for each candidate."""
        count, kept = len(self.profiles), sampled.rank < SAMPLE
        rows, fit = sampled.row[kept], 3 * sampled.fit[kept]
        kinds, kinds_word, _ = self._compare(np.arange(count), self.summaries[:, 1])
        neighbours, _, _ = self._compare(np.arange(count), self.summaries[:, 2])
        best, has_triples = group_maxima(fit, rows, count, 0), self.summaries[:, 1].any(1)
        mean = group_sums(fit, rows, count) / np.bincount(rows, minlength=count).clip(1)
        named = group_sums(sampled.named[kept], rows, count).clip(0, 2)
        topics = 3 * kinds, 3 * kinds_word, 3 * neighbours
        return np.column_stack(
            [has_triples, *topics, best, self._lead(best) * has_triples, mean, named]
        )

    def telling_word(self, row: int, rival: int) -> str | None:
        """The word of the text that most favours one candidate's description over another's."""
        around, outside = self._outside(np.array([row]))
        said = unit(self.summaries[[row, rival], :2].sum(1))
        leads = _weighted(self.words.vectors[around]) @ (said[0] - said[1]) * outside[0]
        leads *= [len(word) > 3 or not word.isascii() for word in self.words.text[around]]
        return self.words.text[around][leads.argmax()] if leads.max(initial=0) > _TELLING else None

    def _compare(self, rows: np.ndarray, vectors: np.ndarray) -> tuple[np.ndarray, ...]:
        """Each vector's cosine with all the words outside its mention, the best one's, and that."""
        topic, best = np.zeros((2, len(rows)))
        word = np.full(len(rows), -1)
        for own in filter(None, self.batch.by_document):
            near = slice(*rows.searchsorted([own.start, own.stop]))
            if near.start == near.stop:
                continue
            around, outside = self._outside(rows[near])
            if outside.any():
                text = self.words.vectors[around]
                topic[near] = (unit(outside.astype(np.float32) @ text) * vectors[near]).sum(1)
                alike = vectors[near] @ _weighted(text).T * outside
                best[near], word[near] = alike.max(1), around.start + alike.argmax(1)
        return topic, best, word

    def _outside(self, rows: np.ndarray) -> tuple[slice, np.ndarray]:
        """The words of some candidates' one document, and for each those outside its mention."""
        mentions, mention = self.batch.mentions, self.batch.candidates.mention[rows]
        around = self.words.of(mentions.document[mention[0]])
        starts, ends = self.words.spans[around].T
        return around, (ends <= mentions.start[mention, None]) | (
            mentions.end[mention, None] <= starts
        )

    def _folded(self, mention: int) -> tuple[set[str], set[str]]:
        """The longer words of a mention, and the other ones of its text."""
        inside = _distinct_words(self.batch.texts[mention])
        around = self.words.of(self.batch.mentions.document[mention])
        return set(inside), set(self.words.folded[around]) - inside

    def _lead(self, values: np.ndarray) -> np.ndarray:
        return group_leads(values, self.batch.candidates.mention, len(self.batch.mentions), 0)


def _weighted(topics: np.ndarray) -> np.ndarray:
    """Directions, but shorter for the words that say little."""
    return topics / (np.linalg.norm(topics, axis=1, keepdims=True) + _QUIET)


@lru_cache(1 << 16)
def _folded(word: str) -> str:
    return "".join(words(word))


@lru_cache(1 << 15)
def _distinct_words(text: str) -> frozenset[str]:
    return frozenset(word for word in words(text) if len(word) > 3)


def _word_starts(text: str) -> frozenset[str]:
    """Of its longer words, so that "Israeli" meets "Israel"."""
    return frozenset(word[:5] for word in words(text) if len(word) > 3)


_starts = lru_cache(1 << 15)(_word_starts)
