"""Links the texts of concurrent requests together, on one thread beside the server's."""

import asyncio
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from kg_loaders.errors import KglinkError
from kglink.linker import Linker
from kglink.records import to_document
from kglink.results import Result
from kglink.server.replies import busy, malformed, too_large
from kglink.server.settings import Limits
from kglink.windows import CORE

_ROUND = 64  # texts that are linked before newcomers get their turn


class Choices(NamedTuple):
    """The options of `link_many`. Only requests that agree on them can share a batch."""

    types: tuple[str, ...] = ()
    threshold: float | None = None
    top_k: int = 5
    concepts: bool | None = None
    unlinked: bool = False


@dataclass(eq=False)
class _Job:
    records: Sequence[Mapping[str, Any]]
    choices: Choices
    done: asyncio.Future[list[Result]]
    results: list[Result] = field(default_factory=list)

    def next(self, count: int) -> Sequence[Mapping[str, Any]]:
        return self.records[len(self.results) :][:count]


class Batcher:
    """A batch is whatever came while the last was linked, so a lone request never waits."""

    def __init__(self, linker: Linker, limits: Limits) -> None:
        self._linker, self._limits = linker, limits
        self._jobs: deque[_Job] = deque()
        self._load = 0
        self._worker: asyncio.Task[None] | None = None

    def check_batch(self, size: int) -> None:
        if size > self._limits.batch:
            raise too_large("items in a batch", self._limits.batch)

    async def link(self, records: Sequence[Mapping[str, Any]], choices: Choices) -> list[Result]:
        load = self._load_of(records)
        if not records:
            return []
        if self._load + load > self._limits.queue:
            raise busy()
        job = _Job(records, choices, asyncio.get_running_loop().create_future())
        self._jobs.append(job)
        if not self._worker or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        self._load += load
        try:
            return await job.done
        finally:
            self._load -= load

    def _load_of(self, records: Sequence[Mapping[str, Any]]) -> int:
        """Checks the records too, so that a bad one is refused before it meets those of others."""
        self.check_batch(len(records))
        load, longest = 0, self._limits.text_length
        for record in records:
            self.check_batch(len(record.get("mentions") or ()))
            if len(record["text"]) > longest:
                raise too_large("characters in a text", longest)
            try:
                document = to_document(record)
            except KglinkError as error:
                raise malformed(str(error)) from error
            texts = document.text, *(m.text for m in document.mentions[1:])
            parts = max(len(document.mentions), 1) + sum(map(len, texts)) // CORE
            load += parts * (1 + len(document.context) // (10 * CORE))  # each reads all of it
            if load > self._limits.queue:
                raise too_large("short texts' worth of work in a request", self._limits.queue)
        return load

    async def _work(self) -> None:
        """Jobs take turns, so that a large one does not hold up the rest."""
        while self._jobs:
            choices = self._jobs[0].choices
            jobs = [job for job in self._jobs if job.choices == choices][:_ROUND]
            await self._advance(jobs, _ROUND // len(jobs))
            for job in jobs:
                self._jobs.remove(job)
            self._jobs.extend(job for job in jobs if not job.done.done())

    async def _advance(self, jobs: list[_Job], share: int) -> None:
        records = [record for job in jobs for record in job.next(share)]
        try:
            linked = await asyncio.to_thread(self._linked, records, jobs[0].choices)
        except Exception as error:
            if len(jobs) > 1:  # the fault may be one request's alone
                for job in jobs:
                    await self._advance([job], share)
            elif not jobs[0].done.done():
                jobs[0].done.set_exception(error)
            return
        results = iter(linked)
        for job in jobs:
            job.results += [next(results) for _ in job.next(share)]
            if len(job.results) == len(job.records) and not job.done.done():
                job.done.set_result(job.results)

    def _linked(self, records: Sequence[Mapping[str, Any]], choices: Choices) -> list[Result]:
        try:
            results = self._linker.link_many(records, **choices._asdict())
        except KglinkError as error:  # it has checked the choices, and linked nothing yet
            raise malformed(str(error)) from error
        return list(results)
