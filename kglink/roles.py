"""Tells people, organisations, works and places apart by the usual classes."""

from collections.abc import Sequence

from kg_loaders.graph import Entity, KnowledgeGraph
from kg_loaders.prefixes import expand

_CLASSES = {
    "P": "wd:Q5 dbo:Person schema:Person foaf:Person",
    "O": "wd:Q4830453 wd:Q215380 wd:Q476028 wd:Q12973014 wd:Q3918 wd:Q7278 wd:Q891723 "
    "dbo:Organisation schema:Organization foaf:Organization",
    "W": "wd:Q11424 wd:Q482994 wd:Q7366 wd:Q5398426 wd:Q7725634 wd:Q7889 wd:Q134556 "
    "dbo:Work schema:CreativeWork",
    "L": "wd:Q515 wd:Q6256 wd:Q486972 wd:Q35657 wd:Q4022 wd:Q8502 wd:Q23442 dbo:Place schema:Place",
}
_ROLES = {role: set(map(expand, classes.split())) for role, classes in _CLASSES.items()}


def role(kg: KnowledgeGraph, entity: Entity) -> str:
    """ "P", "O", "W", "L", or "X" for anything else. An endpoint is not asked for superclasses."""
    classes = set(entity.types).union(*kg.superclasses(entity.types) if kg.indexed else ())
    return next((role for role, own in _ROLES.items() if own & classes), "X")


def roles(kg: KnowledgeGraph, iris: Sequence[str]) -> list[str]:
    return [role(kg, entity) if entity else "X" for entity in kg.entities(iris)]
