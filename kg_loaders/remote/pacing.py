"""Keeps all of a user's threads and processes, together, within a host's limits."""

import hashlib
import json
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle
from typing import Any

from filelock import FileLock, Timeout

from kg_loaders.errors import KglinkError
from kg_loaders.home import cache_folder

LONGEST_WAIT = 120  # seconds; if a host asks for more, the user is told instead
_MARGIN = 1.02  # the host counts a request later than it is counted here

log = logging.getLogger("kglink")


def pause(seconds: float) -> None:
    time.sleep(seconds)


def now() -> float:
    return time.time()


class Pace:
    """At most `rate` requests start in any minute, and `parallel` run at once."""

    def __init__(self, host: str, rate: int, parallel: int) -> None:
        self._host, self._parallel = host, parallel
        self._count, self._period = (rate, 60) if rate <= 600 else (rate // 60, 1)
        self._file = cache_folder() / "pace" / hashlib.sha256(host.encode()).hexdigest()[:16]

    @contextmanager
    def turn(self) -> Iterator[None]:
        self._file.parent.mkdir(parents=True, exist_ok=True)
        slot = self._slot()
        try:
            while wait := self._book():
                if wait > 5:
                    log.warning("Waiting %.0f s to keep within the limits of %s.", wait, self._host)
                pause(wait)
            yield
        finally:
            slot.release()

    def hold(self, seconds: float) -> None:
        """Lets nothing start for so long, as `Retry-After` asks."""
        with self._state() as state:
            state["until"] = max(state["until"], now() + min(seconds, 86_400))

    def _slot(self) -> FileLock:
        slots = cycle([FileLock(f"{self._file}.{n}.lock") for n in range(self._parallel)])
        while True:
            try:
                (slot := next(slots)).acquire(timeout=0.01, poll_interval=0.01)
                return slot
            except Timeout:
                continue

    def _book(self) -> float:
        """Counts a request, or says how long it is until one may start."""
        with self._state() as state:
            period, start = self._period * _MARGIN, now()
            if (wait := state["until"] - start) > LONGEST_WAIT:
                raise KglinkError(f"asked to be left alone for {wait:.0f} s more. Try again then")
            recent = [then for then in state["starts"] if start - period < then <= start]
            if len(recent) >= self._count:
                wait = max(wait, recent[-self._count] + period - start, 0.001)
            if wait <= 0:
                state["starts"] = [*recent, start]
            return max(wait, 0)

    @contextmanager
    def _state(self) -> Iterator[dict[str, Any]]:
        with FileLock(f"{self._file}.lock"):
            try:
                state = json.loads(self._file.read_bytes())
            except (FileNotFoundError, ValueError):  # the latter: its writer was killed
                state = {"until": 0, "starts": []}
            yield state
            self._file.write_text(json.dumps(state))
