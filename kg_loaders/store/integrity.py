"""Notices a damaged layer when it is opened, without reading its files whole."""

import os
from collections.abc import Mapping
from pathlib import Path

import xxhash

from kg_loaders.store.manifest import damaged

CHECKSUMS = "checksums.bin"
_END = 4096  # bytes at each end of a file that its checksum covers
_SIZE = 8


def _checksum(file: Path, size: int) -> bytes:
    with file.open("rb", buffering=0) as stream:
        head = stream.read(_END)
        stream.seek(max(0, size - _END), os.SEEK_SET)
        return xxhash.xxh3_64_digest(head + stream.read(_END))


def seal(layer: Path) -> dict[str, int]:
    """Writes the checksums of a finished layer, and gives its files' sizes for the manifest."""
    sizes = {file.name: file.stat().st_size for file in sorted(layer.iterdir())}
    checksums = (_checksum(layer / name, size) for name, size in sizes.items())
    (layer / CHECKSUMS).write_bytes(b"".join(checksums))
    return sizes


def check(layer: Path, sizes: Mapping[str, int]) -> None:
    try:
        checksums = (layer / CHECKSUMS).read_bytes()
        if len(checksums) != _SIZE * len(sizes):
            raise damaged(layer / CHECKSUMS, "does not fit the manifest")
        for index, (name, size) in enumerate(sorted(sizes.items())):
            file = layer / name
            if (actual := file.stat().st_size) != size:
                raise damaged(file, f"has {actual:,} bytes instead of {size:,}")
            if _checksum(file, size) != checksums[_SIZE * index : _SIZE * (index + 1)]:
                raise damaged(file, f"does not agree with {CHECKSUMS}")
    except FileNotFoundError as error:
        raise damaged(Path(error.filename), "is missing") from None
