"""Work shared among processes, in order and in constant memory."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future
from typing import TypeVar

import loky

from kg_loaders.errors import KglinkError

T = TypeVar("T")
R = TypeVar("R")

_function: Callable  # a worker's own


def in_processes(
    function: Callable[[T], R],
    items: Iterable[T],
    workers: int,
    env: Mapping[str, str] | None = None,
) -> Iterator[R]:
    """As `map`, a few items ahead. Each worker gets `function` once, so it may hold a model."""
    # Unlike multiprocessing, loky does not run the user's script again in each worker.
    pool = loky.ProcessPoolExecutor(
        workers, initializer=_start, initargs=(function, os.getpid()), env=env
    )
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(_call, item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending[0].result()
            pending.popleft()
    except loky.BrokenProcessPool as error:
        raise KglinkError(
            "A worker process died, perhaps for lack of memory. "
            "Run the command again, with fewer --workers."
        ) from error
    finally:
        pool.shutdown(kill_workers=bool(pending))


def _start(function: Callable, parent: int) -> None:
    global _function
    _function = function
    if os.name == "posix":
        threading.Thread(target=_end_with, args=[parent], daemon=True).start()


def _end_with(parent: int) -> None:
    """A worker whose parent was killed would wait on their pipe for ever."""
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def _call(item: object) -> object:
    return _function(item)
