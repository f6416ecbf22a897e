"""What linking returns: frozen, picklable records that hold no reference to the graph."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, overload

from kg_loaders.graph import Triple
from kglink.explanation import Evidence, Explanation

if TYPE_CHECKING:
    import rdflib

    from kglink.drawing.network import Network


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
    """A mention and its entity. `iri` is None where a given span fits nothing in the graph."""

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

    def explain(self) -> Explanation:
        """Why the best candidate won, or fell short, beside the runner-up."""
        return Explanation(self.mention, self.iri is not None, self.candidates[:2])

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

    def to_dict(self) -> dict[str, Any]:
        links = [link.to_dict() for link in self.links]
        return {"id": self.id, "text": self.text, "links": links, "source": self.source}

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
