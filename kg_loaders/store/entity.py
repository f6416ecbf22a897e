"""Decodes an entity's record. Every candidate that a result shows passes through here."""

from collections import defaultdict

from kg_loaders.facts import Role
from kg_loaders.graph import Entity, Value
from kg_loaders.store.layer import Layer

# An enum's members are slow to look up.
_ALIAS, _DESCRIPTION, _ABSTRACT = Role.ALIAS, Role.DESCRIPTION, Role.ABSTRACT
_TYPE, _SAME_AS = Role.TYPE, Role.SAME_AS


def read_entity(layer: Layer, node: int) -> Entity:
    aliases: dict[str, dict[str, None]] = defaultdict(dict)  # dictionaries serve as ordered sets
    values: dict[str, dict[Value, None]] = defaultdict(dict)
    same_as: dict[str, None] = {}
    labels: dict[str, str] = {}
    descriptions: dict[str, str] = {}
    abstracts: dict[str, str] = {}
    for lang, text in layer.labels.pairs(node):
        if lang not in labels:
            labels[lang] = text
        elif text != labels[lang]:
            aliases[lang][text] = None
    for field, text in layer.texts(node):
        role, tag = field.role, field.tag
        if role <= _ALIAS:
            if text != labels.get(tag):
                aliases[tag][text] = None
        elif role is _DESCRIPTION:
            descriptions.setdefault(tag, text)
        elif role is _ABSTRACT:
            abstracts.setdefault(tag, text)
        elif role is _SAME_AS:
            same_as[text] = None
        else:
            values[field.predicate][Value(text, tag)] = None
    return Entity(
        layer.iris[node],
        labels,
        {lang: tuple(names) for lang, names in aliases.items()},
        descriptions,
        abstracts,
        tuple(sorted(layer.objects(node, _TYPE))),
        tuple(same_as),
        {predicate: tuple(found) for predicate, found in values.items()},
    )
