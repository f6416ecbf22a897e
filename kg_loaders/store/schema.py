"""What the writer and the reader of a layer agree on."""

from enum import IntEnum
from typing import NamedTuple

from xxhash import xxh3_64_intdigest

from kg_loaders.facts import Role
from kg_loaders.graph import NameKind

NAMING = (Role.LABEL, Role.TITLE, Role.ALIAS)
LINKING = (Role.TYPE, Role.SUPERCLASS, Role.EDGE)

# Roles that the store adds to those of readers.
POPULARITY = 100
INCOMING = 101  # value: how many triples of older layers point at the subject
OUTSIDE = 102  # the subject is not of the classes that the load was narrowed to

KIND_WEIGHTS = {NameKind.LABEL: 1.0, NameKind.SHORT: 0.8, NameKind.ALIAS: 0.5, NameKind.PART: 0.1}
"""Entities that share a name are ordered by their prior times this."""


class State(IntEnum):
    """What a layer knows about a node."""

    MENTIONED = 0  # only an object here
    REDIRECT = 1
    NAMELESS = 2
    VOCABULARY = 3
    OUTSIDE = 4  # labelled, because an entity points at it
    ENTITY = 5


class Field(NamedTuple):
    """All of a fact but its subject and its value."""

    role: int
    predicate: str
    tag: str


def digest(text: str) -> int:
    return xxh3_64_intdigest(text.encode(errors="replace"))


def value_digest(predicate: str, text: str) -> int:
    return digest(f"{predicate} {text}")
