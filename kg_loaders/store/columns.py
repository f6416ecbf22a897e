"""Flat files, read through memory maps. A file's suffix gives the type of its items."""

import mmap
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, overload
from weakref import WeakValueDictionary

TYPE_CODES = {".u8": "B", ".u32": "I", ".u64": "Q", ".f64": "d"}  # little-endian
SEPARATOR = "\0"  # ends each item of a text that holds several

# Each map holds a file descriptor, so small files are read instead, and maps are shared.
SMALL_FILE = 1 << 18
_maps: WeakValueDictionary[tuple[int, ...], mmap.mmap] = WeakValueDictionary()


def _mapped(file: Path) -> mmap.mmap | bytes:
    with file.open("rb") as stream:
        status = os.fstat(stream.fileno())
        if status.st_size <= SMALL_FILE:
            return stream.read()
        identity = status.st_dev, status.st_ino, status.st_size
        if (mapped := _maps.get(identity)) is None:
            mapped = _maps[identity] = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
        return mapped


def numbers(file: Path) -> Any:
    """A memoryview: it gives single items faster than NumPy, which can wrap it for free."""
    return memoryview(_mapped(file)).cast(TYPE_CODES[file.suffix])  # type: ignore[call-overload]


class Strings:
    """Texts, end to end in NAME.utf8, with their offsets in NAME.u64."""

    def __init__(self, stem: Path) -> None:
        self.data = _mapped(stem.with_suffix(".utf8"))
        self.offsets = numbers(stem.with_suffix(".u64"))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> str:
        return self.data[self.offsets[index] : self.offsets[index + 1]].decode()

    def items(self, index: int) -> list[str]:
        return self[index].split(SEPARATOR)[:-1]

    def pairs(self, index: int) -> Iterator[tuple[str, str]]:
        items = iter(self[index].split(SEPARATOR))
        return zip(items, items, strict=False)


class LazySequence(Sequence[str]):
    """Reads an item only when it is asked for, so that a hub's neighbours cost nothing."""

    __slots__ = ("_item", "_length")

    def __init__(self, length: int, item: Callable[[int], str]) -> None:
        self._length, self._item = length, item

    def __len__(self) -> int:
        return self._length

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[str]: ...
    def __getitem__(self, index: int | slice) -> str | Sequence[str]:
        chosen = range(self._length)[index]
        return self._item(chosen) if isinstance(chosen, int) else [*map(self._item, chosen)]

    def __iter__(self) -> Iterator[str]:
        return map(self._item, range(self._length))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and len(self) == len(other) and [*self] == [*other]

    def __repr__(self) -> str:
        return repr([*self]) if self._length <= 10 else f"<{self._length:,} IRIs>"


def chained(parts: Sequence[Sequence[str]]) -> Sequence[str]:
    """The parts as one sequence, still unread."""

    def item(index: int) -> str:
        for part in parts:
            if index < len(part):
                break
            index -= len(part)
        return part[index]

    return parts[0] if len(parts) == 1 else LazySequence(sum(map(len, parts)), item)
