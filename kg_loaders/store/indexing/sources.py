"""Reads the user's sources into shards, and judges how that went."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeGuard

from tqdm import tqdm

from kg_loaders.errors import KglinkError
from kg_loaders.facts import Extract
from kg_loaders.profiles import get_profile
from kg_loaders.readers import blocks
from kg_loaders.readers.download import is_url, shown
from kg_loaders.readers.options import ReadOptions
from kg_loaders.readers.popularity import popularity
from kg_loaders.store.indexing.extraction import Job, Reading, Shards
from kg_loaders.store.manifest import FORMAT, Location
from kg_loaders.store.schema import POPULARITY

_POPULARITY_ROWS = 50_000

Mapper = Callable[[Callable[[Any], Any], list[Any]], Iterable[Any]]
"""Works like `map`, wherever it likes. The function, the items and the results can be pickled."""

log = logging.getLogger("kglink")


def read_sources(
    shards: Shards,
    sources: Sequence[blocks.Source],
    popularity_file: Location | None,
    options: ReadOptions,
    progress: bool,
    mapper: Mapper | None = None,
) -> list[dict[str, Any]]:
    """Gives a report on each source."""
    # Popularity comes first, so that a fault in it shows before hours have passed.
    counts = _popularity_jobs(popularity_file, options.base) if popularity_file else ()
    if mapper:
        shards.extract(counts)
        placed = [Path(s).absolute() if _is_file(s) else s for s in sources]
        for written in mapper(partial(_extract_source, shards.folder, options), placed):
            shards.adopt(written)
    else:
        sizes = [blocks.size(source) for source in sources]
        total = None if None in sizes else sum(filter(None, sizes))
        with tqdm(None, "Reading", total, unit="B", unit_scale=True, disable=not progress) as bar:
            shards.extract(chain(counts, *(_jobs(s, options, bar.update) for s in sources)))
    return _judge(shards.readings())


def _extract_source(folder: Path, options: ReadOptions, source: blocks.Source) -> dict[str, str]:
    """May run on another machine, and may run twice, even at the same time."""
    shards = Shards(folder, workers=1)
    shards.extract(_jobs(source, options, lambda _: None))
    return shards.sources


def _jobs(
    source: blocks.Source, options: ReadOptions, progress: Callable[[int], object]
) -> Iterator[Job]:
    name, settings = _name(source), _settings(options)
    for block in blocks.split(source, options, progress):
        yield Job(name, partial(blocks.extract, block, options), (name, block, settings))


def _judge(readings: dict[str, Reading]) -> list[dict[str, Any]]:
    for name, reading in readings.items():
        if 2 * reading.skipped > reading.records:
            raise KglinkError(
                f"{name} is mostly errors ({reading.skipped:,} of {reading.records:,} records), "
                f"so nothing was stored. Check its format. The first: {reading.errors[0]}"
            )
        if reading.skipped:
            log.warning(
                "Skipped %s of the %s records of %s, starting with:\n  %s",
                *(f"{reading.skipped:,}", f"{reading.records:,}", name),
                "\n  ".join(reading.errors),
            )
    return [{"source": name, **asdict(reading)} for name, reading in readings.items()]


def _is_file(source: object) -> TypeGuard[str | Path]:
    return isinstance(source, str | os.PathLike) and not is_url(source)


def _name(source: Any) -> str:
    if _is_file(source):
        return os.path.abspath(source).encode(errors="replace").decode()  # noqa: PTH100
    return shown(source) if is_url(source) else "rdflib.Graph"


def _settings(options: ReadOptions) -> object:
    """All that decides a block's facts, in a form that is the same in each run."""
    values = [sorted(v) if isinstance(v, frozenset) else v for v in asdict(options).values()]
    return FORMAT, values, get_profile(options.profile).layers


def _popularity_jobs(file: Location, base: str | None) -> Iterator[Job]:
    rows = popularity(os.fspath(file), base)
    while batch := [*islice(rows, _POPULARITY_ROWS)]:
        yield Job(_name(file), partial(_popularity_facts, batch), batch)


def _popularity_facts(rows: list[tuple[str, float]]) -> Extract:
    facts: list[Any] = [(iri, POPULARITY, "", str(count), "") for iri, count in rows]
    return Extract(facts, len(rows))
