"""The `KnowledgeGraph` on this machine."""

import os
import random
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeVar, cast

from kg_loaders.errors import KglinkError
from kg_loaders.graph import Entity, Match, Relation, Search, Triple
from kg_loaders.store import manifest
from kg_loaders.store.anchors import Anchor
from kg_loaders.store.columns import chained
from kg_loaders.store.snapshot import Snapshot

if TYPE_CHECKING:
    import rdflib.query

Method = TypeVar("Method", bound=Callable[..., Any])


def _reading(method: Method) -> Method:
    """Names the store when a read runs into bytes that make no sense."""

    @wraps(method)
    def guarded(store: "Store", *arguments: Any, **named: Any) -> Any:
        try:
            return method(store, *arguments, **named)
        except (IndexError, UnicodeDecodeError) as error:
            raise manifest.damaged(store.path, f"holds garbled data ({error})") from error

    return cast(Method, guarded)


class Store:
    """Opens a store by its name or path. Each call sees the latest `load`, `add` or `remove`."""

    indexed = True

    def __init__(self, kg: manifest.Location) -> None:
        self.path = manifest.locate(kg)
        self._manifest_file = str(self.path / manifest.MANIFEST)
        self._current = self._open()

    def __reduce__(self) -> tuple[Any, ...]:
        return Store, (self.path,)

    def __repr__(self) -> str:
        return f"Store({self.source!r})"

    def _stamp(self) -> tuple[int, ...] | None:
        try:
            status = os.stat(self._manifest_file)  # noqa: PTH116 - on every call, so kept short
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns, status.st_size

    def _open(self) -> tuple[tuple[int, ...] | None, Snapshot]:
        while True:
            stamp = self._stamp()
            try:
                return stamp, Snapshot(self.path, manifest.read(self.path))
            except (KglinkError, OSError) as error:
                if self._stamp() != stamp:
                    continue  # a writer replaced the layers meanwhile
                if isinstance(error, KglinkError):
                    raise
                raise KglinkError(f"Cannot open the store: {error}. Check its access.") from error

    def snapshot(self) -> Snapshot:
        """The store as it is now, which stays readable whatever is written later."""
        if self._stamp() not in (self._current[0], None):
            self._current = self._open()
        return self._current[1]

    @property
    def source(self) -> str:
        return str(self.path)

    @property
    def version(self) -> str:
        current = self.snapshot().manifest
        return " ".join(record.folder for record in current.folders[len(current.layers) - 1 :])

    @property
    def top_prior(self) -> float:
        return max(layer.top_prior for layer in self.snapshot().manifest.layers)

    @_reading
    def find(
        self, names: Sequence[str], how: Search = "exact", limit: int = 50, lang: str | None = None
    ) -> list[Sequence[Match]]:
        search = (snapshot := self.snapshot()).search
        if how == "exact" or limit < 1:
            found = search.exact(names, limit)
            if snapshot.anchors:
                return [
                    snapshot.with_anchors(*pair, limit) for pair in zip(names, found, strict=True)
                ]
            return found
        if how not in ("fuzzy", "words"):
            raise KglinkError(f"There is no search {how!r}. Use 'exact', 'fuzzy' or 'words'.")
        return [(search.fuzzy if how == "fuzzy" else search.by_words)(n, limit) for n in names]

    @_reading
    def anchors(self, names: Sequence[str]) -> list[list[tuple[Anchor, float]]]:
        """For each name, its anchors with their counts; [] if the store has none at all."""
        snapshot = self.snapshot()
        return [*map(snapshot.anchored, names)] if snapshot.anchors else []

    @property
    def has_judged_anchors(self) -> bool:
        """Whether any come from texts, and not from counts."""
        return bool((anchors := self.snapshot().anchors) and anchors.has_places)

    @_reading
    def prominent(self, count: int) -> list[Match]:
        return self.snapshot().prominent(count)

    def name_lists(self) -> dict[str, Callable[[int], list[str]]]:
        """Each layer's likeliest names, under an id. A layer never changes."""
        return {layer.record.folder: layer.names.likeliest for layer in self.snapshot().layers}

    @_reading
    def entities(self, iris: Sequence[str]) -> list[Entity | None]:
        return [*map(self.snapshot().entity, iris)]

    @_reading
    def labels(self, iris: Sequence[str], lang: str | None = None) -> list[str | None]:
        label = self.snapshot().label
        return [label(iri, lang) for iri in iris]

    @_reading
    def relations(self, iris: Sequence[str]) -> list[Mapping[Relation, Sequence[str]]]:
        return [*map(self.snapshot().relations, iris)]

    @_reading
    def connections(self, groups: Sequence[Collection[str]]) -> list[list[Triple]]:
        return [*map(self.snapshot().connections, groups)]

    @_reading
    def superclasses(self, classes: Sequence[str]) -> list[frozenset[str]]:
        return [*map(self.snapshot().superclasses, classes)]

    @_reading
    def with_value(self, predicate: str, texts: Sequence[str]) -> list[Sequence[str]]:
        layers = self.snapshot().layers
        return [chained([layer.with_value(predicate, text) for layer in layers]) for text in texts]

    def query(self, sparql: str) -> "rdflib.query.Result":
        from kg_loaders.store.sparql import query

        return query(self.snapshot(), sparql)

    def __len__(self) -> int:
        """The number of entities that can be linked."""
        return len(self.snapshot().entity_iris())

    def __iter__(self) -> Iterator[str]:
        """Their IRIs, in an order that is arbitrary but the same for the same sources."""
        return iter(self.snapshot().entity_iris())

    def sample(self, count: int, seed: int = 0) -> list[str]:
        """The IRIs of `count` entities drawn at random, or of all if there are no more."""
        iris = self.snapshot().entity_iris()
        return random.Random(seed).sample(iris, min(count, len(iris)))

    def info(self) -> dict[str, Any]:
        """What the store holds and where it came from, as plain data."""
        from kg_loaders.store.summary import summary

        return summary(self.snapshot())
