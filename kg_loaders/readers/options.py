"""What the user asks of the readers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class ReadOptions:
    profile: str | Path | None = None
    languages: frozenset[str] | None = None  # `mul` and untagged text are always kept
    predicates: frozenset[str] | None = None  # of edges and values; names and types are kept
    graphs: frozenset[str] | None = None  # for sources that can have named graphs
    columns: Mapping[str, str] = field(default_factory=dict)  # {"label": "Product name"}
    base: str | None = None  # for bare ids and relative IRIs
    format: str | None = None  # one of `formats.FORMATS`; by default, told from the file
