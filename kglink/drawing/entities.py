"""Entities that draw themselves in Jupyter, and ask their graph for more only then."""

from dataclasses import dataclass, field, fields

from kg_loaders.graph import Entity, KnowledgeGraph
from sampling.subgraph import neighbourhood

_NEIGHBOURS = 14


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class GraphEntity(Entity):
    """An `Entity` that knows its graph."""

    kg: KnowledgeGraph = field(kw_only=True)

    @classmethod
    def of(cls, entity: Entity, kg: KnowledgeGraph) -> "GraphEntity":
        return cls(*_contents(entity), kg=kg)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Entity) and _contents(self) == _contents(other)

    def __repr__(self) -> str:
        return f"Entity({self.iri!r}, {self.label()!r})"

    def _repr_html_(self) -> str:
        from kglink.drawing.cards import card
        from kglink.drawing.views import notebook

        around = neighbourhood(self.kg, [self.iri], limit=1 + _NEIGHBOURS)
        return notebook("entity", (card(self, self.kg), around))


class Entities(list[GraphEntity]):
    """A list that draws itself as a table."""

    def _repr_html_(self) -> str:
        from kglink.drawing.cards import brief
        from kglink.drawing.views import notebook

        return notebook("entities", [brief(entity) for entity in self])


def _contents(entity: Entity) -> list:
    return [getattr(entity, own.name) for own in fields(Entity)]
