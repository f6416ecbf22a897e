"""The small, batched interface that every graph offers, local or remote."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

from kg_loaders.names import in_language

if TYPE_CHECKING:
    import rdflib.query

Search = Literal["exact", "fuzzy", "words"]

_ENTITIES_A_READ = 1000


class NameKind(IntEnum):
    """How a name belongs to its entity, from the most direct to the least."""

    LABEL = 0  # a label or a sitelink title
    SHORT = 1  # a label without its qualifier: "Mercury" of "Mercury (planet)"
    ALIAS = 2  # an alias, or the name of a redirect
    PART = 3  # the first or last word of a label: "Curie" of "Marie Curie"


class Match(NamedTuple):
    """An entity that was found by one of its names."""

    iri: str
    name: str  # as the graph writes it; for a PART, the whole label
    kind: NameKind
    languages: int  # the `names.language_bit` of each language that has this name, or-ed
    degree: float  # sitelinks plus incoming triples
    popularity: float  # from the user's popularity file, on any scale; else 0

    @property
    def prior(self) -> float:
        return 1 + self.degree + self.popularity


class Value(NamedTuple):
    """A literal: its lexical form, and its datatype IRI, "@" and its language, or ""."""

    text: str
    tag: str = ""


class Triple(NamedTuple):
    subject: str
    predicate: str
    object: str


class Relation(NamedTuple):
    """A predicate, read from the subject or, if `inverse`, from the object."""

    predicate: str
    inverse: bool = False


@dataclass(frozen=True, slots=True)
class Entity:
    """What a graph says about one entity, apart from its neighbours. Texts are by language."""

    iri: str
    labels: Mapping[str, str] = field(default_factory=dict)
    aliases: Mapping[str, Sequence[str]] = field(default_factory=dict)  # with titles and redirects
    descriptions: Mapping[str, str] = field(default_factory=dict)
    abstracts: Mapping[str, str] = field(default_factory=dict)
    types: tuple[str, ...] = ()
    same_as: tuple[str, ...] = ()
    values: Mapping[str, Sequence[Value]] = field(default_factory=dict)  # by predicate

    def label(self, lang: str | None = None) -> str:
        label = in_language(self.labels, lang)
        return label or (in_language(self.aliases, lang) or [self.iri])[0]

    def description(self, lang: str | None = None) -> str:
        return in_language({**self.abstracts, **self.descriptions}, lang) or ""


class KnowledgeGraph(Protocol):
    """Each method answers a batch, in order, and is safe to call from many threads."""

    @property
    def source(self) -> str:
        """The store's path or the endpoint's URL: who answers."""

    @property
    def version(self) -> str:
        """Differs between graphs, and changes with a graph's contents: a key for caches."""

    @property
    def indexed(self) -> bool:
        """Whether names are indexed on this machine, so that trying many costs little."""

    @property
    def top_prior(self) -> float:
        """About the largest `Match.prior` in the graph, which gives priors their scale."""

    def find(
        self, names: Sequence[str], how: Search = "exact", limit: int = 50, lang: str | None = None
    ) -> list[Sequence[Match]]:
        """Up to `limit` entities for each name, each once, the likeliest first.

        `exact` compares by `names.key`, `fuzzy` allows a Levenshtein distance of 1 (2 in long
        names), and `words` ranks by shared words. `lang` is a hint for services that need one.
        """

    def prominent(self, count: int) -> list[Match]:
        """The entities of highest prior, first to last, each under its `Entity.label()`.

        A graph that cannot rank its entities cheaply has none.
        """

    def entities(self, iris: Sequence[str]) -> list[Entity | None]:
        """The records, after redirects; None for an IRI that the graph lacks."""

    def labels(self, iris: Sequence[str], lang: str | None = None) -> list[str | None]:
        """The labels of entities, classes or predicates, chosen as `Entity.label` does."""

    def relations(self, iris: Sequence[str]) -> list[Mapping[Relation, Sequence[str]]]:
        """Each entity's neighbours, types included. A hub's are read only as they are indexed."""

    def connections(self, groups: Sequence[Collection[str]]) -> list[list[Triple]]:
        """For each group of entities, the triples that join two of them, sorted."""

    def superclasses(self, classes: Sequence[str]) -> list[frozenset[str]]:
        """Each class, with all the classes above it."""

    def with_value(self, predicate: str, texts: Sequence[str]) -> list[Sequence[str]]:
        """For each lexical form, the entities that have it as a value of `predicate`."""

    def query(self, sparql: str) -> "rdflib.query.Result":
        """Runs a SELECT, ASK or CONSTRUCT query. The prefixes of `prefixes.PREFIXES` are known."""


def prominent_entities(kg: KnowledgeGraph, count: int) -> Iterator[Entity]:
    """The records of a graph's best-known entities."""
    iris = [match.iri for match in kg.prominent(count)]
    for start in range(0, len(iris), _ENTITIES_A_READ):
        yield from filter(None, kg.entities(iris[start : start + _ENTITIES_A_READ]))
