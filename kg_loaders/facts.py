"""What readers hand to the store: every source, reduced to one flat shape."""

from dataclasses import dataclass, field
from enum import IntEnum


class Role(IntEnum):
    """What a fact says about its subject."""

    LABEL = 0  # tag: the language, in lower case, or ""; likewise for the next four
    TITLE = 1  # a sitelink's title
    ALIAS = 2
    DESCRIPTION = 3
    ABSTRACT = 4
    TYPE = 5  # value: an IRI; likewise for the next four
    SUPERCLASS = 6
    EDGE = 7
    SAME_AS = 8
    REDIRECT = 9  # the subject is another name for the value
    VALUE = 10  # a literal; tag as in `graph.Value`
    SITELINKS = 11  # value: a count
    EXCLUDED = 12  # the subject is no entity: a disambiguation page, a category...
    VOCABULARY = 13  # the subject is a predicate or an ontology's class: labelled, never linked
    # These are settled while a store is built, and are not kept.
    CLASS = 14  # the subject is VOCABULARY, unless the graph's classes are its entities
    DEPRECATED = 15  # the subject is EXCLUDED, unless it is REPLACED
    REPLACED = 16  # value: an IRI. A REDIRECT, if the subject is deprecated or a SKOS concept
    LABEL_OF = 17  # value: an IRI. A REDIRECT whose labels stay labels, as in SKOS-XL


POINTING = (Role.REDIRECT, Role.REPLACED, Role.LABEL_OF)

Fact = tuple[str, Role, str, str, str]
"""Subject, role, predicate, value, tag. Names and descriptions may have "" as their predicate."""


@dataclass
class Extract:
    """The facts in one block of a source."""

    facts: list[Fact] = field(default_factory=list)
    records: int = 0  # lines, rows or triples that were read, good or bad
    skipped: list[str] = field(default_factory=list)  # "file, line N: why" for each bad one
