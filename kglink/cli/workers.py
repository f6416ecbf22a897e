"""Linking in several processes, in order and in constant memory."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from itertools import islice
from typing import Any

import loky

from kg_loaders.errors import KglinkError
from kglink.linker import BATCH_SIZE, Linker
from kglink.records import Record
from kglink.results import Result

_linker: Linker  # a worker's own


def link_in_processes(
    linker: Linker, records: Iterable[Record], workers: int, **options: Any
) -> Iterator[Result]:
    """What `linker.link_many` gives. The workers share the cores among them."""
    records = iter(records)
    threads = {"OMP_NUM_THREADS": str(max(loky.cpu_count() // workers, 1))}
    pool = loky.ProcessPoolExecutor(workers, initializer=_keep, initargs=(linker,), env=threads)
    pending: deque[Future[list[Result]]] = deque()
    try:
        while batch := list(islice(records, BATCH_SIZE)):
            pending.append(pool.submit(_link, batch, options))
            if len(pending) > 2 * workers:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
    except loky.BrokenProcessPool as error:
        raise KglinkError("A worker died, perhaps for want of memory. Use fewer.") from error
    finally:
        pool.shutdown(kill_workers=bool(pending))


def _keep(linker: Linker) -> None:
    global _linker
    _linker = linker


def _link(batch: list[Record], options: dict[str, Any]) -> list[Result]:
    return list(_linker.link_many(batch, **options))
