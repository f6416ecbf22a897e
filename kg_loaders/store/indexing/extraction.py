"""Runs blocks through workers. Finished shards outlast an interruption, so a rerun resumes."""

import gc
import pickle
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import orjson
import xxhash

from kg_loaders.errors import KglinkError
from kg_loaders.facts import Extract
from kg_loaders.processes import in_processes
from kg_loaders.store.indexing.folder import discard
from kg_loaders.store.indexing.shards import REPORTED_ERRORS, write_shard

_FEW_BLOCKS = 4  # are read sooner than workers start


@dataclass(frozen=True)
class Job:
    """One block to extract. Jobs with the same `identity` give the same facts."""

    source: str
    extract: Callable[[], Extract]
    identity: object

    @classmethod
    def of(cls, facts: list[Any]) -> "Job":
        return cls("", partial(Extract, facts), facts)


@dataclass
class Reading:
    """How reading one source went."""

    records: int = 0
    skipped: int = 0
    errors: list[str] = field(default_factory=list)  # the first few


class _Task(NamedTuple):
    extract: Callable[[], Extract]
    shard: Path


class Shards:
    """The shards of one build, in the order of its sources."""

    def __init__(self, folder: Path, workers: int) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.workers = folder, workers
        self.sources: dict[str, str] = {}  # by the names of their shards

    def extract(self, jobs: Iterable[Job]) -> None:
        pending = (task for job in jobs if not (task := self._plan(job)).shard.is_dir())
        first = [*islice(pending, _FEW_BLOCKS + 1 if self.workers > 1 else 0)]
        are_few, tasks = len(first) <= _FEW_BLOCKS, chain(iter(first), pending)
        del first  # so that each block is freed when it is done
        for _ in map(_run, tasks) if are_few else in_processes(_run, tasks, self.workers):
            pass

    def adopt(self, sources: Mapping[str, str]) -> None:
        """Takes in the shards that another process has written into this folder."""
        if not all((self.folder / shard).is_dir() for shard in sources):
            raise KglinkError(
                f"The shards that the workers wrote are not in {self.folder}. "
                "Put the store on storage that all machines see under that path."
            )
        self.sources.update(sources)

    def drop_others(self) -> None:
        """Frees the disk of what failed runs with other sources have left."""
        for entry in self.folder.iterdir():
            if entry.name not in self.sources:
                discard(entry)

    def _plan(self, job: Job) -> _Task:
        fingerprint = xxhash.xxh3_128()
        pickle.dump(job.identity, SimpleNamespace(write=fingerprint.update))
        shard = fingerprint.hexdigest()
        self.sources[shard] = job.source
        return _Task(job.extract, self.folder / shard)

    def files(self, table: str) -> list[str]:
        return [str(self.folder / shard / f"{table}.parquet") for shard in self.sources]

    def readings(self) -> dict[str, Reading]:
        readings: dict[str, Reading] = {}
        for shard, source in self.sources.items():
            report = orjson.loads((self.folder / shard / "report.json").read_bytes())
            reading = readings.setdefault(source, Reading())
            reading.records += report["records"]
            reading.skipped += report["skipped"]
            reading.errors = (reading.errors + report["errors"])[:REPORTED_ERRORS]
        return readings


def _run(task: _Task) -> None:
    was_enabled = gc.isenabled()
    gc.disable()  # a block makes a million tuples and no cycles
    try:
        write_shard(task.extract(), task.shard)
    finally:
        if was_enabled:
            gc.enable()
