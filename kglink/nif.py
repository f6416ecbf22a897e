"""Reads NIF in Turtle: texts, and the phrases that are marked in them."""

from collections import defaultdict
from typing import Any, NamedTuple

import pyoxigraph

from kg_loaders.errors import KglinkError
from kg_loaders.prefixes import PREFIXES
from kg_loaders.readers.nesting import MAX_NESTING
from kglink.exports import ITSRDF, NIF

_KNOWN = PREFIXES | {"el": "urn:el:", "mnt": "urn:mnt:"}  # VoxEL does not declare these two
_HEADER = "".join(f"PREFIX {name}: <{iri}> " for name, iri in _KNOWN.items())


class Phrase(NamedTuple):
    start: int
    end: int
    anchor: str | None  # its words, as the file repeats them
    target: str | None


class Context(NamedTuple):
    iri: str
    text: str
    phrases: list[Phrase]
    is_split: bool  # into smaller contexts, such as sentences


def read_nif(turtle: str, name: str) -> list[Context]:
    """`name` tells in errors where the Turtle is from."""
    nodes = _nodes(turtle, name)
    split = {node.get(NIF + "broaderContext") for node in nodes.values()}
    contexts = {
        iri: Context(iri, node[NIF + "isString"], [], iri in split)
        for iri, node in nodes.items()
        if NIF + "isString" in node
    }
    for iri, node in nodes.items():
        target = node.get(ITSRDF + "taIdentRef")
        if target or (NIF + "referenceContext" in node and iri not in contexts):
            try:
                span = int(node[NIF + "beginIndex"]), int(node[NIF + "endIndex"])
                phrases = contexts[node.get(NIF + "referenceContext", iri)].phrases
            except (KeyError, ValueError):
                raise KglinkError(
                    f"{name}: <{iri:.200}> needs a whole nif:beginIndex and nif:endIndex, "
                    "and a nif:referenceContext that has a nif:isString."
                ) from None
            phrases.append(Phrase(*span, node.get(NIF + "anchorOf"), target))
    return list(contexts.values())


def _nodes(turtle: str, name: str) -> dict[str, dict[str, str]]:
    """The first value of each property of each subject."""
    if turtle.count("<<(") > MAX_NESTING:  # NIF needs none, so counting them will do
        raise KglinkError(f"{name} has over {MAX_NESTING:,} triple terms, `<<(`. Remove them.")
    nodes: dict[str, dict[str, str]] = defaultdict(dict)
    triple: Any
    try:
        for triple in pyoxigraph.parse(_HEADER + turtle, pyoxigraph.RdfFormat.TURTLE, lenient=True):
            if not isinstance(triple.object, pyoxigraph.Triple):
                nodes[triple.subject.value].setdefault(triple.predicate.value, triple.object.value)
    except SyntaxError as error:
        reason = error.msg.partition(": ")[2] or error.msg  # its columns count the header
        raise KglinkError(f"{name}, line {error.lineno}, is not Turtle: {reason:.200}.") from error
    return nodes
