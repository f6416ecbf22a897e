"""A store as rdflib sees it: triples that match a pattern."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np
import rdflib.store
from rdflib import OWL, RDFS, SKOS, BNode, Literal, URIRef
from rdflib.term import Identifier

from kg_loaders.names import key
from kg_loaders.prefixes import expand
from kg_loaders.profiles.literals import ANY_URI
from kg_loaders.store.columns import SEPARATOR, Strings
from kg_loaders.store.edges import position
from kg_loaders.store.layer import Layer
from kg_loaders.store.schema import LINKING, State
from kg_loaders.store.snapshot import Snapshot

_LABEL, _ALIAS, _SAME_AS = str(RDFS.label), str(SKOS.altLabel), str(OWL.sameAs)
_DESCRIPTION, _ABSTRACT = expand("schema:description"), expand("dbo:abstract")
_TEXT_PREDICATES = {_LABEL, _ALIAS, _SAME_AS, _DESCRIPTION, _ABSTRACT}
_EVERY = 1 << 32


class Triples(rdflib.store.Store):
    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__()
        self._snapshot = snapshot
        self._text_predicates = snapshot.value_predicates | _TEXT_PREDICATES

    def triples(self, triple_pattern: Any, context: Any = None) -> Iterator[Any]:
        subject, predicate, value = triple_pattern
        if isinstance(subject, Literal) or isinstance(predicate, Literal | BNode):
            return
        wanted = None if predicate is None else str(predicate)
        subjects = self._subjects(wanted, value) if subject is None else [_iri(subject)]
        for iri in subjects:
            pairs = chain(self._edges(iri, wanted, value), self._texts(iri, wanted, value))
            for found, term in dict.fromkeys(pairs):
                yield (_node(iri), URIRef(found), term), iter(())

    def count(self, value: Identifier) -> int:
        """About how many triples point at a term."""
        if isinstance(value, Literal):
            return 1
        nodes = ((layer, layer.node(_iri(value))) for layer in self._snapshot.layers)
        return sum(len(at.incoming.neighbours(node)) for at, node in nodes if node is not None)

    def _edges(self, iri: str, wanted: str | None, value: Any) -> Iterator[tuple[str, Identifier]]:
        if isinstance(value, Literal) or not (entry := self._snapshot.entry(iri)):
            return
        layer, node = entry
        target = None if value is None else layer.node(_iri(value))
        for field, objects in layer.outgoing.runs(node):
            predicate = layer.field(field).predicate
            if wanted not in (None, predicate):
                continue
            if value is None:
                yield from ((predicate, _node(other)) for other in layer.iris_of(objects))
            elif target is not None and position(objects, target) is not None:
                yield predicate, value

    def _texts(self, iri: str, wanted: str | None, value: Any) -> Iterator[tuple[str, Identifier]]:
        if wanted is not None and wanted not in self._text_predicates:
            return
        entity = self._snapshot.entity(iri)
        if not entity or entity.iri != iri:  # a redirect has no triples of its own
            return
        texts = chain(
            ((_LABEL, text, f"@{lang}") for lang, text in entity.labels.items()),
            ((_ALIAS, text, f"@{lang}") for lang, some in entity.aliases.items() for text in some),
            ((_DESCRIPTION, text, f"@{lang}") for lang, text in entity.descriptions.items()),
            ((_ABSTRACT, text, f"@{lang}") for lang, text in entity.abstracts.items()),
            ((_SAME_AS, other, ANY_URI) for other in entity.same_as),
            ((predicate, *one) for predicate, some in entity.values.items() for one in some),
        )
        for predicate, text, tag in texts:
            if wanted in (None, predicate) and value in (None, term := _term(text, tag)):
                yield predicate, term

    def _subjects(self, wanted: str | None, value: Any) -> Iterable[str]:
        """Each subject that may have a matching triple, once."""
        layers = self._snapshot.layers
        has_texts = wanted is None or wanted in self._text_predicates
        if value is None:
            nodes = ((at, _all(at) if has_texts else _pointing(at, wanted)) for at in layers)
            return (at.iris[n] for at, some in nodes for n in some if at.describes(n))
        found: list[Iterable[str]] = []
        if not isinstance(value, Literal):
            found += (
                subjects
                for relation, subjects in self._snapshot.relations(_iri(value)).items()
                if relation.inverse and wanted in (None, relation.predicate)
            )
        if has_texts:
            found.append(self._bearers(wanted, str(value)))
        return found[0] if len(found) == 1 and not has_texts else dict.fromkeys(chain(*found))

    def _bearers(self, wanted: str | None, text: str) -> Iterator[str]:
        """The subjects that may have a text. Names and values are indexed; the rest is scanned."""
        is_name = wanted in (_LABEL, _ALIAS) and bool(key(text))
        if is_name:
            yield from (match.iri for match in self._snapshot.search.exact([text], _EVERY)[0])
        for layer in self._snapshot.layers:
            nodes: Iterable[int] = ()
            if is_name:
                unlinked = np.isin(layer.states, (State.VOCABULARY, State.OUTSIDE))
                nodes = (
                    node
                    for node in np.flatnonzero(unlinked).tolist()
                    if text in layer.labels[node] or text in layer.records[node]
                )
            elif wanted is None or wanted in _TEXT_PREDICATES:
                nodes = chain(_holding(layer.labels, text), _holding(layer.records, text))
            yield from (layer.iris[node] for node in nodes if layer.describes(node))
            yield from layer.with_value(wanted or "", text)


def _all(layer: Layer) -> Iterable[int]:
    return range(len(layer.iris))


def _pointing(layer: Layer, predicate: str | None) -> Iterable[int]:
    fields = enumerate(layer.fields())
    wanted = [n for n, field in fields if field.role in LINKING and field.predicate == predicate]
    return layer.outgoing.having(wanted)


def _holding(table: Strings, text: str) -> Iterator[int]:
    item, start = f"{SEPARATOR}{text}{SEPARATOR}".encode(errors="replace"), 0
    while (start := table.data.find(item, start) + 1) > 0:
        yield bisect_right(table.offsets, start - 1) - 1


def _iri(node: Identifier) -> str:
    return f"_:{node}" if isinstance(node, BNode) else str(node)


def _node(iri: str) -> Identifier:
    return BNode(iri[2:]) if iri.startswith("_:") else URIRef(iri)


def _term(text: str, tag: str) -> Identifier:
    if tag == ANY_URI:
        return URIRef(text)
    if tag and not tag.startswith("@"):
        return Literal(text, datatype=tag, normalize=False)
    with suppress(ValueError):  # a tag that RDF does not allow
        return Literal(text, lang=tag[1:])
    return Literal(text)
