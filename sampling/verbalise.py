"""Triples as short sentences."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain
from urllib.parse import unquote

from kg_loaders.graph import KnowledgeGraph, Triple
from kg_loaders.prefixes import PREFIXES

_NAMESPACE = re.compile(rf"{re.escape(PREFIXES['dbr'])}|.*[/#](?=[^/#])|.*:(?=.)")
_CAMEL_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


def verbalise(kg: KnowledgeGraph, triples: Sequence[Triple], lang: str | None = None) -> list[str]:
    """Joins the names in each triple: "Meg Griffin present in work Family Guy"."""
    names = readable_names(kg, chain.from_iterable(triples), lang)
    return [f"{names[s]} {names[p]} {names[o]}" for s, p, o in triples]


def readable_names(kg: KnowledgeGraph, iris: Iterable[str], lang: str | None) -> dict[str, str]:
    """Each IRI's label in `lang`, else in another language, else the words of the IRI itself."""
    unique = list(dict.fromkeys(iris))
    return {
        iri: label if label and label != iri else local_name(iri)
        for iri, label in zip(unique, kg.labels(unique, lang), strict=True)
    }


def local_name(iri: str) -> str:
    """Turns `dbo:birthPlace` into "birth place", and `dbr:Paris,_Texas` into "Paris, Texas"."""
    namespace = _NAMESPACE.match(iri)
    name = unquote(iri[namespace.end() if namespace else 0 :].rstrip("/#"))
    if not name.isalnum():
        return name.replace("_", " ")
    words = _CAMEL_HUMP.split(name)
    if name[0].islower():
        words = [word if word.isupper() else word.lower() for word in words]
    return " ".join(words)
