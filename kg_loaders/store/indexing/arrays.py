"""Works on whole columns, since a loop in Python would set the pace of a load."""

import numpy as np
import pyarrow as pa
from xxhash import xxh3_64_intdigest


def coded(items: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """A number for each item, counted in the order of first appearance, and the distinct items."""
    encoded = items.dictionary_encode()
    return encoded.indices.to_numpy().astype(np.int64), encoded.dictionary


def firsts(codes: np.ndarray) -> np.ndarray:
    """Where each of the numbers that `coded` gives first appears."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))


def digests(texts: pa.Array) -> np.ndarray:
    """The `schema.digest` of each text."""
    encoded = texts.cast(pa.binary()).to_numpy(zero_copy_only=False)
    return np.fromiter(map(xxh3_64_intdigest, encoded), np.uint64, len(encoded))


def end_to_end(texts: pa.Array) -> tuple[memoryview, np.ndarray]:
    """The UTF-8 of all texts, and in it where each starts and the last one ends."""
    _, offsets, data = texts.cast(pa.large_string()).buffers()
    bounds = np.frombuffer(offsets, np.int64)[texts.offset :][: len(texts) + 1]
    return memoryview(data)[bounds[0] : bounds[-1]], bounds - bounds[0]
