"""How people write a store's entities: wordings from anchor counts, gold links and corrections."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kg_loaders.names import key
from kg_loaders.store.columns import SEPARATOR, Strings, numbers
from kg_loaders.store.schema import digest

COUNTED = 0  # the `place` of an anchor that comes from a count, and not from a text


class Anchor(NamedTuple):
    text: str
    iri: str  # "" if it names nothing, or was left unlinked
    place: int = COUNTED  # a hash of the wording with the words around it


class Anchors:
    """One immutable folder of a store, in the order of the wordings' keys."""

    def __init__(self, folder: Path) -> None:
        self._keys = np.asarray(numbers(folder / "keys.u64"))
        self._places, self._counts = numbers(folder / "places.u64"), numbers(folder / "counts.f64")
        self._texts = Strings(folder / "anchors")

    def __len__(self) -> int:
        return len(self._keys)

    def __iter__(self) -> Iterator[tuple[Anchor, float]]:
        return map(self._row, range(len(self)))

    def find(self, names: Iterable[str]) -> list[list[tuple[Anchor, float]]]:
        """For each name, the anchors with its key and their counts, the commonest first."""
        hashes = np.array([digest(key(name)) for name in names], np.uint64)
        bounds = (self._keys.searchsorted(hashes, side).tolist() for side in ("left", "right"))
        return [[*map(self._row, rows)] for rows in map(range, *bounds)]

    @cached_property
    def has_places(self) -> bool:
        return bool(np.any(self._places))

    def _row(self, row: int) -> tuple[Anchor, float]:
        text, iri = self._texts.items(row)
        return Anchor(text, iri, self._places[row]), self._counts[row]


def write_anchors(counts: Mapping[Anchor, float], folder: Path) -> None:
    keys = {anchor: digest(key(anchor.text)) for anchor in counts}
    anchors = sorted(counts, key=lambda anchor: (keys[anchor], -counts[anchor], anchor))
    texts = [
        "".join(part.replace(SEPARATOR, " ") + SEPARATOR for part in anchor[:2]).encode()
        for anchor in anchors
    ]
    columns = {
        "keys.u64": np.array([keys[anchor] for anchor in anchors], "<u8"),
        "places.u64": np.array([anchor.place for anchor in anchors], "<u8"),
        "counts.f64": np.array([counts[anchor] for anchor in anchors], "<f8"),
        "anchors.u64": np.cumsum([0, *map(len, texts)]).astype("<u8"),
    }
    for name, column in columns.items():
        (folder / name).write_bytes(column.tobytes())
    (folder / "anchors.utf8").write_bytes(b"".join(texts))


def updated(
    old: Iterable[tuple[Anchor, float]], new: Mapping[Anchor, float]
) -> dict[Anchor, float]:
    """What is said of a place anew replaces all that was said of it."""
    places = {anchor.place for anchor in new} - {COUNTED}
    return {anchor: count for anchor, count in old if anchor.place not in places} | dict(new)
