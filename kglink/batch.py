"""A batch is columns, indexed by position. A stage reads one and changes nothing in it."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from kg_loaders.graph import KnowledgeGraph, Match, NameKind, Triple
from kglink.arrays import group_sums, join, objects
from kglink.document import Document, Mention
from kglink.encoders.encoder import Encodes, Encoding
from kglink.explanation import Evidence

LARGEST_LOGIT = 200  # whose weight, and sums of such, a float can hold
LIKELY = 0.25  # the probability of a mention that is worth every search

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Columns:
    """Each field is an array with a row for each item, or a mapping of such arrays."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, rows: Any) -> Self:
        return self._built(lambda column: column[rows], [self])

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        filled = [part for part in parts if len(part)] or parts[:1]
        return filled[0] if len(filled) == 1 else cls._built(lambda *c: np.concatenate(c), filled)

    @classmethod
    def _built(cls, combine: Callable[..., np.ndarray], parts: Sequence[Self]) -> Self:
        def combined(*columns: Any) -> Any:
            if isinstance(columns[0], np.ndarray):
                return combine(*columns)
            return {name: combine(*(own[name] for own in columns)) for name in columns[0]}

        return cls(*(combined(*(getattr(p, own.name) for p in parts)) for own in fields(cls)))


@dataclass(frozen=True, eq=False)
class Mentions(Columns):
    """Spans that may name entities, in the order of their documents. They may overlap."""

    document: np.ndarray
    start: np.ndarray
    end: np.ndarray
    probability: np.ndarray  # that the span is a name, whatever the graph holds
    term: np.ndarray  # that it is a name, or else a common noun that is worth a link

    @classmethod
    def of(cls, rows: Iterable[tuple[int, int, int, float]]) -> "Mentions":
        """From each one's document, start, end and probability."""
        *spans, probability = np.array([*rows], float).reshape(-1, 4).T
        document, start, end = np.array(spans, int)
        return cls(document, start, end, probability, probability)

    def overlap(self, i: np.ndarray | int, j: np.ndarray) -> np.ndarray:
        return (self.start[i] < self.end[j]) & (self.start[j] < self.end[i])


class Hit(NamedTuple):
    """A row of `Candidates`."""

    mention: int
    match: Match
    retriever: str
    query: str
    similarity: float = 0.0


@dataclass(frozen=True, eq=False)
class Candidates(Columns):
    """Entities that mentions may name. After retrieval, they are in the order of their mentions."""

    mention: np.ndarray
    iri: np.ndarray
    name: np.ndarray  # by which it was found; this and the next three are as in `Match`
    kind: np.ndarray
    languages: np.ndarray
    prior: np.ndarray
    retriever: np.ndarray  # "exact", "fuzzy", "words", "meaning"...
    query: np.ndarray  # what that looked for: the mention, or another form of it
    similarity: np.ndarray  # by the retriever's own measure, if it has one
    score: np.ndarray  # the preranker's probability
    features: Mapping[str, np.ndarray]  # the preranker's

    @classmethod
    def of(cls, hits: Iterable[tuple[int, Match, str, str, float]] = ()) -> "Candidates":
        mention, matches, retriever, query, similarity = [*zip(*hits, strict=True)] or [()] * 5
        iri, name, kind, languages, degree, popularity = [*zip(*matches, strict=True)] or [()] * 6
        return cls(
            np.array(mention, int),
            objects(iri),
            objects(name),
            np.fromiter(kind, int),
            np.array(languages, int),
            1 + np.array(degree, float) + np.array(popularity, float),
            objects(retriever),
            objects(query),
            np.array(similarity, float),
            np.zeros(len(mention)),
            {},
        )


class Scores(NamedTuple):
    """What a preranker or a reranker says of a batch's candidates."""

    logits: np.ndarray  # the log-odds of each against no link
    explain: Callable[[int, Sequence[int]], Evidence] = lambda row, ranking: Evidence()
    """Given a candidate's row, and the rows of all its mention's, the best first."""
    features: Mapping[str, np.ndarray] = {}
    triples: Sequence[Sequence[Triple]] = ()  # for each document, those that join its candidates

    def shifted(
        self, logits: np.ndarray, name: str, batch: "Batch", odds: np.ndarray | None = None
    ) -> "Scores":
        """With other logits. Explanations show `odds`, or else the factor, under `name`."""
        new, old = (own.clip(-LARGEST_LOGIT, LARGEST_LOGIT) for own in (logits, self.logits))
        factors = np.exp(new - old)
        shown = factors if odds is None else odds

        def explain(row: int, ranking: Sequence[int]) -> Evidence:
            evidence = self.explain(row, ranking)
            if (shown[batch.by_mention[batch.candidates.mention[row]]] == 1).all():
                return evidence
            rule = evidence.rule
            rule = rule and rule._replace(odds=rule.odds * float(factors[row]))
            return replace(
                evidence, features={**evidence.features, name: float(shown[row])}, rule=rule
            )

        return self._replace(logits=logits, explain=explain)


@dataclass(frozen=True, eq=False)
class Batch:
    documents: Sequence[Document]
    kg: KnowledgeGraph
    mentions: Mentions = field(default_factory=lambda: Mentions.of(()))
    candidates: Candidates = field(default_factory=Candidates.of)
    _cache: dict[Hashable, Any] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, documents: Sequence[Document], kg: KnowledgeGraph) -> "Batch":
        """With the mentions that the documents give."""
        rows = ((i, m.start, m.end, 1.0) for i, d in enumerate(documents) for m in d.mentions)
        return cls(documents, kg, Mentions.of(rows))

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        """For work that several stages need. The batches that are made from this one share it."""
        if key not in self._cache:
            self._cache[key] = compute()
        return self._cache[key]

    def bare(self) -> "Batch":
        """Without that work, which takes much memory."""
        return Batch(self.documents, self.kg, self.mentions, self.candidates)

    def encodings(self, encoder: Encodes) -> list[Encoding]:
        return self.once(encoder, lambda: encoder.encode([d.readable for d in self.documents]))

    @property
    def spans(self) -> list[tuple[Document, int, int]]:
        """Each mention's document, start and end."""
        return self.once(("spans", self.mentions), self._spans)

    @property
    def texts(self) -> np.ndarray:
        """Each mention's."""
        texts = (document.text[start:end] for document, start, end in self.spans)
        return self.once(("texts", self.mentions), lambda: objects(texts))

    @property
    def given(self) -> np.ndarray:
        """For each mention, whether the user marked it."""
        return np.array([d.given for d in self.documents], bool)[self.mentions.document]

    @property
    def rivals(self) -> tuple[np.ndarray, np.ndarray]:
        """The pairs of mentions that cannot both be linked, each mention with itself too."""
        return self.once(("rivals", self.mentions), self._rivals)

    @cached_property
    def is_exact(self) -> np.ndarray:
        """For each candidate, whether its mention, as it stands, is a name of it or part of one."""
        own = self.candidates
        return (own.retriever == "exact") & (own.query == self.texts[own.mention])

    @cached_property
    def is_whole(self) -> np.ndarray:
        """For each candidate, whether its mention is the whole of one of its names."""
        return self.is_exact & (self.candidates.kind != NameKind.PART)

    @cached_property
    def is_named(self) -> np.ndarray:
        """For each mention, whether that holds for any candidate."""
        return group_sums(self.is_whole, self.candidates.mention, len(self.mentions)) > 0

    @cached_property
    def by_mention(self) -> list[range]:
        """The rows of each mention's candidates."""
        return _runs(self.candidates.mention, len(self.mentions))

    @cached_property
    def by_document(self) -> list[range]:
        """The rows of each document's candidates."""
        return _runs(self.mentions.document[self.candidates.mention], len(self.documents))

    def mention(self, row: int) -> Mention:
        _, start, end = self.spans[row]
        return Mention(self.texts[row], start, end, float(self.mentions.probability[row]))

    def _spans(self) -> list[tuple[Document, int, int]]:
        own = self.mentions
        documents = [self.documents[i] for i in own.document.tolist()]
        return list(zip(documents, own.start.tolist(), own.end.tolist(), strict=True))

    def _rivals(self) -> tuple[np.ndarray, np.ndarray]:
        alone = -1 - np.arange(len(self.mentions))
        groups = np.where(self.given, alone, self.mentions.document)
        i, j = join(groups, groups)
        overlapping = self.mentions.overlap(i, j)
        return i[overlapping], j[overlapping]


def runner_up(row: int, ranking: Sequence[int]) -> int | None:
    """The second of a ranking, if `row` is the first."""
    return ranking[1] if len(ranking) > 1 and ranking[0] == row else None


def _runs(groups: np.ndarray, count: int) -> list[range]:
    bounds = groups.searchsorted(np.arange(count + 1)).tolist()
    return list(map(range, bounds, bounds[1:]))
