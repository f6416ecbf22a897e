"""What linking returns: frozen, picklable records that hold no reference to the graph."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, overload

from kg_loaders.graph import Triple
from kg_loaders.names import key
from kglink.explanation import Evidence, Explanation

if TYPE_CHECKING:
    import rdflib

    from kglink.drawing.network import Network

LINK_COLUMNS = ("mention", "start", "end", "iri", "label", "description", "score")
ENTITY_COLUMNS = ("iri", "label", "description", "salience", "count", "names")
_OPENING, _OPENING_LENGTH = (
    6,
    40,
)  # a name at the start counts as 6 more, and as 3 after 40 characters


@dataclass(frozen=True, slots=True)
class Candidate:
    """An entity that a mention might name, with the probability that it does."""

    iri: str
    label: str
    description: str
    score: float
    evidence: Evidence = field(repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("iri", "label", "description", "score")}


@dataclass(frozen=True, slots=True)
class Link:
    """A mention and its entity. `iri` is None for a name that fits nothing in the graph."""

    iri: str | None
    label: str | None
    mention: str
    start: int
    end: int
    score: float
    description: str = field(default="", repr=False)
    types: tuple[str, ...] = field(default=(), repr=False)
    same_as: tuple[str, ...] = field(default=(), repr=False)
    candidates: tuple[Candidate, ...] = field(default=(), repr=False)
    type_labels: tuple[str, ...] = field(default=(), repr=False)  # one for each of `types`
    antecedent: str = field(default="", repr=False)  # the name in the text that it stands for

    def explain(self) -> Explanation:
        """Why the best candidate won, or fell short, beside the runner-up."""
        return Explanation(self.mention, self.iri is not None, self.candidates[:2], self.antecedent)

    def to_row(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in LINK_COLUMNS}

    def to_dict(self) -> dict[str, Any]:
        plain = ("iri", "label", "mention", "start", "end", "score", "description")
        return {name: getattr(self, name) for name in plain} | {
            "types": list(self.types),
            "same_as": list(self.same_as),
            "candidates": [candidate.to_dict() for candidate in self.candidates],
        }

    def _repr_html_(self) -> str:
        from kglink.drawing.views import notebook

        return notebook("link", self)


@dataclass(frozen=True, slots=True)
class NamedEntity:
    """An entity that a text names, with all its links. A text's saliences add up to 1."""

    iri: str | None
    label: str
    salience: float
    links: tuple[Link, ...] = field(repr=False)

    def to_row(self) -> dict[str, Any]:
        names = " | ".join(dict.fromkeys(link.mention for link in self.links))
        values = self.iri, self.label, self.links[0].description, self.salience, len(self.links)
        return dict(zip(ENTITY_COLUMNS, (*values, names), strict=True))

    def to_dict(self) -> dict[str, Any]:
        spans = [[link.start, link.end] for link in self.links]
        return {"iri": self.iri, "label": self.label, "salience": self.salience, "spans": spans}


@dataclass(frozen=True, slots=True)
class Result(Sequence[Link]):
    """The links of one text, from left to right."""

    text: str
    links: tuple[Link, ...]
    source: str  # the store or endpoint that answered
    id: str | int | None = None
    triples: tuple[Triple, ...] = field(default=(), repr=False)  # those that join the candidates
    predicate_labels: Mapping[str, str] = field(default_factory=dict, repr=False, compare=False)

    @overload
    def __getitem__(self, index: int) -> Link: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Link]: ...
    def __getitem__(self, index: int | slice) -> Link | Sequence[Link]:
        return self.links[index]

    def __len__(self) -> int:
        return len(self.links)

    @property
    def entities(self) -> list[NamedEntity]:
        """Each entity once, the most salient first: one that is named often, and early."""
        groups: dict[str, list[Link]] = {}
        for link in self.links:
            if link.iri or link.label:
                groups.setdefault(link.iri or f" {key(str(link.label))}", []).append(link)
        weights = {
            name: len(own) + _OPENING / (1 + own[0].start / _OPENING_LENGTH)
            for name, own in groups.items()
        }
        total = sum(weights.values())
        return [
            NamedEntity(own[0].iri, str(own[0].label), round(weights[name] / total, 6), tuple(own))
            for name, own in sorted(groups.items(), key=lambda item: -weights[item[0]])
        ]

    def to_dict(self) -> dict[str, Any]:
        links, entities = ([own.to_dict() for own in some] for some in (self.links, self.entities))
        about = {"id": self.id, "text": self.text}
        return about | {"links": links, "entities": entities, "source": self.source}

    def to_rdf(self) -> "rdflib.Graph":
        """The text and its links as NIF."""
        from kglink.exports import to_nif

        return to_nif(self)

    def to_networkx(self) -> "Network":
        """Mentions, their candidates, and the triples that join those."""
        from kglink.drawing.network import Network
        from kglink.exports import to_networkx

        return Network(to_networkx(self))

    def _repr_html_(self) -> str:
        from kglink.drawing.views import notebook

        return notebook("result", self)
