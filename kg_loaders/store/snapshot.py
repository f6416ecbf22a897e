"""A store's layers at one moment. The newest layer that describes a node holds all its facts."""

from collections.abc import Collection, Sequence
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path

from kg_loaders.facts import Role
from kg_loaders.graph import Entity, Match, NameKind, Relation, Triple
from kg_loaders.names import ANY_LANGUAGE, in_language, language_bit
from kg_loaders.store.anchors import Anchor, Anchors
from kg_loaders.store.columns import chained, numbers
from kg_loaders.store.entity import read_entity
from kg_loaders.store.integrity import check
from kg_loaders.store.layer import Layer
from kg_loaders.store.manifest import Manifest
from kg_loaders.store.schema import State
from kg_loaders.store.search import NameSearch

Place = tuple[Layer, int]


class Snapshot:
    def __init__(self, store: Path, manifest: Manifest) -> None:
        for record in manifest.folders:
            check(store / record.folder, record.files)
        self.store, self.manifest = store, manifest
        *older, newest = manifest.layers
        self.layers = [
            Layer(store / old.folder, old, numbers(store / newest.folder / f"hidden-{depth}.u32"))
            for depth, old in enumerate(older)
        ] + [Layer(store / newest.folder, newest)]
        self.search = NameSearch(self.layers)
        self.anchors = Anchors(store / manifest.anchors.folder) if manifest.anchors else None
        self.anchored = lru_cache(20_000)(self._anchored)
        self.place = lru_cache(50_000)(self._place)
        self.entity = lru_cache(5_000)(self._entity)
        self.label = lru_cache(50_000)(self._label)
        self._parents = lru_cache(20_000)(self._direct_superclasses)
        self.superclasses = lru_cache(10_000)(self._superclasses)

    @cached_property
    def value_predicates(self) -> set[str]:
        fields = (field for layer in self.layers for field in layer.fields())
        return {field.predicate for field in fields if field.role is Role.VALUE}

    @cached_property
    def size(self) -> int:
        return len(self.entity_iris())

    def entity_iris(self) -> Sequence[str]:
        return chained([layer.visible(layer.entities) for layer in self.layers])

    def entry(self, iri: str) -> Place | None:
        """Where an IRI's own facts are, even if they only say that it is a redirect."""
        for layer in reversed(self.layers):
            node = layer.node(iri)
            if node is not None and layer.describes(node):
                return layer, node
        return None

    def resolve(self, iri: str) -> str:
        """The IRI after redirects. Each layer has shortened its own chains to one step."""
        for _ in self.layers:
            layer, node = self.entry(iri) or (None, 0)
            if layer is None or layer.states[node] != State.REDIRECT:
                break
            iri = layer.iris[layer.targets[node]]
        return iri

    def _place(self, iri: str) -> Place | None:
        place = self.entry(iri)
        if place and place[0].states[place[1]] == State.REDIRECT:
            return self.entry(self.resolve(iri))
        return place

    def _entity(self, iri: str) -> Entity | None:
        return read_entity(*place) if (place := self.place(iri)) else None

    def _label(self, iri: str, lang: str | None) -> str | None:
        if not (place := self.place(iri)):
            return None
        if labels := place[0].label_by_language(place[1]):
            return in_language(labels, lang)
        entity = self.entity(iri)
        return entity.label(lang) if entity and entity.aliases else None

    def _anchored(self, name: str) -> list[tuple[Anchor, float]]:
        """The anchors with a name's key, after redirects, and without removed entities."""
        [rows] = self.anchors.find([name]) if self.anchors else [[]]
        return [
            (anchor._replace(iri=anchor.iri and self.resolve(anchor.iri)), count)
            for anchor, count in rows
            if not anchor.iri or self.place(anchor.iri)
        ]

    def with_anchors(self, name: str, matches: Sequence[Match], limit: int) -> Sequence[Match]:
        """An anchor is an alias. Those that were judged come first, and then the commonest."""
        found = {match.iri: match for match in matches}
        taught: dict[str, Match] = {}
        for anchor, _ in sorted(self.anchored(name), key=lambda row: not row[0].place):
            if anchor.iri not in taught and (place := self.place(anchor.iri)):
                match, (layer, node) = found.get(anchor.iri), place
                prior = layer.degrees[node], layer.popularities[node]
                alias = Match(anchor.iri, anchor.text, NameKind.ALIAS, ANY_LANGUAGE, *prior)
                is_new = not match or match.kind == NameKind.PART
                is_new = is_new or bool(match and anchor.place and match.name != anchor.text)
                taught[anchor.iri] = alias if is_new else found[anchor.iri]
        return [*(taught | found | taught).values()][:limit]

    def prominent(self, count: int) -> list[Match]:
        found = [
            self._under_its_label(layer, node)
            for layer in self.layers
            for node in islice(filter(layer.describes, layer.prominent), max(0, count))
        ]
        return sorted(found, key=lambda match: (-match.prior, match.iri))[:count]

    def _under_its_label(self, layer: Layer, node: int) -> Match:
        iri, labels = layer.iris[node], layer.label_by_language(node)
        name = in_language(labels, None) or self.label(iri, None) or iri
        bits = sum({language_bit(lang) for lang, text in labels.items() if text == name})
        degree, popularity = layer.degrees[node], layer.popularities[node]
        return Match(iri, name, NameKind.LABEL, bits or ANY_LANGUAGE, degree, popularity)

    def relations(self, iri: str) -> dict[Relation, Sequence[str]]:
        found: dict[Relation, Sequence[str]] = {}

        def note(relation: Relation, iris: Sequence[str]) -> None:
            if iris:
                found[relation] = chained([found[relation], iris]) if relation in found else iris

        if place := self.place(iri):
            layer, node = place
            iri = layer.iris[node]
            for field, objects in layer.outgoing.runs(node):
                note(Relation(layer.field(field).predicate), layer.iris_of(objects))
        for layer in self.layers:
            if (mention := layer.node(iri)) is not None:
                for field, subjects in layer.incoming.runs(mention):
                    note(Relation(layer.field(field).predicate, True), layer.visible(subjects))
        return found

    def connections(self, iris: Collection[str]) -> list[Triple]:
        places = {iri: self.place(iri) for iri in iris}
        found = set()
        for layer in self.layers:
            nodes = set()
            for iri, place in places.items():
                if place and place[0] is layer:
                    nodes.add(place[1])
                elif (node := layer.node(place[0].iris[place[1]] if place else iri)) is not None:
                    nodes.add(node)
            for node, field, other in layer.outgoing.between(nodes):
                if node != other and layer.describes(node):
                    predicate = layer.field(field).predicate
                    found.add(Triple(layer.iris[node], predicate, layer.iris[other]))
        return sorted(found)

    def _superclasses(self, iri: str) -> frozenset[str]:
        found, pending = {iri, self.resolve(iri)}, [iri]
        while pending:
            above = self._parents(pending.pop()) - found
            found |= above
            pending += above
        return frozenset(found)

    def _direct_superclasses(self, iri: str) -> set[str]:
        place = self.place(iri)
        return place[0].objects(place[1], Role.SUPERCLASS) if place else set()
