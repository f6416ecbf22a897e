"""Suggests entities, types and properties from their first letters."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from itertools import chain, islice

from kg_loaders.facts import Role
from kg_loaders.graph import NameKind
from kg_loaders.names import key, words
from kg_loaders.prefixes import expand
from kg_loaders.store import Store
from kglink.cache import MemoryCache
from kglink.candidates.restricted import Restricted
from kglink.graph import Graph
from kglink.server.ids import to_iri
from sampling.verbalise import readable_names

LABEL, DESCRIPTION, SAME_AS = map(expand, ("rdfs:label", "schema:description", "owl:sameAs"))

_NAMED = 50_000  # prominent entities that can be found by the start of a name
_TYPED = 2_000  # those whose types are listed
_INSTANCES = 50  # of a type, whose properties are proposed
_FOUND = 50
_PROPERTY_ROLES = (Role.TYPE, Role.SUPERCLASS, Role.EDGE, Role.VALUE)


class Catalogue:
    """A graph is indexed by whole words, so the lists here stand in for a search by prefix.

    Each method gives IRIs, the likeliest first.
    """

    def __init__(self, graph: Graph) -> None:
        self._graph, self._kg = graph, graph.backend
        self._lists: MemoryCache[tuple[str, str], dict[str, str]] = MemoryCache(3)

    def entities(self, prefix: str) -> list[str]:
        def names() -> dict[str, str]:
            return {match.iri: match.name for match in self._kg.prominent(_NAMED)}

        exact, near = self._searched(prefix)
        return _distinct(_written(prefix), exact, self._listed("entities", prefix, names), near)

    def types(self, prefix: str) -> list[str]:
        def names() -> dict[str, str]:
            entities = filter(None, self._kg.entities(self._prominent()))
            used = [iri for iri, _ in Counter(chain(*(e.types for e in entities))).most_common()]
            above = sorted(chain(*self._kg.superclasses(used)))
            return readable_names(self._kg, [*used, *above], None)

        exact, near = (filter(self._members, own) for own in self._searched(prefix))
        return _distinct(_written(prefix), exact, self._listed("types", prefix, names), near)

    def properties(self, prefix: str) -> list[str]:
        def names() -> dict[str, str]:
            layers = self._kg.snapshot().layers if isinstance(self._kg, Store) else ()
            fields = (field for layer in layers for field in layer.fields())
            used = sorted({field.predicate for field in fields if field.role in _PROPERTY_ROLES})
            found = readable_names(self._kg, [*used, LABEL, DESCRIPTION, SAME_AS], None)
            return dict(sorted(found.items(), key=lambda item: len(item[1])))

        return _distinct(_written(prefix), self._listed("properties", prefix, names))

    def properties_of(self, type: str | None) -> list[str]:
        """Those that the type's instances have most often."""
        iris = self._prominent()
        if type:
            allowed = Restricted(self._kg, [type], None).allowed({*iris})
            iris = [*filter(allowed.__contains__, iris), *self._members(type)]
        iris = iris[:_INSTANCES]
        values = (p for entity in self._kg.entities(iris) if entity for p in entity.values)
        edges = (r.predicate for own in self._kg.relations(iris) for r in own if not r.inverse)
        counted = Counter(chain(values, edges)).most_common()
        return [*(iri for iri, _ in counted), DESCRIPTION, SAME_AS]

    def _listed(self, kind: str, prefix: str, names: Callable[[], Mapping[str, str]]) -> list[str]:
        """Those with a word that starts so. The list is made once for each version of the graph."""
        [spelt] = self._lists.get(
            [(kind, self._kg.version)],
            lambda _: [{iri: _spelling(name) for iri, name in names().items()}],
        )
        wanted = _spelling(prefix)
        found = islice((iri for iri, name in spelt.items() if wanted in name), _FOUND)
        return sorted(found, key=lambda iri: spelt[iri] != wanted)

    def _searched(self, prefix: str) -> tuple[list[str], list[str]]:
        """Those that bear this very name, and those that bear one like it."""
        if not key(prefix):
            return [], []
        exact = [m.iri for m in self._kg.find([prefix])[0] if m.kind < NameKind.ALIAS]
        return exact, [entity.iri for entity in self._graph.search(prefix)]

    def _prominent(self) -> list[str]:
        return [match.iri for match in self._kg.prominent(_TYPED)]

    def _members(self, type: str) -> list[str]:
        """A few of a class's direct instances; none if it is no class."""
        [relations] = self._kg.relations([type])
        inverse = (iris for relation, iris in relations.items() if relation.inverse)
        near = [iri for iris in inverse for iri in islice(iris, _INSTANCES // 5)]
        return [entity.iri for entity in self._kg.entities(near) if entity and type in entity.types]


def _spelling(name: str) -> str:
    return " " + " ".join(words(name))


def _written(prefix: str) -> list[str]:
    """The id that the user has typed out, if it is one."""
    iri = to_iri(prefix.strip())
    return [iri] if iri.startswith(("http://", "https://", "urn:")) else []


def _distinct(*lists: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(chain(*lists)))
