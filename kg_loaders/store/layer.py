"""One immutable folder of a store. Its nodes are numbered in the order of their IRIs' hashes."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np

from kg_loaders.facts import Role
from kg_loaders.store.columns import LazySequence, Strings, numbers
from kg_loaders.store.edges import Edges, position
from kg_loaders.store.manifest import LayerRecord
from kg_loaders.store.name_index import NameIndex
from kg_loaders.store.schema import Field, State, digest, value_digest
from kg_loaders.store.text_index import TextIndex


class Layer:
    """`hidden` lists, in order, the nodes that a newer layer has rewritten or removed."""

    def __init__(self, folder: Path, record: LayerRecord, hidden: Sequence[int] = ()) -> None:
        self.folder, self.record = folder, record
        self.hidden = np.asarray(hidden, np.uint32)
        self._hidden = frozenset(hidden) if len(hidden) < 100_000 else _Sorted(hidden)
        self.hashes = numbers(folder / "hashes.u64")
        self.iris = Strings(folder / "iris")
        self.states = numbers(folder / "states.u8")
        self.targets = numbers(folder / "targets.u32")  # of redirects
        self.sitelinks = numbers(folder / "sitelinks.f64")
        self.degrees = numbers(folder / "degrees.f64")
        self.popularities = numbers(folder / "popularities.f64")
        self.entities = numbers(folder / "entities.u32")
        self.prominent = numbers(folder / "prominent.u32")  # the entities again, by prior
        self.labels = Strings(folder / "labels")  # language, text, language, text...
        self.records = Strings(folder / "records")  # field, text, field, text...
        self.outgoing, self.incoming = Edges(folder, "outgoing"), Edges(folder, "incoming")
        self.names = NameIndex(folder, self._hidden)
        self.text = TextIndex(folder)
        self._value_hashes = numbers(folder / "value-hashes.u64")
        self._value_nodes = numbers(folder / "value-nodes.u32")
        self._fields = Strings(folder / "fields")
        self.field = cache(partial(_field, self._fields))

    def fields(self) -> list[Field]:
        return [*map(self.field, range(len(self._fields)))]

    def node(self, iri: str) -> int | None:
        return position(self.hashes, digest(iri))

    def describes(self, node: int) -> bool:
        return self.states[node] != State.MENTIONED and node not in self._hidden

    def iris_of(self, nodes: Sequence[int]) -> Sequence[str]:
        iris = self.iris
        if len(nodes) <= 2:
            return [iris[node] for node in nodes]
        return LazySequence(len(nodes), lambda index: iris[nodes[index]])

    def visible(self, nodes: Sequence[int]) -> Sequence[str]:
        """The IRIs of the sorted nodes that are not hidden, without a pass over a hub's."""
        if not len(self.hidden) or not len(nodes):
            return self.iris_of(nodes)
        if len(nodes) <= max(50, len(self.hidden) // 4):
            return self.iris_of([node for node in nodes if node not in self._hidden])
        ordered = np.asarray(nodes)
        places = ordered.searchsorted(self.hidden)
        gaps = places[ordered.take(places, mode="clip") == self.hidden]
        shown_before = (gaps - np.arange(len(gaps))).tolist()
        return LazySequence(
            len(nodes) - len(gaps),
            lambda index: self.iris[nodes[index + bisect_right(shown_before, index)]],
        )

    def label_by_language(self, node: int) -> dict[str, str]:
        items = self.labels.items(node)
        return dict(zip(items[-2::-2], items[::-2], strict=True))  # the first in a language wins

    def texts(self, node: int) -> Iterator[tuple[Field, str]]:
        """A node's facts other than labels and edges, in the order of the sources."""
        items = self.records.items(node)
        return zip(map(self.field, items[::2]), items[1::2], strict=True)

    def objects(self, node: int, role: Role) -> set[str]:
        """The IRIs that a node points at in one role."""
        iris, field = self.iris, self.field
        return {iris[other] for by, other in self.outgoing.of(node) if field(by).role is role}

    def with_value(self, predicate: str, text: str) -> Sequence[str]:
        wanted = value_digest(predicate, text)
        start = bisect_left(self._value_hashes, wanted)
        end = bisect_right(self._value_hashes, wanted, start)
        return self.visible(self._value_nodes[start:end])


def _field(fields: Strings, number: int | str) -> Field:
    role, predicate, tag = fields.items(int(number))
    return Field(Role(int(role)), predicate, tag)


class _Sorted:
    """A set too large to copy into memory at every opening."""

    def __init__(self, items: Sequence[int]) -> None:
        self._items = items

    def __contains__(self, item: object) -> bool:
        return isinstance(item, int) and position(self._items, item) is not None
