"""Runs blocks through workers. Finished shards outlast an interruption, so a rerun resumes."""

import gc
import os
import pickle
import shutil
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import loky
import orjson
import xxhash

from kg_loaders.errors import KglinkError
from kg_loaders.facts import Extract
from kg_loaders.store.build.shards import REPORTED_ERRORS, write_shard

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


class Shards:
    """The shards of one build, in the order of its sources."""

    def __init__(self, folder: Path, workers: int) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.workers = folder, workers
        self.sources: dict[str, str] = {}  # by the names of their shards

    def extract(self, jobs: Iterable[Job]) -> None:
        pending = (task for job in jobs if not (task := self._plan(job))[1].is_dir())
        first = [*islice(pending, _FEW_BLOCKS + 1 if self.workers > 1 else 0)]
        if len(first) <= _FEW_BLOCKS:
            for task in chain(first, pending):
                _run(*task)
        else:
            tasks = chain(iter(first), pending)
            del first
            _in_workers(tasks, self.workers)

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
                shutil.rmtree(entry, ignore_errors=True)

    def _plan(self, job: Job) -> tuple[Callable[[], Extract], Path]:
        shard = xxhash.xxh3_128_hexdigest(pickle.dumps(job.identity))
        self.sources[shard] = job.source
        return job.extract, self.folder / shard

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


def _run(extract: Callable[[], Extract], shard: Path) -> None:
    was_enabled = gc.isenabled()
    gc.disable()  # a block makes a million tuples and no cycles
    try:
        write_shard(extract(), shard)
    finally:
        if was_enabled:
            gc.enable()


def _end_with(parent: int) -> None:
    """Ends this worker if its parent is killed. It would wait on their pipe for ever."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()


def _in_workers(tasks: Iterable[tuple], workers: int) -> None:
    # Unlike multiprocessing, loky does not run the user's script again in each worker.
    pool = loky.ProcessPoolExecutor(workers, initializer=_end_with, initargs=(os.getpid(),))
    running: deque[Future] = deque()
    try:
        for task in tasks:
            running.append(pool.submit(_run, *task))
            if len(running) > 2 * workers:
                running.popleft().result()
        for future in running:
            future.result()
    except loky.BrokenProcessPool as error:
        raise KglinkError(
            "A worker process died, perhaps for lack of memory. "
            "Run the command again, with fewer --workers; it resumes."
        ) from error
    finally:
        pool.shutdown(kill_workers=not all(future.done() for future in running))
