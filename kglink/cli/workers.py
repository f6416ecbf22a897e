"""Linking in several processes."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import loky

from kg_loaders.processes import in_processes
from kglink.linker import Linker, batched
from kglink.records import Record, to_document
from kglink.results import Result


def link_in_processes(
    linker: Linker, records: Iterable[Record], workers: int, **options: Any
) -> Iterator[Result]:
    """What `linker.link_many` gives. The workers share the cores among them."""
    batches = batched(records, lambda record: to_document(record).text)
    threads = {"OMP_NUM_THREADS": str(max(loky.cpu_count() // workers, 1))}
    for results in in_processes(partial(_link, linker, options), batches, workers, threads):
        yield from results


def _link(linker: Linker, options: dict[str, Any], batch: list[Record]) -> list[Result]:
    return list(linker.link_many(batch, **options))
