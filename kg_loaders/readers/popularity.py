"""Reads a popularity file: an id or IRI, then a count."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path

from kg_loaders.prefixes import PREFIXES
from kg_loaders.readers.files import unpacked


def popularity(path: str | Path) -> Iterator[tuple[str, float]]:
    with unpacked(Path(path)) as (content, _):
        rows = csv.reader(io.TextIOWrapper(content, "utf-8-sig", newline=""))
        next(rows)
        for name, count in rows:
            yield name if ":" in name else PREFIXES["wd"] + name, float(count)
