"""A graph as users explore it: one question at a time, with plain answers."""

from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any, get_args

from kg_loaders.errors import KglinkError
from kg_loaders.graph import KnowledgeGraph, Search, Triple
from kg_loaders.prefixes import expand
from kglink.drawing.entities import Entities, GraphEntity
from kglink.sources import open_backend
from sampling.neighbours import relation_triple, sample_triples
from sampling.subgraph import neighbourhood

if TYPE_CHECKING:
    from kglink.drawing.network import Network


@dataclass(frozen=True, repr=False)
class Graph:
    """Wherever it takes an IRI, a prefixed name such as `wd:Q5` or an rdflib term will do."""

    backend: KnowledgeGraph

    def __repr__(self) -> str:
        return f"Graph({self.source!r})"

    def _repr_html_(self) -> str:
        from kglink.drawing.cards import overview
        from kglink.drawing.views import notebook

        return notebook("graph", overview(self.backend))

    @property
    def source(self) -> str:
        """The store's path or the endpoint's URL."""
        return self.backend.source

    def search(self, name: str, limit: int = 10, lang: str | None = None) -> Entities:
        """Entities by name: exact matches, then near spellings, then those that share words."""
        iris: dict[str, None] = {}
        for how in get_args(Search):
            if len(iris) < limit:
                matches = self.backend.find([str(name)], how, limit, lang)[0]
                iris |= {match.iri: None for match in matches}
        found = self.backend.entities(list(iris)[:limit])
        return Entities(GraphEntity.of(entity, self.backend) for entity in found if entity)

    def entity(self, iri: str) -> GraphEntity:
        """An entity's names, descriptions, types and values, after redirects."""
        if entity := self.backend.entities([_iri(iri)])[0]:
            return GraphEntity.of(entity, self.backend)
        raise KglinkError(f"{self.source} has no entity {iri}. Find its IRI with `search`.")

    def neighbours(self, iri: str, predicate: str | None = None, limit: int = 100) -> list[Triple]:
        """The triples to and from an entity. Past `limit`, its relations get a share each."""
        subject = self.entity(iri).iri
        if predicate is None:
            return sorted(sample_triples(self.backend, [subject], [()], limit)[0])
        triples = (
            relation_triple(subject, relation, neighbour)
            for relation, neighbours in sorted(self.backend.relations([subject])[0].items())
            if relation.predicate == _iri(predicate)
            for neighbour in neighbours
        )
        return sorted(set(islice(triples, limit)))

    def subgraph(
        self, *iris: str, hops: int = 1, limit: int = 100, lang: str | None = None
    ) -> "Network":
        """The entities and what lies within `hops` of them, up to `limit` labelled nodes."""
        from kglink.drawing.network import Network

        centres = [self.entity(iri).iri for iri in iris]
        return Network(neighbourhood(self.backend, centres, hops, limit, lang))

    def query(self, sparql: str) -> Any:
        """SELECT gives a dict of strings a row, ASK a bool, and CONSTRUCT an `rdflib.Graph`."""
        result = self.backend.query(sparql)
        if result.type == "ASK":
            return bool(result.askAnswer)
        if result.type != "SELECT":
            return result.graph
        return [
            {
                str(name): None if row.get(name) is None else str(row[name])
                for name in result.vars or ()
            }
            for row in result.bindings
        ]


def open_kg(kg: Any) -> Graph:
    """Opens a store by name or path, "demo", an RDF or table file, an `rdflib.Graph`, or a URL.

    "wikidata" and "dbpedia" mean the local store of that name if there is one, else the live
    service. A file or an `rdflib.Graph` is built into a store once, and cached by its content.
    """
    return kg if isinstance(kg, Graph) else Graph(open_backend(kg))


def _iri(name: str) -> str:
    return expand(str(name))
